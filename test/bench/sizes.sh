#!/usr/bin/env bash
# sizes.sh BUILD: jobs that grow, shrink or are skewed, as test/programs/sizes.c times them.
set -euo pipefail
BUILD=$(realpath "$1")
ROOT=$(realpath "$(dirname "$0")/../..")
# shellcheck source=test/bench/measure.sh
source "$ROOT/test/bench/measure.sh"

# seconds RANKS CASE ARGUMENT: the median.
seconds() {
    local round
    for ((round = 0; round < RUNS; round++)); do
        touch_memory
        FTMR_OVERWRITE=1 launch "$1" sizes "${@:2}"
    done >"$ram/case.runs"
    median case
}

ratio() { echo "$1: $2 s against $3 s, $(calculate "$2 / $3") times"; }

shrink() {
    truncate -s 9G zeros9G && truncate -s 9M zeros9M
    ratio 'a loop over 100 keys, after 9 GB and after 9 MB' "$(seconds 2 shrink zeros9G)" "$(seconds 2 shrink zeros9M)"
}

list() {
    seq -f 'parameters-%g.json' 16 >list
    ratio 'a work list on 4 ranks, and the ideal' "$(seconds 4 list list)" 0.4
}

grow() {
    local count
    for count in 64 256 1024; do FTMR_PARTITIONS=$count seconds 2 grow 50000000; done | sort -g >"$ram/by_hand"
    ratio '50 million pairs from 8 numbers, on defaults and with the best count' "$(seconds 2 grow 50000000)" "$(head -n 1 "$ram/by_hand")"
}

live() { ratio '20,000 live datasets, and 2,000' "$(seconds 2 live 20000)" "$(seconds 2 live 2000)"; }

values() {
    local -x FTMR_MEMORY=16M
    ratio '40 million ordered values of one key under 16M, and 4 million' "$(seconds 2 values 40000000)" "$(seconds 2 values 4000000)"
}

join() { ratio 'a join with one key on 4 ranks, and on 1' "$(seconds 4 join 2000)" "$(RUNS=1 seconds 1 join 2000)"; }

memory() {
    local words
    for words in 'model 150' 'top 10000000' 'gather 5000000'; do
        read -ra words <<<"$words"
        FTMR_MEMORY=64M RANK_PREFIX=$WITH_PEAK timed "${words[0]}" launch 2 sizes "${words[@]}"
        echo "${words[*]} under 64M: $(calculate "$(median "${words[0]}" 4)" %d) MiB a rank"
    done
}

run_sections shrink list grow live values join memory
