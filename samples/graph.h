/* What the graph samples share: each vertex's links, and printing a number for each vertex. */
#ifndef GRAPH_H
#define GRAPH_H

#include "sample.h"

#define COLUMNS_HELP \
    "  --columns A,B      the source and the target, by name or number, if the file does not tell"

FTMR_DATASET(links, uint64_t, uint64_t);

/* Repeated edges count, and a self-loop counts once. */
static inline void link_edge(links_out out, ftmr_edge edge, bool undirected)
{
    links_emit(out, edge.source, edge.target);
    if ((undirected || edge.symmetric) && edge.source != edge.target)
        links_emit(out, edge.target, edge.source);
}

static inline void print_pair(ftmr_out out, uint64_t vertex, uint64_t number)
{
    ftmr_put_u64(out, vertex, '\t');
    ftmr_put_u64(out, number, '\n');
}

#endif
