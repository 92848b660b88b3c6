/* Analysis inside a simulation. Particles fall towards a few wells; every so often ftmr clusters
 * them with k-means, straight from the simulation's arrays, between its own MPI calls. */
#include "sample.h"

enum { CLUSTERS = 4, DIMENSIONS = 3, SUMS = DIMENSIONS + 1, STEPS_BETWEEN = 20, MOST_ROUNDS = 100 };

typedef struct {
    double position[DIMENSIONS], velocity[DIMENSIONS];
} particle;

/* ---- The analysis */

FTMR_STRUCT_PART(particle, position); /* Velocities are not needed, so they are not stored. */
FTMR_DATASET(particles, uint64_t, particle);

typedef struct {
    double at[CLUSTERS * DIMENSIONS];
} centres;
FTMR_STRUCT(centres, at);

static size_t nearest(const double *position, const double *points)
{
    size_t best = 0;
    double least = HUGE_VAL;
    for (size_t point = 0; point < CLUSTERS; point++) {
        double distance = 0;
        for (size_t d = 0; d < DIMENSIONS; d++)
            distance += pow(position[d] - points[point * DIMENSIONS + d], 2);
        if (distance < least)
            least = distance, best = point;
    }
    return best;
}

static void assign(ftmr_totals_out out, particles_record one, centres now)
{
    size_t cluster = nearest(one.value.position, now.at);
    ftmr_add_vector(out.task, cluster * SUMS, one.value.position, DIMENSIONS);
    ftmr_add(out.task, cluster * SUMS + DIMENSIONS, 1);
}
FTMR_MAPPER(sum_by_cluster, particles, ftmr_totals, assign, centres);

static void cluster(ftmr_job *job, particles all, centres *now, uint64_t step)
{
    ftmr_totals sums;
    bool moved = true;
    for (int round = 0; moved && round < MOST_ROUNDS; round++) {
        sums = sum_by_cluster(all, *now);
        moved = false;
        for (size_t i = 0; i < CLUSTERS * DIMENSIONS; i++) {
            size_t first = i / DIMENSIONS * SUMS;
            double members = ftmr_total(sums, first + DIMENSIONS);
            double mean =
                members > 0 ? ftmr_total(sums, first + i % DIMENSIONS) / members : now->at[i];
            moved |= fabs(mean - now->at[i]) > 1e-9;
            now->at[i] = mean;
        }
    }
    for (size_t i = 0; i < CLUSTERS && ftmr_ok(job) && ftmr_should_print(job); i++)
        printf("step %" PRIu64 ": %.0f particles around (%.17g, %.17g, %.17g)\n", step,
               ftmr_total(sums, i * SUMS + DIMENSIONS), now->at[i * DIMENSIONS],
               now->at[i * DIMENSIONS + 1], now->at[i * DIMENSIONS + 2]);
    fflush(stdout);
}

/* ---- The simulation */

static const double wells[CLUSTERS * DIMENSIONS] = {1, 1, 1, -1, -1, 1, -1, 1, -1, 1, -1, -1};

static particle born(uint64_t id)
{
    particle one = {0};
    for (size_t d = 0; d < DIMENSIONS; d++)
        one.position[d] = 2 * sin((double)id * sqrt((double)d * 2 + 3));
    return one;
}

/* Returns the particle's kinetic energy. */
static double advance(particle *one)
{
    const double *well = wells + nearest(one->position, wells) * DIMENSIONS;
    double energy = 0;
    for (size_t d = 0; d < DIMENSIONS; d++) {
        one->velocity[d] = 0.9 * one->velocity[d] + 0.01 * (well[d] - one->position[d]);
        one->position[d] += one->velocity[d];
        energy += one->velocity[d] * one->velocity[d] / 2;
    }
    return energy;
}

/* Runs this rank's share from `step` to `end`. False on all ranks if one of them has died. */
static bool simulate(MPI_Comm comm, particle *own, size_t count, uint64_t step, uint64_t end)
{
    int well = 1;
    for (; step < end && well; step++) {
        double energy = 0;
        for (size_t i = 0; i < count; i++)
            energy += advance(&own[i]);
        well = MPI_Allreduce(MPI_IN_PLACE, &energy, 1, MPI_DOUBLE, MPI_SUM, comm) == MPI_SUCCESS;
#if defined(FTMR_BACKEND_ULFM_WC) || defined(FTMR_BACKEND_ULFM_NWC)
        if (!well) /* Others may be waiting in the collective that failed here. */
            MPIX_Comm_revoke(comm);
        well &= MPIX_Comm_agree(comm, &well) == MPI_SUCCESS;
#endif
    }
    return well;
}

int main(int argc, char **argv)
{
    const char *usage = "kmeans [--particles N] [--steps N]\n"
                        "Simulates particles, and prints their clusters every 20 steps.\n"
                        "  --particles N      how many in all (default 100000)\n"
                        "  --steps N          how long to simulate (default 60)";
    uint64_t total = 100000, steps = 60, *ids = NULL;
    sample_option options[] = {{.name = "particles", .count = &total, .least = 1, .most = 1e9},
                               {.name = "steps", .count = &steps},
                               {0}};
    ftmr_options settings = {0};
    if (sample_parse(argc, argv, usage, options, &settings, NULL) < argc)
        sample_quit(usage, "unexpected argument ", argv[argc - 1]);
    sample run = {.job = ftmr_open(MPI_COMM_WORLD, &settings)};
    centres now = {{1, 0, 0, -1, 0, 1, 0, 1, -1, 0, -1, -1}};
    particle *own = NULL;
    size_t count = 0;
    int ranks = 0;

    for (uint64_t step = 0, analysed = 0; analysed < steps && ftmr_ok(run.job);) {
        int rank, ranks_before = ranks;
        MPI_Comm comm = ftmr_survivors(run.job);
        MPI_Comm_rank(comm, &rank);
        MPI_Comm_size(comm, &ranks);
        if (!ftmr_ok(run.job)) {
            MPI_Comm_free(&comm);
            break;
        }
        if (ranks != ranks_before) { /* The simulation's own recovery: deal again, and catch up. */
            count = (total + (uint64_t)(ranks - 1 - rank)) / (uint64_t)ranks;
            free(own), free(ids);
            own = calloc(count + 1, sizeof *own), ids = calloc(count + 1, sizeof *ids);
            if (!own || !ids)
                abort();
            for (size_t i = 0; i < count; i++)
                own[i] = born(ids[i] = i * (uint64_t)ranks + (uint64_t)rank);
            step = 0;
        }
        uint64_t end = analysed + STEPS_BETWEEN < steps ? analysed + STEPS_BETWEEN : steps;
        if (!simulate(comm, own, count, step, end))
            continue; /* The broken communicator is left alone. */
        MPI_Comm_free(&comm);
        particles all = particles_from_arrays(run.job, ids, own, count);
        cluster(run.job, all, &now, analysed = step = end);
        particles_drop(all);
    }
    free(own), free(ids);
    return sample_finish(run);
}
