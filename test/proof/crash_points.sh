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
        { list_calls 1 | grep -E ':(write|sync|rename):' && echo 0:sync:9999; } | sed "s/.*/power-loss $backend &:kill/"
    done | shuffled >all
    for backend in "${backends[@]}"; do
        grep :allocate: "calls-$backend" | sed "s/.*/crash-points $backend &:ENOMEM/"
    done | shuffled >allocations
    echo "$(wc -l <all) kills, errors and power losses, and $(wc -l <allocations) allocations, to choose from" >&2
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
    sabotage "$2" small_job 3
    local status=$?
    if ((status == 124)); then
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

# Undoes what the log of calls shows was not synced: data, then renames and new names, newest first.
drop_unsynced() {
    awk -F'\t' -v here="$PWD" '
        function parent(path) { sub("/[^/]*$", "", path); return path }
        function move(set, from, to,    path, moved) {
            for (path in set) if (index(path "/", from "/") == 1) moved[path] = set[path]
            for (path in moved) { delete set[path]; set[to substr(path, length(from) + 1)] = moved[path] }
        }
        index($3, here) != 1 { next }
        $2 == "write" { dirty[$3] = 1; if (!($3 in written)) written[$3] = unlisted[$3] = 1 }
        $2 == "sync" {
            delete dirty[$3]
            for (path in unlisted) if (parent(path) == $3) delete unlisted[path]
            for (i = 1; i <= renames; i++) if (parent(new[i]) == $3) new[i] = ""
        }
        $2 == "rename" { old[++renames] = $3; new[renames] = $4; delete unlisted[$3]; move(dirty, $3, $4); move(unlisted, $3, $4) }
        END {
            for (path in dirty) print "empty\t" path
            for (path in unlisted) print "remove\t" path
            for (i = renames; i; i--) if (new[i] != "") print "undo\t" new[i] "\t" old[i]
        }' calls |
        while IFS=$'\t' read -r action path former; do
            [[ -e $path ]] || continue
            case $action in
            empty) : >"$path" ;;
            remove) rm "$path" ;;
            undo) if [[ -n $1 ]] || ((RANDOM % 2)); then mv -T "$path" "$former"; fi ;;
            esac
        done
}

trial_power_loss() {
    backend=$1
    RANDOM=$(cksum <<<"$*" | cut -c1-4)
    SABOTAGE_LOG=$PWD/calls sabotage "$2" small_job 1
    local finished=
    grep -q fault calls || finished=yes
    drop_unsynced "$finished"
    [[ -z $finished || -e out ]] && judge || echo NOT-DURABLE
}
