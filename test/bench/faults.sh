#!/usr/bin/env bash
# faults.sh BUILD: what checkpoints, deaths, slow ranks, replicas and a small budget cost.
# ONLY picks sections. Every run's output is compared with an undisturbed one's.
set -euo pipefail
BUILD=$(realpath "$1")
ROOT=$(realpath "$(dirname "$0")/../..")
# shellcheck source=test/bench/trouble.sh
source "$ROOT/test/bench/trouble.sh"

# Each takes about ten seconds on two cores.
declare -A long=([wordcount]="zipf zipf zipf zipf zipf zipf" [pagerank]="--iterations 60 rmat20" [sort]="records records")
declare -A short=([wordcount]="zipf" [pagerank]="--iterations 10 rmat20")
input zipf && input rmat20 && input records

each_second() { FTMR_CHECKPOINT_INTERVAL=1s backend=abort-restart plain; }
overheads() {
    for job in wordcount pagerank sort; do
        choose "$job" "${long[$job]}"
        race off each_second plain
        alike off each_second plain
        echo "$job, $(median off) s on abort-restart with checkpoints off:" \
            "a checkpoint each second $(over each_second off) (processor $(over each_second off 2)," \
            "$(reported each_second '.total.bytes_checkpointed / 1e6 | floor') MB);" \
            "ulfm-wc on defaults $(over plain off) (processor $(over plain off 2))"
    done
}

restarts() {
    local backend=abort-restart
    for job in wordcount pagerank; do
        choose "$job" "${long[$job]}"
        RUNS=1 race plain
        for ((round = 0; round < RUNS; round++)); do
            out=$ram/resumed && rm -rf "$out"
            FTMR_CHECKPOINT_INTERVAL=0.5s kill_at "0.7 * $(median plain)" 2>/dev/null || true
            ranks=3 FTMR_CHECKPOINT_INTERVAL=0.5s timed resumed plain
            alike plain resumed
        done
        echo "$job, killed at 70% of $(median plain) s on 2 ranks, resumed on 3 in $(calculate "$(median resumed) / $(median plain)") of that"
    done
}

# The share of the time is that of the undisturbed run just before.
death_at() { kill_at "$1 * $(tail -n 1 "$ram/plain.runs" | cut -d' ' -f1)" && cp errors "$out.errors"; }
with_copies() { death_at 0.75; }
without_copies() { backend=ulfm-nwc death_at 0.75; }
deaths() {
    local ranks=4
    for job in wordcount pagerank; do
        choose "$job" "${long[$job]}"
        race plain with_copies without_copies
        alike plain with_copies without_copies
        echo "$job, $(median plain) s on 4 ranks, one death at 75%: ulfm-wc $(over with_copies plain), ulfm-nwc $(over without_copies plain)"
        sed 's/^/    /' "$ram"/with{,out}_copies.errors
    done
}

# The tasks sleep, so that two cores can stand for four nodes.
sleeping() { launch 4 scenario uneven "$out" 40; }
one_slow() { TWIST=4 sleeping; }
even() { TWIST=1 sleeping; }
replicated() { FTMR_REPLICAS=2 FTMR_QUORUM=1 even; }
replicated_slow() { FTMR_REPLICAS=2 FTMR_QUORUM=1 TWIST=10 sleeping; }
empty() { launch 4 scenario uneven "$out" 0; }
balance() {
    race empty even one_slow sleeping replicated replicated_slow
    local start ideal
    start=$(median empty)
    ideal=$(awk 'BEGIN { for (n = 0; n < 200; n++) sum += 100 ^ (n % 97 / 96) / 21.5 * 0.04; print sum / 4 }')
    echo "over the ideal time, less the launch: one rank of 4 slowed fourfold" \
        "$(calculate "100 * (($(median one_slow) - $start) / (8 / 3.25) - 1)" %+.1f%%);" \
        "costs that vary a hundredfold $(calculate "100 * (($(median sleeping) - $start) / $ideal - 1)" %+.1f%%)"
    echo "2 replicas, quorum 1, one rank slowed tenfold: $(over replicated_slow replicated)"
}

two_of_three() { FTMR_REPLICAS=3 plain; }
first_of_two() { FTMR_REPLICAS=2 FTMR_QUORUM=1 plain; }
replicas() {
    local ranks=4
    for job in wordcount pagerank; do
        choose "$job" "${short[$job]}"
        race plain two_of_three first_of_two
        alike plain two_of_three first_of_two
        echo "$job, $(median plain) s on 4 ranks: 2 of 3 takes $(calculate "$(median two_of_three) / $(median plain)") times as long," \
            "1 of 2 $(calculate "$(median first_of_two) / $(median plain)")"
    done
}

make_uniform_gigabyte() { "$BUILD/gen" uniform 1000 20000000 1; }
unlimited() { ftmr 2 "$sample" "${arguments[@]}"; }
limited() { FTMR_MEMORY=64M unlimited; }
spilling() {
    input uniform_gigabyte
    for job in sort:records wordcount:uniform_gigabyte; do
        choose "${job%:*}" "${job#*:}"
        race unlimited limited
        alike unlimited limited
        echo "$sample on 1 GB with FTMR_MEMORY=64M: $(calculate "$(median limited) / $(median unlimited)") times as long, $(calculate "$(median limited 4)" %d) MiB a rank"
    done
}

stages() { out=$ram/stages && launch 2 scenario empty "$out" 20000; }

run_sections overheads restarts deaths balance replicas spilling stages
