#!/usr/bin/env bash
# peers.sh BUILD [headline|sweep]: ftmr with ulfm-wc and default settings, against DuckDB and MR-MPI,
# on 2 ranks or threads. FLOOR may name a hand-written program to show beside them. ONLY picks jobs.
set -euo pipefail
BUILD=$(realpath "$1")
ROOT=$(realpath "$(dirname "$0")/../..")
# shellcheck source=test/bench/measure.sh
source "$ROOT/test/bench/measure.sh"

ours() {
    case $job in
    pagerank) ftmr 2 pagerank --iterations 10 "$file" ;;
    bfs) ftmr 2 bfs --source "$parameter" "$file" ;;
    index | join) RANK_PREFIX=$WITH_PEAK launch 2 relational "$job" "$file" "$out" ;;
    *) ftmr 2 "$job" "$file" ;;
    esac
}
duck() { duckdb_job "$job" "$file" "$parameter"; }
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

busiest_source() { input "$1" && awk 'NR > 100000 { exit } ++seen[$1] > most { most = seen[$1]; best = $1 } END { print best }' "$1"; }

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
make_source() { for _ in {1..4}; do find /usr/include -name '*.h' -print0 | sort -z | xargs -0 cat | tr -cd '\11\12\40-\176' | grep .; done; }
make_logs() {
    awk 'BEGIN { srand(1); for (i = 0; i < 3000000; i++) printf "2027-01-02T08:%02d:%02d node%03d GET /experiments/climate/ensemble/member-%d/output/field-%d.nc %d\n",
        i / 50000, rand() * 60, rand() * 200, rand() * 300, rand() * 3000, rand() < 0.9 ? 200 : 404 }'
}
make_hot() { "$BUILD/gen" uniform 100 5000000 2 | sed 's/ / the the the the /g'; }
make_grid() { awk 'BEGIN { for (v = 0; v < 90000; v++) { if (v % 300 < 299) print v, v + 1; if (v < 89700) print v, v + 300 } }'; }
make_small() { "$BUILD/gen" zipf 1 50000 1; }
make_packed.gz() { "$BUILD/gen" zipf 200 1000000 1 | gzip -1; }
make_documents() { input prose && head -n 6000000 prose | tr '\t\v\f' '   ' | awk '{ print int(NR / 100) "\t" $0 }'; }
make_orders() { awk 'BEGIN { srand(1); for (i = 0; i < 20000000; i++) printf "%.0f %.0f\n", int(rand() * 8000000) * 1000003, int(rand() * 8000000) * 1000003 }'; }

sweep() {
    compare wordcount source duck
    compare wordcount logs duck
    compare wordcount hot duck
    compare wordcount packed.gz duck
    compare sort prose duck
    compare sort logs duck
    compare index documents duck
    compare join orders duck
    compare bfs grid mrmpi 0
    compare wordcount small mrmpi
    compare sort small mrmpi
}

table=$BUILD/bench/${2:-headline}.md
echo 'Seconds, with the peak MiB of all processes in brackets.'
printf '%s\n' '| Job | Input | ftmr | DuckDB | MR-MPI | Times as fast | Time over hand-written |' '|---|---|---|---|---|---|---|' | tee "$table"
"${2:-headline}"
