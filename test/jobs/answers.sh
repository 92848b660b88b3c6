# The samples give the right answers, and the same bytes however they are run.
# shellcheck shell=bash disable=SC2154

test_wordcount_of_a_dictionary() {
    prose
    launch 1 wordcount -o first prose
    cmp <(result first | sort) <(count_words prose)
    for backend in abort-restart ulfm-wc ulfm-nwc; do
        [[ -d $BUILD/$backend ]] || continue
        for ranks in 1 2 3 7; do
            launch "$ranks" wordcount --overwrite -o out prose
            same first out
        done
    done
}

test_wordcount_of_odd_files() {
    mkdir -p in/deeper in/.hidden
    printf 'a\r\nb\r\nc\r\n' >in/crlf
    printf 'no final newline' >in/deeper/unended
    printf 'nul\0inside \0 \xff\xfe\x80 a\vb\fc\n' >in/bytes
    : >in/empty
    echo skipped | tee in/_log >in/.hidden/file
    printf '\xef\xbb\xbfa mark\n' >bom
    printf 'a zipped line\n' | gzip >packed.gz
    count_words in/crlf in/crlf in/bytes <(echo a mark a zipped line) in/deeper/unended >wanted
    for size in 1 2 3 5 1031 1M; do
        FTMR_SPLIT_SIZE=$size launch 3 wordcount --overwrite -o out in in/crlf bom packed.gz
        cmp <(result out | sort) wanted
    done
}

test_a_large_gzip_file() {
    words 12
    gzip -1 <words >words.gz
    launch 2 wordcount -o first words
    launch 2 wordcount -o second words.gz
    same first second
    head -c 4000000 words.gz >cut.gz
    refused 'cut.gz: damaged gzip data after byte [0-9]{7}' launch 2 wordcount -o out cut.gz
}

test_more_ranks_than_records() {
    for text in '' 'one' 'one\n' 'one\ntwo'; do
        printf '%b' "$text" >in
        launch 8 wordcount --overwrite -o out in
        cmp <(result out | sort) <(count_words in)
    done
}

test_a_line_of_100_MB() {
    { head -c 50000000 /dev/zero | tr '\0' x && yes ' ab c' | tr -d '\n' | head -c 50000000; } >in || true
    launch 3 wordcount -o out in
    [[ $(result out | awk '{ print length($1), $2 }' | sort | xargs) == '1 10000000 2 10000000 50000000 1' ]]
}

test_many_small_files() {
    mkdir in
    seq 20000 | split -l 1 -a 4 - in/
    launch 2 wordcount -o out in
    cmp <(result out | sort) <(seq -f $'%g\t1' 20000 | sort)
}

test_one_output_is_the_next_input() {
    words 1
    launch 2 wordcount -o counts words
    launch 2 sort -o out counts
    cmp <(result out) <(result counts | sort)
}

largest_share() { stat -c %s "$1"/part-* | awk '{ sum += $1; if ($1 > most) most = $1 } END { print int(100 * most * NR / sum) }'; }

test_sort() {
    prose
    seq -w 1000000 >ascending
    yes 'all the same' | head -n 300000 >equal || true
    printf '\xef\xbb\xbfb\r\na\0b\n\na\n\xff\na\r\nunended' >odd
    for input in prose ascending equal odd; do
        launch 3 sort -o "$input.sorted" "$input"
        cmp <(result "$input.sorted") <(sort "$input")
    done
    (($(largest_share ascending.sorted) < 115 && $(largest_share prose.sorted) < 170))
}

test_a_small_budget_gives_the_same_bytes() {
    "$BUILD/gen" uniform 30 3000000 1 >words
    yes 'one key with more values than the budget' | head -n 1000000 >>words || true
    mkdir local
    export FTMR_PARTITIONS=2
    for sample in sort wordcount; do
        launch 2 "$sample" --overwrite -o first words
        FTMR_MEMORY=16M FTMR_LOCAL_DIR=local FTMR_REPORT=report launch 2 "$sample" --overwrite -o out words
        same first out
        jq -e '.total.bytes_spilled > 0' report
        [[ -z $(ls -A local) ]]
    done
}

