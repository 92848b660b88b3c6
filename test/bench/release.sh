#!/usr/bin/env bash
# release.sh BUILD: the headline jobs and the CSV summary, in turn with those of the commit $AGAINST.
set -euo pipefail
BUILD=$(realpath "$1")
ROOT=$(realpath "$(dirname "$0")/../..")
# shellcheck source=test/bench/measure.sh
source "$ROOT/test/bench/measure.sh"
AGAINST=${AGAINST:-be40a66}
earlier=$BUILD/bench/commit-$AGAINST

mkdir -p "$earlier"
[[ -e $earlier/Makefile ]] || git -C "$ROOT" archive "$AGAINST" | tar -x -C "$earlier"
make -s -j2 -C "$earlier" MPICC="$(command -v "$MPICC")" "build/$backend/"{wordcount,sort,pagerank,bfs,jobs} >/dev/null

now() { ftmr_job 2 "${job[@]}"; }
before() { BUILD=$earlier/build ftmr_job 2 "${job[@]}"; }

echo "| Job | Input | Seconds | At $AGAINST | Ratio | Ratio of processor time |"
echo '|---|---|---|---|---|---|'
for job in 'wordcount zipf' 'wordcount uniform' 'wordcount prose' 'sort records' 'pagerank rmat20 10' 'bfs rmat20 262212' \
    'table readings' 'wordcount packed.gz' 'wordcount small'; do
    [[ $job =~ ${ONLY:-.} ]] || continue
    read -ra job <<<"$job"
    input "${job[1]}"
    race now before
    if [[ ${job[0]} == pagerank ]]; then agree pagerank now before; else cmp <(lines_of now) <(lines_of before); fi
    echo "| ${job[0]} | ${job[1]} | $(median now) | $(median before) | $(calculate "$(median now) / $(median before)") |" \
        "$(calculate "$(median now 2) / $(median before 2)") |"
    rm -rf "$ram"/{now,before}
done
