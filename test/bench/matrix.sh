#!/usr/bin/env bash
# matrix.sh BUILD: every kind of job at each of SIZES, in MB. It starts from ulfm-wc on 2 ranks at -O2,
# and changes one thing at a time. BUILD/native has the same programs with -march=native.
set -euo pipefail
BUILD=$(realpath "$1")
ROOT=$(realpath "$(dirname "$0")/../..")
# shellcheck source=test/bench/measure.sh
source "$ROOT/test/bench/measure.sh"

on() { ftmr_job "$1" "$job" "$file" "$parameter"; }
usual() { on 2; }
one_rank() { on 1; }
eight_ranks() { on 8; }
abort_restart() { backend=abort-restart usual; }
ulfm_nwc() { backend=ulfm-nwc usual; }
native() { backend=native/$backend usual; }
ways=(one_rank eight_ranks abort_restart ulfm_nwc native)

# row JOB INPUT [PARAMETER]
row() {
    job=$1 file=$2 parameter=${3:-}
    [[ "$job $file" =~ ${ONLY:-.} ]] || return 0
    input "$file"
    [[ $job != bfs ]] || parameter=$(busiest_source "$file")
    DIGESTS_ONLY=1 WARM_UP=usual race usual "${ways[@]}"
    local line way
    line="| $job | $file | $(calculate "$(median usual)")"
    for way in "${ways[@]}"; do
        cmp <(grep digest "$ram/usual/_SUCCESS") <(grep digest "$ram/$way/_SUCCESS")
        line+=" | $(calculate "$(median "$way") / $(median usual)")"
    done
    echo "$line |" | tee -a "$table"
    rm -rf "${ram:?}"/*
}

table=$BUILD/bench/matrix.md
echo "Seconds, then the other ways' times over that."
printf '%s\n' '| Job | Input | Seconds | 1 rank | 8 ranks | abort-restart | ulfm-nwc | Native |' '|---|---|---|---|---|---|---|---|' | tee "$table"
for size in ${SIZES:-1 100 200 2000}; do
    graph=rmat$(calculate "12.5 + log($size) / log(2.07)" %.0f)
    row wordcount "prose@$size"
    row sort "records@$size"
    row pagerank "$graph" 10
    row bfs "$graph"
    row components "$graph"
    row kmers "reads.fq@$size" 31
    row index "documents@$size"
    row join "orders@$size"
    row order "orders@$size"
    row table "readings@$size"
    row reload "records@$size"
    row files "folder@$size"
done
