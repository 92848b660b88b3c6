#!/usr/bin/env bash
# faults.sh BUILD: what checkpoints, deaths, slow ranks, replicas and a small budget cost.
# ONLY picks sections. Every run's output is compared with an undisturbed one's.
set -euo pipefail
BUILD=$(realpath "$1")
ROOT=$(realpath "$(dirname "$0")/../..")
# shellcheck source=test/bench/trouble.sh
source "$ROOT/test/bench/trouble.sh"

make_rmat21x12() { "$BUILD/gen" rmat 21 12 1; }
input zipf && input records && input rmat20 && input rmat22 && input reads.fq && input rmat16 && input prose@4
[[ -e rmat21x12 ]] || make_rmat21x12 >rmat21x12
declare -A long=([wordcount]="zipf zipf zipf zipf" [pagerank]="--iterations 30 rmat21x12" [sort]="records records records"
    [bfs]="--source $(busiest_source rmat22) rmat22 rmat22 rmat22")
declare -A short=([wordcount]="zipf" [pagerank]="--iterations 10 rmat20" [sort]="records"
    [bfs]="--source $(busiest_source rmat22) rmat22" [components]="rmat20" [kmers]="-k 31 reads.fq"
    [sssp]="--source 262212 rmat20" [triangles]="rmat16" [suffixes]="prose@4")

each_second() { FTMR_CHECKPOINT_INTERVAL=1s backend=abort-restart plain; }
overheads() {
    for job in wordcount pagerank; do
        choose "$job" "${long[$job]}"
        race off each_second plain
        alike off each_second plain
        echo "$job, $(median off) s on abort-restart with checkpoints off:" \
            "a checkpoint each second $(over each_second off), $(reported each_second '.total.bytes_checkpointed / 1e6 | floor') MB;" \
            "ulfm-wc on defaults $(over plain off)"
    done
}

other_samples() {
    for job in sort bfs components kmers sssp triangles suffixes; do
        choose "$job" "${short[$job]}"
        race off plain
        alike off plain
        echo "$job, $(median off) s on abort-restart with checkpoints off: ulfm-wc on defaults $(over plain off)"
    done
}

restarts() {
    local backend=abort-restart job
    for job in "wordcount ${long[wordcount]}" "pagerank ${long[pagerank]}" "pagerank ${long[pagerank]/30/90}"; do
        choose "${job%% *}" "${job#* }"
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

# The share of the time is that of the latest undisturbed run.
one_death() { kill_at "0.7 * $(tail -n 1 "$ram/plain.runs" | cut -d' ' -f1)" && cp errors "$out.errors"; }
deaths() {
    local ranks=4
    for job in wordcount pagerank sort bfs; do
        choose "$job" "${long[$job]}"
        DIGESTS_ONLY=1 race plain one_death
        [[ $(grep digest "$ram/plain/_SUCCESS") == $(grep digest "$ram/one_death/_SUCCESS") ]]
        echo "$job, $(median plain) s on 4 ranks, one death at 70%: $(over one_death plain); $(<"$ram/one_death.errors")"
    done
}

reruns() {
    local ranks=16
    for job in sort bfs; do
        choose "$job" "${short[$job]}"
        RUNS=1 WARM_UP=plain race plain one_death
        alike plain one_death
        echo "$job on 16 ranks, one death at 70%: $(reported one_death '.total.tasks_redone') tasks ran again;" \
            "reading its input has $(reported one_death '[.stages[] | select(.is_sample | not)][0].tasks')"
    done
}

# slowest_stage RANKS WORKERS: over the ideal time, of a loop whose 6,000 keys each sleep for 4 ms.
slowest_stage() {
    launch "$1" sleeping_loop 6000 2 4000 2>/dev/null | awk -v ideal="$(calculate "24 / $2" %f)" '
        $3 > most { most = $3 } END { printf "%.3f", most / ideal }'
}

sleepers() {
    local count
    for count in ${RANKS:-2 3 5 7 9 11 13 15 16 17 23 31 32 33}; do echo "$count ranks: $(slowest_stage "$count" "$count")"; done
    for count in 8 16 33; do
        echo "$count ranks: after one death $(FTMR_INJECT=kill:1:stage:1 slowest_stage "$count" $((count - 1)))," \
            "after three $(FTMR_INJECT=kill:0:stage:1,kill:2:stage:1,kill:5:stage:1 slowest_stage "$count" $((count - 3)))," \
            "after one with a spare $(FTMR_SPARES=1 FTMR_INJECT=kill:1:stage:1 slowest_stage $((count + 1)) "$count")"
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

run_sections overheads other_samples restarts deaths reruns sleepers balance replicas spilling stages