test_nested_loops_over_more_than_the_budget() {
    FTMR_MEMORY=16M launch 2 scenario nested out 1500
    grep -x 'records 3000' out/_SUCCESS
}

# Plain references for the graph samples, on the edges in ./graph.
reference_pagerank() {
    awk -v rounds="$1" '{ from[NR] = $1; to[NR] = $2; out[$1]++; rank[$1]; rank[$2] }
        END {
            for (v in rank) n++
            for (v in rank) rank[v] = 1 / n
            while (rounds--) {
                sinks = 0
                for (v in rank) { got[v] = 0; if (!(v in out)) sinks += rank[v] }
                for (e = 1; e <= NR; e++) got[to[e]] += rank[from[e]] / out[from[e]]
                for (v in rank) rank[v] = 0.15 / n + 0.85 * (got[v] + sinks / n)
            }
            for (v in rank) printf "%s\t%.17g\n", v, rank[v]
        }' graph | sort
}

reference_bfs() {
    awk -v source="$1" '{ next_to[$1] = next_to[$1] " " $2 }
        END {
            depth[queue[last = 1] = source] = 0
            for (at = 1; at <= last; at++)
                for (i = split(next_to[queue[at]], to); i; i--)
                    if (!(to[i] in depth)) depth[queue[++last] = to[i]] = depth[queue[at]] + 1
            for (v in depth) print v "\t" depth[v]
        }' graph | sort
}

reference_components() {
    awk 'function root(v) { if (!(v in up)) up[v] = v; while (up[v] != v) v = up[v] = up[up[v]]; return v }
        { a = root($1 + 0); b = root($2 + 0); if (a < b) up[b] = a; else up[a] = b }
        END { for (v in up) print v "\t" root(v + 0) }' graph | sort
}

test_graph_samples_against_references() {
    "$BUILD/gen" rmat 12 2 1 >graph
    printf '5000 5000\n5001 5002\n5001 5002\n' >>graph
    paste -d' ' <(seq 6000 6600) <(seq 6001 6601) >>graph
    launch 3 pagerank -o ranks --iterations 7 graph
    ranks_agree <(result ranks | sort) <(reference_pagerank 7) 1e-12
    launch 3 pagerank -o settled graph
    ranks_agree <(result settled | sort) <(reference_pagerank 150) 1e-5
    for source in "$(first_vertex)" 6000 5002; do
        launch 3 bfs --overwrite -o depths --source "$source" graph
        cmp <(result depths | sort) <(reference_bfs "$source")
    done
    launch 3 components -o labels graph
    cmp <(result labels | sort) <(reference_components)
    refused 'source vertex 9999 is not in the graph' launch 2 bfs -o out --source 9999 graph
}

reference_sssp() {
    awk -v source="$1" '{ from[NR] = $1; to[NR] = $2; weight[NR] = $3 }
        END {
            for (changed = 1 + (distance[source] = 0); changed--;)
                for (e = 1; e <= NR; e++)
                    if (from[e] in distance && (!(to[e] in distance) || distance[from[e]] + weight[e] < distance[to[e]])) {
                        distance[to[e]] = distance[from[e]] + weight[e]
                        changed = 1
                    }
            for (v in distance) printf "%s\t%.17g\n", v, distance[v]
        }' graph | sort
}

test_sssp() {
    "$BUILD/gen" rmat 11 4 1 | awk '{ print $0, NR * 7919 % 1000 / 7 }' >graph
    launch 2 sssp -o first --source "$(first_vertex)" graph
    cmp <(result first | sort) <(reference_sssp "$(first_vertex)")
    FTMR_INJECT=kill:1:stage:12 survives launch 3 sssp -o out --source "$(first_vertex)" graph
    same first out
    rm -r out
    echo '1 2 -0.5' >graph
    refused 'from 1 to 2 has a weight that is negative' launch 2 sssp -o out --source 1 graph
}

reference_triangles() {
    awk '$1 != $2 && !(($1, $2) in edge) { edge[$1, $2]; edge[$2, $1]; near[$1] = near[$1] " " $2; near[$2] = near[$2] " " $1 }
        END {
            for (v in near) {
                count = 0
                for (i = split(near[v], all); i; i--)
                    for (j = 1; j < i; j++) count += (all[i], all[j]) in edge
                if (count) print v "\t" count
            }
        }' graph | sort
}

