#!/usr/bin/env bash
# slurm.sh BUILD: on a one-node Slurm of its own, the shipped script carries a job across a time
# limit and a requeue. Needs root, and takes a few minutes, since Slurm counts in those.
set -euo pipefail
if [[ -z ${INSIDE_NAMESPACE:-} ]]; then # Only loopback is there, and the daemons end with the test.
    INSIDE_NAMESPACE=1 exec unshare --net --mount --uts --pid --fork --kill-child --mount-proc "$0" "$@"
fi
BUILD=$(realpath "$1")
ROOT=$(realpath "$(dirname "$0")/../..")
# shellcheck source=test/lib.sh
source "$ROOT/test/lib.sh"
enter_scratch
chmod 755 .

hostname localhost
ip link set lo up
ip addr add 127.0.0.2/8 dev lo # The resolver ignores IPv4 while 127.0.0.1 is the only address.
mkdir state spool
head -c 1024 /dev/urandom >munge.key
chmod 600 munge.key
munged --force --key-file="$scratch/munge.key" --socket="$scratch/munge.socket" --pid-file="$scratch/munge.pid" \
    --log-file="$scratch/munge.log" --seed-file="$scratch/munge.seed"
export SLURM_CONF=$scratch/slurm.conf
cat >slurm.conf <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$scratch/munge.socket,cred_expire=5
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool
SlurmctldPidFile=$scratch/slurmctld.pid
SlurmdPidFile=$scratch/slurmd.pid
SlurmctldLogFile=$scratch/slurmctld.log
SlurmdLogFile=$scratch/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=localhost Default=YES State=UP
END
slurmctld
slurmd

launch 1 scenario uneven first 0
# The job takes about 100 s, and Slurm warns at most 60 s into the limit of 3 minutes.
job=$(FTMR_RUN=$BUILD/ftmr-run sbatch --parsable -n 2 -t 3 -o log "$ROOT/tools/ftmr.sbatch" "$BUILD/$backend/scenario" uneven out 1000)
for ((waited = 0; waited < 600; waited++)); do
    [[ -n $(squeue -h -j "$job") ]] || break
    sleep 1
done
cp log errors
cat errors
same first out
said 'stopped by SIGUSR1'
said 'resuming from a checkpoint'
scontrol show job "$job" | grep -E 'JobState=COMPLETED|Restarts=[1-9]' | grep -c . | grep -qx 2
echo "ok  finished after $waited s, with $(scontrol show job "$job" | grep -o 'Restarts=[0-9]*')"
