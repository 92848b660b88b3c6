#!/usr/bin/env bash
# paper.sh BUILD: the experiments of the FT-MRMPI paper at a small size, and their plots, in
# BUILD/bench/paper. ONLY picks experiments. Every output is compared with an undisturbed one's.
set -euo pipefail
BUILD=$(realpath "$1")
ROOT=$(realpath "$(dirname "$0")/../..")
# shellcheck source=test/bench/trouble.sh
source "$ROOT/test/bench/trouble.sh"
mkdir -p paper

# chart NAME TITLE UNIT starts one; bar LABEL VALUE adds to it.
chart() {
    data=paper/$1.data
    printf '%s\n' "$2" "$3" >"$data"
    printf '\n%s (%s)\n' "$2" "$3"
}
bar() { printf '%s\t%s\n' "$1" "$(calculate "$2")" | tee -a "$data"; }

# variant NAME COMMAND: a contender that runs the command, which may start with settings.
variant() { eval "$1() { $2; }" && variants+=("$1"); }

# Races the variants. The first is undisturbed.
contest() {
    WARM_UP=${variants[0]} race "${variants[@]}"
    alike "${variants[@]}"
}
word_count() { input zipf && choose wordcount 'zipf zipf' && variants=(off); }

overhead() {
    word_count
    for each in abort-restart ulfm-wc; do variant "$each" "FTMR_CHECKPOINT_INTERVAL=1s backend=$each plain"; done
    variant ulfm-nwc 'backend=ulfm-nwc plain'
    contest
    chart 1-backends 'Word count by backend, a checkpoint each second' 'time over no fault tolerance'
    for each in "${variants[@]:1}"; do bar "$each" "$(median "$each") / $(median off)"; done
}

granularity() {
    word_count
    for each in 1000 10000 100000 1000000 10000000; do variant "${each}rec" "FTMR_CHECKPOINT_INTERVAL=${each}rec backend=abort-restart plain"; done
    contest
    chart 2-granularity 'Word count by records between checkpoints' 'time over no checkpoints'
    for each in "${variants[@]:1}"; do bar "${each%rec}" "$(median "$each") / $(median off)"; done
}

location() {
    local often='FTMR_CHECKPOINT_INTERVAL=0.25s backend=abort-restart'
    word_count
    variant RAM-disk "$often FTMR_CHECKPOINT_DIR=$ram/saves FTMR_LOCAL_DIR=$ram plain"
    variant disk "$often FTMR_LOCAL_DIR=. plain"
    variant RAM-disk-then-disk "$often FTMR_LOCAL_DIR=$ram plain"
    variant one-rank-then-disk "$often FTMR_LOCAL_DIR=. FTMR_CHECKPOINT_SCOPE=job plain"
    contest
    chart 3-location 'Word count by where four checkpoints a second go' 'time over no checkpoints'
    for each in "${variants[@]:1}"; do bar "${each//-/ }" "$(median "$each") / $(median off)"; done
    chart 4-copier "The cost of the copier in those runs" 'percent of all processor time'
    for each in "${variants[@]:1}"; do bar "${each//-/ }" "100 * $(reported "$each" .total.copier_processor_seconds) / $(median "$each" 2)"; done
}

# until_done COMMAND...: a run with a death, and if that ended the job, another without.
until_done() {
    "$@" || true
    grep -q ' died; ' errors || { [[ ! -e $out/_SUCCESS ]] && FTMR_INJECT='' plain; }
}
mrmpi_twice() { ! MRMPI_DIE=1 mrmpi_job wordcount zipf && mrmpi_job wordcount zipf; }

failure() {
    input zipf && choose wordcount zipf && variants=(plain)
    for each in abort-restart ulfm-wc ulfm-nwc; do variant "$each" "FTMR_INJECT=kill:1:reduce backend=$each until_done plain"; done
    WARM_UP=plain race "${variants[@]}" mrmpi_twice
    alike "${variants[@]}"
    agree wordcount plain mrmpi_twice
    chart 5-failure 'Word count: one of 2 ranks dies in the reduce phase' 'seconds to the result, on default settings'
    bar 'MR-MPI, run twice' "$(median mrmpi_twice)"
    for each in "${variants[@]:1}"; do
        bar "$each, $(calculate "100 * (1 - $(median "$each") / $(median mrmpi_twice))" %.0f)% sooner" "$(median "$each")"
    done
}

