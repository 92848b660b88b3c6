# What the benchmarks share. They set BUILD and ROOT first.
#
# Contenders run in turn, after one uncounted run each; figures are medians. Inputs are generated
# once into BUILD/bench, outputs go to a RAM disk, and checkpoints stay on disk.
# shellcheck shell=bash disable=SC2034

# shellcheck source=test/lib.sh
source "$ROOT/test/lib.sh"
# shellcheck source=test/bench/inputs.sh
source "$ROOT/test/bench/inputs.sh"
RUNS=${RUNS:-3}
LIMIT=900
MPI_VERSIONS[mpirun.openmpi]=$(mpirun.openmpi --version) # Or asking would be timed.
mkdir -p "$BUILD/bench"
cd "$BUILD/bench" || exit
ram=$(mktemp -d /dev/shm/ftmr-bench-XXXXXX)
trap 'rm -rf "$ram"' EXIT

# A virtual machine may give idle memory back to its host, and take seconds for each GB to get it again.
touch_memory() { GLIBC_TUNABLES=glibc.malloc.hugetlb=1 dd if=/dev/zero of=/dev/null bs="${TOUCH:-3G}" count=1 iflag=fullblock status=none; }

# timed LABEL COMMAND...: notes its wall and processor seconds, and the peak MiB that its processes
# have reported: in all, and in the largest. The command writes to $out.
timed() {
    local TIMEFORMAT='%R %U %S' label=$1
    out=$ram/$label
    rm -rf "$out"{,.saved} "$ram/peaks"
    touch_memory
    { time "${@:2}" >/dev/null 2>"$ram/log"; } 2>"$ram/time" || fail "$label failed: $(cat "$ram/log")"
    touch "$ram/peaks"
    [[ -z ${DIGESTS_ONLY:-} ]] || rm -rf "$out"/part-* "$out.saved"
    awk 'NR == 1 { wall = $1; cpu = $2 + $3; next } { all += $1; if ($1 > most) most = $1 }
        END { print wall, cpu, all / 1024, most / 1024 }' "$ram/time" "$ram/peaks" >>"$ram/$label.runs"
}

WITH_PEAK="/usr/bin/time -a -o $ram/peaks -f %M"

# median LABEL [COLUMN]: columns are wall, processor, MiB in all, MiB of the largest.
median() { awk -v column="${2:-1}" '{ print $column }' "$ram/$1.runs" | sort -g | awk '{ v[NR] = $1 } END { print (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2 }'; }

calculate() { awk "BEGIN { printf \"${2:-%.2f}\", $1 }"; }

# race CONTENDER...: each is a function, which is also its label. WARM_UP may name the only ones that
# get an uncounted run.
race() {
    local round contender
    for contender in ${WARM_UP-$*}; do timed "$contender" "$contender"; done
    rm -f "$ram"/*.runs
    for ((round = 0; round < RUNS; round++)); do
        for contender in $(printf '%s\n' "$@" | if ((round % 2)); then tac; else cat; fi); do # No place is better.
            timed "$contender" "$contender"
        done
    done
}

# ftmr RANKS SAMPLE ARGS...
ftmr() { RANK_PREFIX="$WITH_PEAK ${RANK_PREFIX:-}" launch "$1" "$2" -o "$out" "${@:3}"; }

# ftmr_job RANKS JOB INPUT [PARAMETER]: a sample, or one of jobs.c or queries.c.
ftmr_job() {
    case $2 in
    pagerank) ftmr "$1" pagerank --iterations "$4" "$3" ;;
    bfs) ftmr "$1" bfs --source "$4" "$3" ;;
    kmers) ftmr "$1" kmers -k "$4" "$3" ;;
    wordcount | sort | components | triangles | suffixes) ftmr "$1" "$2" "$3" ;;
    sssp) ftmr "$1" sssp --source "$4" "$3" ;;
    lookup | pairs | top | window) RANK_PREFIX=$WITH_PEAK launch "$1" queries "$2" "$3" "$out" ;;
    *) RANK_PREFIX=$WITH_PEAK launch "$1" jobs "$2" "$3" "$out" ;;
    esac
}

# duckdb_job SQL INPUT [SOURCE]
duckdb_job() { INPUT=$2$([[ ! -d $2 ]] || echo '/*') SOURCE=${3:-} OUTPUT=$out THREADS=2 $WITH_PEAK timeout "$LIMIT" "$BUILD/duckdb/bin/duckdb" -f "$ROOT/test/bench/duckdb/$1.sql"; }

# mrmpi_job JOB INPUT [PARAMETER], on the system's Open MPI, with huge pages.
mrmpi_job() {
    GLIBC_TUNABLES=glibc.malloc.hugetlb=1 MPIRUN=mpirun.openmpi RANK_PREFIX="$WITH_PEAK" \
        launch 2 "$BUILD/mrmpi_peer" "$1" "$2" "$out" "${@:3}"
}

lines_of() { find "$ram/$1" -type f ! -name _SUCCESS -print0 | sort -z | xargs -0 cat; }

# agree JOB A B: two contenders gave one answer.
agree() {
    case $1 in
    sort | order) cmp <(lines_of "$2") <(lines_of "$3") ;;
    pagerank) ranks_agree <(lines_of "$2" | sort) <(lines_of "$3" | sort) 1e-9 ;;
    *) cmp <(lines_of "$2" | sort -S 2G) <(lines_of "$3" | sort -S 2G) ;;
    esac || fail "$2 and $3 disagree on $1"
}

# plot SVG COLUMNS DATA...: a bar chart of each file, whose lines are a title, a unit, then LABEL<TAB>VALUE.
plot() {
    local data rows=$((($# - 3) / $2 + 1))
    {
        echo "set terminal svg size $(($2 * 680)),$((rows * 290)) font 'sans,12' background 'white' noenhanced; set output '$1'"
        echo "set datafile separator tab; set style fill solid; set border 2; set tics nomirror scale 0; unset key; unset xtics; set lmargin 25; set rmargin 6"
        echo "set multiplot layout $rows,$2"
        for data in "${@:3}"; do
            echo "stats '$data' skip 2 using 2 nooutput; set title '$(sed -n 1p "$data")'; set xlabel '$(sed -n 2p "$data")'"
            echo "plot [0:1.15 * STATS_max][STATS_records - 0.4:-0.6] '$data' skip 2 using (\$2 / 2):0:(\$2 / 2):(0.35):ytic(1) with boxxy lc '#2b6cb0'," \
                "'' skip 2 using 2:0:(strcol(2)) with labels left offset 0.5"
        done
    } | gnuplot
}

# run_sections SECTION...: those that match $ONLY.
run_sections() {
    local section
    for section; do
        [[ ! $section =~ ${ONLY:-.} ]] || "$section"
    done
}
