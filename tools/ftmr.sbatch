#!/bin/bash
# Runs an ftmr program under Slurm, across as many time limits as it takes:
#
#   sbatch -N 4 -n 128 -t 12:00:00 ftmr.sbatch ./wordcount -o counts corpus/
#
# Slurm warns this script before the limit; the job checkpoints, exits 75, and is requeued.
# FTMR_RUN names ftmr-run if it is not on PATH. FTMR_RUN_OPTIONS adds to its options: for example
# --launch=srun, where the MPI supports that (ULFM does not).
#SBATCH --requeue
#SBATCH --no-kill
#SBATCH --signal=B:USR1@120
#SBATCH --open-mode=append
set -u

read -ra options <<<"${FTMR_RUN_OPTIONS:-}"
if ((SLURM_JOB_NUM_NODES > 1)); then
    options+=(--hosts "$(scontrol show hostnames "$SLURM_JOB_NODELIST" | paste -sd,)")
fi
if ((${SLURM_RESTART_COUNT:-0} > 0)) && [[ ${FTMR_RESUME:-} == discard ]]; then
    unset FTMR_RESUME
fi

"${FTMR_RUN:-ftmr-run}" -n "${SLURM_NTASKS:-$SLURM_JOB_NUM_NODES}" "${options[@]}" "$@" &
launcher=$!
trap 'signalled=1; kill -USR1 "$launcher"' USR1 TERM

# A signal ends the wait before the launcher has ended.
signalled=1
while ((signalled)); do
    signalled=0
    wait "$launcher"
    status=$?
done

if ((status == 75)); then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
