# ftmr-run, on each MPI that is installed.
# shellcheck shell=bash disable=SC2154,SC2153,SC2016

has_saved_since() { [[ -n $(find .ftmr -name journal -newer "$1" 2>/dev/null) ]]; }

# Five deaths and a frozen rank, each after a checkpoint, and nobody to help.
unattended() {
    local build=$BUILD/$1 launcher
    needs "$build/ftmr-run"
    graph 9
    launch 1 pagerank -o first --iterations 6000 graph
    FTMR_CHECKPOINT_INTERVAL=0.02s timeout 200 "$build/ftmr-run" -n 2 --timeout 2s \
        "$build/abort-restart/pagerank" -o out --iterations 6000 graph 2>errors &
    launcher=$!
    touch mark
    for attempt in 1 2 3 4 5 6; do
        eventually has_saved_since mark
        kill "-$([[ $attempt == 3 ]] && echo STOP || echo KILL)" "$(ranks_below "$launcher" pagerank | tail -n 1)"
        eventually grep -q "attempt $attempt ended" errors
        touch mark
    done
    wait "$launcher"
    said 'frozen|stopped responding'
    same first out
}

test_unattended_on_mpich() { unattended mpich; }
test_unattended_on_system_open_mpi() { unattended openmpi; }

test_the_system_mpis_give_the_same_bytes() {
    words
    launch 1 wordcount -o first words
    for mpi in openmpi mpich; do
        needs "$BUILD/$mpi/ftmr-run"
        for point in map shuffle reduce output; do
            FTMR_INJECT=kill:0:$point timeout 60 "$BUILD/$mpi/ftmr-run" -n 3 "$BUILD/$mpi/abort-restart/wordcount" --overwrite -o out words 2>errors
            said 'attempt 1 ended'
            same first out
        done
    done
}

test_a_long_record_is_no_hang() {
    supervise -n 2 --timeout 1s "$BUILD/$backend/scenario" long-record out 3
    [[ ! -s errors && -f out/_SUCCESS ]]
}

test_the_loss_of_every_rank_is_not_success_on_ulfm() {
    words
    launch 1 wordcount -o first words
    FTMR_INJECT=kill:0:map,kill:1:map supervise -n 2 "$BUILD/$backend/wordcount" -o out words
    said 'attempt 1 ended'
    same first out
}

test_the_launcher_gives_up_and_says_why() {
    refused 'missing: No such file' supervise -n 2 "$BUILD/$backend/wordcount" -o out missing
    exits 2 supervise -n 2 "$BUILD/$backend/wordcount" --nonsense
    exits 1 supervise -n 2 --attempts 2 "$BUILD/abort-restart/scenario" fail out 4
    said 'giving up: 2 attempts in a row ended without saving'
    exits 1 supervise -n 1 true
    said 'before the program opened an ftmr job'
    exits 2 supervise true
}

# The launch command stands in for srun: it runs the program as one rank, except on a lost host.
test_a_launch_command_and_a_lost_host() {
    words 1
    cat >'my srun' <<'END'
echo "$1 $2" >>launches
case $1 in *lost*) exit 1 ;; esac
shift 2
exec "$@"
END
    supervise -n 4 --hosts good,lost --launch 'sh "my srun" {hosts} {n}' "$BUILD/abort-restart/wordcount" -o '$(out); `x`' words
    said 'host lost does not answer'
    [[ $(tail -n 1 launches) == 'good 2' && -f '$(out); `x`/_SUCCESS' ]]
}
