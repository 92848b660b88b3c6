// A C++ program that opens a job, and has stages of its own and from another translation unit.
#include <vector>

#include "ftmr.h"

extern "C" void run_everything(ftmr_job *job, const char *output);

FTMR_DATASET_SORTED(samples, double, int);

int main(int argc, char **argv)
{
    const std::vector<double> keys{2.5, -1, 0};
    MPI_Init(&argc, &argv);
    ftmr_job *job = ftmr_open(MPI_COMM_WORLD, nullptr);
    run_everything(job, nullptr);
    samples_list sorted =
        samples_gather(samples_from_arrays(job, keys.data(), nullptr, keys.size()));
    if (sorted.count < 3 || sorted.at[0].key >= 0 || sorted.at[sorted.count - 1].key <= 2)
        ftmr_fail_job(job, "wrong order");
    free(sorted.at);
    int status = ftmr_close(job);
    MPI_Finalize();
    return status;
}