# continuous_deaths NUMBER SAMPLE ARGUMENTS: spread evenly over an undisturbed run's time.
continuous_deaths() {
    local ranks=8 seconds
    choose "$2" "$3" && variants=(plain)
    RUNS=1 race plain
    seconds=$(median plain)
    for each in {ulfm-wc,ulfm-nwc}:{1,3,6}; do
        variant "$each" "backend=${each%:*} kill_at $(seq -s ' ' -f "'0.4+($seconds-0.4)*%g/(${each#*:}+1)'" "${each#*:}")"
    done
    contest
    chart "$1-$2" "$2 on 8 ranks, with deaths at even intervals" 'time over no deaths'
    for each in "${variants[@]:1}"; do bar "${each%:*}, $(reported "$each" .deaths) dead" "$(median "$each") / $(median plain)"; done
}

continuous() {
    input rmat20 && input rmat22
    continuous_deaths 6 pagerank '--iterations 20 rmat20'
    continuous_deaths 7 bfs "--source $(busiest_source rmat22) rmat22"
}

make_few_queries.fasta() { input queries.fasta && awk '/^>/ && ++seen > 50 { exit } 1' queries.fasta; }

# MR-MPI has no BLAST here; a run that starts again with no checkpoint is what it would do.
blast() {
    local ranks=3 death
    input db.fasta && input few_queries.fasta
    choose blast '--db db.fasta --partitions 4 few_queries.fasta' && variants=(plain)
    WARM_UP='' RUNS=1 race plain
    death="until_done kill_at $(median plain)*0.7"
    variant start-again "FTMR_CHECKPOINT_INTERVAL=off backend=abort-restart $death"
    variant abort-restart "FTMR_CHECKPOINT_INTERVAL=1s backend=abort-restart $death"
    for each in ulfm-wc ulfm-nwc; do variant "$each" "backend=$each $death"; done
    WARM_UP='' race "${variants[@]}"
    alike "${variants[@]}"
    chart 8-blast 'BLAST: one of 3 ranks dies at 70%' 'seconds to the result'
    for each in "${variants[@]}"; do bar "${each/plain/no death}" "$(median "$each")"; done
}

# resume_sort LABEL SABOTAGE: from a checkpoint of 1 GB, which is in the page cache only if LABEL says so.
resume_sort() {
    out=$ram/$1 && rm -rf "$out"
    FTMR_INJECT=stop:0:stage:3,stop:1:stage:3 exits 75 plain 2>/dev/null
    [[ $1 == cached ]] || find .ftmr -name 'data-*' -exec dd if={} iflag=nocache count=0 status=none ';'
    timed "$1" sabotage "$2" plain
}

prefetching() {
    input records && choose sort records
    RUNS=1 race plain
    for ((round = 0; round < RUNS; round++)); do
        resume_sort cached ''
        resume_sort prefetched ''
        resume_sort not-prefetched 0:prefetch:1+:EIO,1:prefetch:1+:EIO
    done
    alike plain cached prefetched not-prefetched
    chart 9-prefetching 'Sort, resumed from a checkpoint of 1 GB' 'seconds'
    for each in cached prefetched not-prefetched; do bar "${each/-/ }" "$(median "$each")"; done
}

grouping() {
    input zipf@200
    rm -f "$ram"/*.runs
    for ((round = 0; round < RUNS; round++)); do
        read -r theirs seconds < <(out=$ram/convert mrmpi_job convert zipf@200)
        echo "$seconds" >>"$ram/convert.runs"
        [[ $(FTMR_REPORT=$ram/group.json out=none ftmr_job 2 group zipf@200) == "$theirs" ]] || fail 'the numbers of keys differ'
        reported group '[.ranks[].seconds.group] | max' >>"$ram/group.runs"
    done
    chart a-grouping 'Grouping the words of 200 MB, with no combiner' 'seconds'
    bar "MR-MPI convert" "$(median convert)"
    bar ftmr "$(median group)"
}

run_sections overhead granularity location failure continuous blast prefetching grouping
plot paper/plots.svg 2 paper/*.data
echo "The plots are in $PWD/paper/plots.svg"
