#!/usr/bin/env bash
# peers.sh BUILD [headline|sweep]: ftmr with ulfm-wc and default settings, against DuckDB and MR-MPI,
# on 2 ranks or threads. FLOOR may name a hand-written program to show beside them. ONLY picks jobs.
set -euo pipefail
BUILD=$(realpath "$1")
ROOT=$(realpath "$(dirname "$0")/../..")
# shellcheck source=test/bench/measure.sh
source "$ROOT/test/bench/measure.sh"

ours() { ftmr_job 2 "$job" "$file" "$parameter"; }
duck() { duckdb_job "${job/pairs/lookup}" "$file" "$parameter"; }
mrmpi() { mrmpi_job "$job" "$file" ${parameter:+"$parameter"}; }
floor() { "$FLOOR" "$job" "$file" "$out" "$parameter"; }

# compare JOB INPUT PEERS [PARAMETER]: prints a row. The peers' times are those of the same rounds.
compare() {
    job=$1 file=$2 parameter=${4:-}
    local peers peer row best=1e9
    [[ "$job $file" =~ ${ONLY:-.} ]] || return 0
    read -ra peers <<<"$3"
    [[ -n ${FLOOR:-} ]] || read -ra peers <<<"${3/floor/}"
    input "$file"
    race ours "${peers[@]}"
    agree "$job" ours "${peers[0]}"
    row="| $job | $file | $(calculate "$(median ours)") ($(calculate "$(median ours 3)" %d))"
    for peer in duck mrmpi floor; do
        if [[ ! -e $ram/$peer.runs ]]; then
            row+=" |"
        elif [[ $peer == floor ]]; then
            row+=" | $(calculate "$(median ours) / $(median floor)" %.1f)"
        else
            row+=" | $(calculate "$(median "$peer")") ($(calculate "$(median "$peer" 3)" %d))"
            best=$(calculate "($best < $(median "$peer") ? $best : $(median "$peer"))" %f)
        fi
        [[ $peer != mrmpi ]] || row+=" | **$(calculate "$best / $(median ours)" %.1f)**"
    done
    echo "$row |" | tee -a "$table"
    rm -rf "${ram:?}"/*
}

headline() {
    compare wordcount zipf 'duck mrmpi floor'
    compare wordcount uniform 'duck mrmpi floor'
    compare wordcount prose 'duck mrmpi'
    compare sort records 'duck mrmpi floor'
    compare pagerank rmat20 'duck mrmpi floor' 10
    compare bfs rmat20 'duck mrmpi floor' 262212
    compare pagerank rmat22 'duck mrmpi floor' 10
    compare bfs rmat22 'duck mrmpi floor' "$(busiest_source rmat22)"
}

# Inputs that nothing was tuned to.
sweep() {
    compare wordcount source duck
    compare wordcount logs duck
    compare wordcount hot duck
    compare wordcount packed.gz duck
    compare wordcount folder duck
    compare sort prose duck
    compare sort logs duck
    compare index documents duck
    compare join orders duck
    compare order orders duck
    compare table readings duck
    compare triangles rmat16 duck
    input sales.brands
    compare lookup sales duck
    compare pairs sales duck
    compare top sales duck
    compare window ticks duck
    compare bfs grid mrmpi 0
    compare wordcount small mrmpi
    compare sort small mrmpi
}

table=$BUILD/bench/${2:-headline}.md
echo 'Seconds, with the peak MiB of all processes in brackets.'
printf '%s\n' '| Job | Input | ftmr | DuckDB | MR-MPI | Times as fast | Time over hand-written |' '|---|---|---|---|---|---|---|' | tee "$table"
"${2:-headline}"
{
    printf '%s\n' 'ftmr with fault tolerance on, on 2 cores' 'times as fast as the faster of DuckDB and MR-MPI'
    sed -nE 's/^\| (\S+) \| (\S+) .*\*\*(.*)\*\*.*/\1, \2\t\3/p' "$table"
} >"$ram/chart"
plot "${table%.md}.svg" 1 "$ram/chart"
