/* model SEED RECORDS STEPS OUT: one of the random programs of model.h, on real MPI. */
#include "model.h"

int main(int argc, char **argv)
{
    int threads;
    if (argc != 5)
        return FTMR_USAGE;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threads);
    ftmr_job *job = ftmr_open(MPI_COMM_WORLD, NULL);
    run_model(job, (model_shape){.seed = strtoull(argv[1], NULL, 10),
                                 .records = strtoull(argv[2], NULL, 10),
                                 .steps = strtoull(argv[3], NULL, 10),
                                 .batch = 1,
                                 .output = argv[4]});
    int status = ftmr_close(job);
    MPI_Finalize();
    return status;
}
