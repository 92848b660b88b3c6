# The crash-points trials of trials.sh.
# shellcheck shell=bash disable=SC2154

# Seven stages, with checkpoints where the backend has them, but few calls in all.
small_job() {
    [[ $backend == ulfm-nwc ]] || local -x FTMR_CHECKPOINT_INTERVAL=60rec
    FTMR_PARTITIONS=3 launch "$1" pagerank --iterations 2 -o out ../tiny
}

# Prints "RANK:KIND:N" for each call that one run makes.
list_calls() {
    mkdir counting && (cd counting && SABOTAGE_LOG=$PWD/calls sabotage '' small_job "$1")
    awk -F'\t' '{ print $1 ":" $2 ":" ++seen[$1, $2] }' counting/calls
    rm -r counting
}

shuffled() { awk -v seed="$seed" 'BEGIN { srand(seed) } { print rand() "\t" $0 }' | sort | cut -f2-; }

# Every kill and file error, for the rank that leads and one that does not. Allocations are so many
# that they come last, in a random order, and COUNT cuts the list short.
list_crash_points() {
    for backend in "${backends[@]}"; do
        list_calls 3 | grep -v '^2:' >"calls-$backend"
        grep -E ':(transfer|agree|write|sync|rename):' "calls-$backend" >"kills-$backend"
        {
            sed 's/$/:kill/' "kills-$backend"
            paste -d, <(shuffled <"kills-$backend" | grep '^0') <(shuffled <"kills-$backend" | grep '^1') |
                grep '.,.' | head -n 60 | sed 's/,/:kill,/; s/$/:kill/'
            grep -E ':(open|read|write|sync|close|rename|mkdir):' "calls-$backend" | sed 's/$/:EIO/'
            grep -E ':(write|sync):' "calls-$backend" | sed 's/$/+:ENOSPC/'
            grep -E ':(open|read|write|sync):' "calls-$backend" | sed 's/$/:EINTR/'
            grep -E ':(read|write):' "calls-$backend" | sed 's/$/:short/'
        } | sed "s/^/crash-points $backend /"
    done | shuffled >all
    for backend in "${backends[@]}"; do
        grep :allocate: "calls-$backend" | sed "s/.*/crash-points $backend &:ENOMEM/"
    done | shuffled >allocations
    echo "$(wc -l <all) kills and errors, and $(wc -l <allocations) allocations, to choose from" >&2
    awk -v most="${count:-1000000}" 'NR <= most' all allocations
}

# After a faulted launch: the output is whole and right, or absent; and then a rerun gives it.
judge() {
    if [[ -e out ]]; then
        (same ../small.right out) >&2 && echo right-at-once || echo WRONG
    elif ! small_job 2 || ! (same ../small.right out) >&2; then
        echo RERUN-FAILED
    else
        echo right-when-rerun
    fi
}

trial_crash_points() {
    backend=$1
    SABOTAGE_LOG=$PWD/calls sabotage "$2" small_job 3
    local status=$? faults
    if ! grep -qP '\tfault\t' calls; then # How many calls a run makes depends on timing, so try an earlier one.
        faults=$(awk -v RS=, -F: '{ printf "%s%s:%s:%d%s:%s", (NR > 1 ? "," : ""), $1, $2, ($3 + 0 > 1 ? $3 * 2 / 3 : 1), ($3 ~ /[+]/ ? "+" : ""), $4 }' <<<"$2")
        rm -rf out calls
        if [[ $faults == "$2" ]]; then echo NO-FAULT; else trial_crash_points "$1" "$faults"; fi
    elif ((status == 124)); then
        echo HUNG
    elif [[ ! -e out && $2 == *:kill && $backend != abort-restart ]]; then
        echo NOT-SURVIVED
    elif [[ ! -e out && $2 != *:kill ]] && ! grep -qE '^ftmr: (error: |.*this rank ends)' errors; then
        echo SILENT
    elif [[ $2 =~ :(EINTR|short)$ && $status != 0 ]]; then
        echo NOT-RETRIED
    else
        judge
    fi
}
