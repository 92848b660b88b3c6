# What the benchmarks share. They set BUILD and ROOT first.
#
# Contenders run in turn, after one uncounted run each; figures are medians. Inputs are generated
# once into BUILD/bench, outputs go to a RAM disk, and checkpoints stay on disk.
# shellcheck shell=bash disable=SC2034

# shellcheck source=test/lib.sh
source "$ROOT/test/lib.sh"
RUNS=${RUNS:-3}
LIMIT=900
mkdir -p "$BUILD/bench"
cd "$BUILD/bench" || exit
ram=$(mktemp -d /dev/shm/ftmr-bench-XXXXXX)
trap 'rm -rf "$ram"' EXIT

# input NAME: makes it if it is not there.
input() {
    [[ ! -e $1 ]] || return 0
    echo "generating $1" >&2
    case $1 in
    zipf) "$BUILD/gen" zipf 1000 1000000 1 ;;
    uniform) "$BUILD/gen" uniform 500 20000000 1 ;;
    rmat*) "$BUILD/gen" rmat "${1#rmat}" 16 1 ;;
    records) "$BUILD/gen" records 10000000 0 1 ;;
    prose) for _ in {1..12}; do zcat "$GCIDE" | iconv -c -f UTF-8 -t UTF-8 | grep -a .; done ;;
    *) "make_$1" ;;
    esac >"$1.partial"
    mv "$1.partial" "$1"
}

# timed LABEL COMMAND...: notes its wall and processor seconds, and the peak MiB that its processes
# have reported: in all, and in the largest. The command writes to $out.
timed() {
    local TIMEFORMAT='%R %U %S' label=$1
    out=$ram/$label
    rm -rf "$out" "$ram/peaks"
    { time "${@:2}" >/dev/null 2>"$ram/log"; } 2>"$ram/time" || fail "$label failed: $(cat "$ram/log")"
    touch "$ram/peaks"
    awk 'NR == 1 { wall = $1; cpu = $2 + $3; next } { all += $1; if ($1 > most) most = $1 }
        END { print wall, cpu, all / 1024, most / 1024 }' "$ram/time" "$ram/peaks" >>"$ram/$label.runs"
}

WITH_PEAK="/usr/bin/time -a -o $ram/peaks -f %M"

# median LABEL [COLUMN]: columns are wall, processor, MiB in all, MiB of the largest.
median() { awk -v column="${2:-1}" '{ print $column }' "$ram/$1.runs" | sort -g | awk '{ v[NR] = $1 } END { print (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2 }'; }

calculate() { awk "BEGIN { printf \"${2:-%.2f}\", $1 }"; }

# race CONTENDER...: each is a function, which is also its label.
race() {
    local round contender
    for ((round = 0; round <= RUNS; round++)); do
        ((round > 1)) || rm -f "$ram"/*.runs
        for contender; do
            timed "$contender" "$contender"
        done
    done
}

# ftmr RANKS SAMPLE ARGS...
ftmr() { RANK_PREFIX="$WITH_PEAK ${RANK_PREFIX:-}" launch "$1" "$2" -o "$out" "${@:3}"; }

# duckdb_job SQL INPUT [SOURCE]
duckdb_job() { INPUT=$2 SOURCE=${3:-} OUTPUT=$out THREADS=2 $WITH_PEAK timeout "$LIMIT" "$BUILD/duckdb/bin/duckdb" -f "$ROOT/test/bench/duckdb/$1.sql"; }

# mrmpi_job JOB INPUT [PARAMETER], on the system's Open MPI, with huge pages.
mrmpi_job() {
    GLIBC_TUNABLES=glibc.malloc.hugetlb=1 MPIRUN=mpirun.openmpi RANK_PREFIX="$WITH_PEAK" \
        launch 2 "$BUILD/mrmpi_peer" "$1" "$2" "$out" "${@:3}"
}

lines_of() { find "$ram/$1" -type f ! -name _SUCCESS -print0 | sort -z | xargs -0 cat; }

# agree JOB A B: two contenders gave one answer.
agree() {
    case $1 in
    sort) cmp <(lines_of "$2") <(lines_of "$3") ;;
    pagerank) ranks_agree <(lines_of "$2" | sort) <(lines_of "$3" | sort) 1e-9 ;;
    *) cmp <(lines_of "$2" | sort -S 2G) <(lines_of "$3" | sort -S 2G) ;;
    esac || fail "$2 and $3 disagree on $1"
}

# run_sections SECTION...: those that match $ONLY.
run_sections() {
    local section
    for section; do
        [[ ! $section =~ ${ONLY:-.} ]] || "$section"
    done
}