test_triangles() {
    graph 9
    launch 2 triangles -o first graph
    cmp <(result first | sort) <(reference_triangles)
    FTMR_INJECT=kill:1:stage:3 survives launch 3 triangles -o out graph
    same first out
}

# In hexadecimal, suffixes sort as lines.
reference_suffixes() { od -An -v -tx1 "$1" | tr -d ' \n' | awk '{ for (i = 0; 2 * i < length; i++) print substr($0, 2 * i + 1), i }' | sort | cut -d' ' -f2; }

test_suffixes() {
    words 1
    : >empty
    { head -c 3000 words && head -c 700 /dev/zero && printf '\xff\xfe\r\n' && head -c 1500 words && head -c 300 /dev/zero; } >text
    for input in empty text; do
        launch 2 suffixes --overwrite -o first "$input"
        cmp <(result first) <(reference_suffixes "$input")
    done
    FTMR_INJECT=kill:1:stage:9 survives launch 3 suffixes -o out text
    same first out
    rm -r out
    refused 'takes one file' launch 2 suffixes -o out text text
}

test_vertex_ids_have_64_bits() {
    printf 'from,to\n18446744073709551615,0\n4294967296,0\n' >graph
    launch 2 bfs -o out --undirected --source 4294967296 graph
    said 'skipped the header'
    [[ $(result out | sort | xargs) == '0 1 18446744073709551615 2 4294967296 0' ]]
}

test_pagerank_has_the_same_bytes_on() {
    graph
    "$BUILD/ftmr-run" -n 1 "$BUILD/abort-restart/pagerank" -o first --iterations 8 graph
    for ranks in 2 3 7; do
        launch "$ranks" pagerank --overwrite -o out --iterations 8 graph
        same first out
        FTMR_INJECT=kill:1:stage:9 survives launch "$ranks" pagerank -o out --iterations 8 graph
        same first out
    done
}

test_random_programs_on() {
    for seed in 1 2 3; do
        seed=$((seed + 10 * ${#backend}))
        launch 1 model "$seed" 40000 8 "first$seed"
        FTMR_MEMORY=16M FTMR_INJECT=kill:$((seed % 3)):stage:$((seed % 17 + 4)) survives launch 3 model "$seed" 40000 8 out
        same "first$seed" out
        rm -rf out.*
    done
}

test_kmers_equal_jellyfish() {
    local reads=/usr/share/doc/bowtie2/examples/reads/reads_1.fq.gz
    needs jellyfish "$reads"
    zcat "$reads" >reads.fq
    for k in 5 31; do
        jellyfish count -m "$k" -s 2M -C -o counts.jf reads.fq
        FTMR_SPLIT_SIZE=$((k * 997)) launch 3 kmers --overwrite -o out -k "$k" reads.fq
        cmp <(result out | sort) <(jellyfish dump -c -t counts.jf | sort)
    done
    launch 2 kmers -o zipped -k 31 "$reads"
    same out zipped
}

test_kmers_of_rna() {
    printf '>a\nACGUacgu\n' >rna
    launch 2 kmers -o out -k 3 rna
    [[ $(result out | sort | xargs) == 'ACG 4 GTA 2' ]]
}

test_blast_equals_one_serial_search() {
    local examples=/usr/share/doc/mmseqs2/example-data
    needs blastp "$examples/DB.fasta.gz"
    head -n 4000 <(zcat "$examples/DB.fasta.gz") >db.fasta
    head -n 12 <(zcat "$examples/QUERY.fasta.gz") >'my queries;.fasta'
    makeblastdb -in db.fasta -dbtype prot -out whole
    blastp -db whole -query 'my queries;.fasta' -outfmt 6 | sort >wanted
    mkdir local
    export FTMR_LOCAL_DIR=local
    launch 2 blast -o first --db db.fasta 'my queries;.fasta'
    cmp <(result first | sort) wanted
    [[ -s wanted && -z $(ls local) ]]
    FTMR_INJECT=kill:1:stage:7 survives launch 3 blast -o out --db db.fasta --partitions 4 'my queries;.fasta'
    same first out
}
