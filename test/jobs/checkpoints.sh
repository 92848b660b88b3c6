# Checkpoints: resuming from them, and distrusting them.
# shellcheck shell=bash disable=SC2154

# Leaves a checkpoint of ./out from the middle of a loop, and the finished result in ./first.
interrupted_loop() {
    backend=${1:-abort-restart}
    [[ -d first ]] || launch 1 scenario iterate first 300
    FTMR_INJECT=stop:1:stage:200 exits 75 launch 4 scenario iterate out 300
    said 'stopped by SIGUSR1; run the same command again'
    [[ ! -e out ]]
}

resumes() {
    FTMR_REPORT=report launch "$1" scenario iterate out 300
    same first out
    rm -r out
    [[ ! -e .ftmr ]]
}

test_resuming_on_other_rank_counts() {
    for ranks in 3 1 7; do
        interrupted_loop "$MAIN_BACKEND"
        resumes "$ranks"
        said 'resuming from a checkpoint: 199 stages'
        jq -e "$STAGES_RUN < 105" report
    done
}

test_resuming_after_kills_in_each_scope() {
    backend=abort-restart
    launch 1 scenario iterate first 2000
    export FTMR_CHECKPOINT_INTERVAL=20000rec
    for case in rank:4 domain:2 job:1; do
        export FTMR_CHECKPOINT_SCOPE=${case%:*}
        NO_THREADS=1 RANK_PREFIX=$(racks_of_two) FTMR_INJECT=kill:0:checkpoint:16 dies launch 4 scenario iterate out 2000
        [[ $(find .ftmr -name 'data-*' | awk -F/ '{ split($NF, name, "-"); print name[3] }' | sort -u | wc -l) == "${case#*:}" ]]
        (($(find .ftmr -name 'data-*' | wc -l) <= 5 * ${case#*:}))
        FTMR_INJECT=kill:1:recover dies launch 3 scenario iterate out 2000
        FTMR_CHECKPOINT_INTERVAL=off FTMR_REPORT=report launch 2 scenario iterate out 2000
        same first out
        jq -e ".partitions_restored_from_checkpoints >= 16 and $STAGES_RUN < 1900" report
        rm -r out
    done
}

test_a_long_task_resumes_in_its_middle() {
    backend=abort-restart
    seq 5000 >lines
    export FTMR_SPLIT_SIZE=1M
    launch 1 scenario long-task first 0
    TWIST=3000 exits 75 launch 2 scenario long-task out "$(kill -l USR1)"
    FTMR_REPORT=report launch 3 scenario long-task out "$(kill -l USR1)"
    same first out
    jq -e '.total.records_resumed >= 3000' report
    rm -r out
    NO_THREADS=1 FTMR_CHECKPOINT_INTERVAL=500rec TWIST=3000 dies launch 2 scenario long-task out 9
    FTMR_REPORT=report launch 1 scenario long-task out 9
    same first out
    jq -e '.total.records_resumed >= 2000' report
}

test_damage_is_found_and_recomputed() {
    for damage in flip cut remove journal; do
        interrupted_loop
        file=$(find .ftmr -name 'data-*' | sort | head -n 1)
        case $damage in
        flip) flip_byte "$file" 200 ;;
        cut) truncate -s 300 "$file" ;;
        remove) rm "$file" ;;
        journal) flip_byte .ftmr/*/attempt-*/journal 500 ;;
        esac
        resumes 3
        [[ $damage == remove ]] || said 'is damaged'
    done
}

test_a_checkpoint_of_something_else_is_refused() {
    interrupted_loop
    [[ -z $(find .ftmr -perm /077) ]]
    "$BUILD/ftmr-run" --status | grep '199 stages done'
    FTMR_PARTITIONS=5 refused 'FTMR_PARTITIONS has changed.*FTMR_RESUME=discard' launch 2 scenario iterate out 300
    SABOTAGE_ONLY=journal refused 'cannot read the checkpoint' sabotage 0:read:1:EIO launch 2 scenario iterate out 300
    cat "$BUILD/abort-restart/scenario" - <<<rebuilt >scenario
    chmod +x scenario
    refused 'program has changed.*FTMR_RESUME=force' launch 2 ./scenario iterate out 300
    FTMR_RESUME=force launch 2 ./scenario iterate out 300
    said resuming
    same first out
}

test_a_checkpoint_that_does_not_match_is_kept() {
    interrupted_loop
    TWIST=1 launch 1 scenario iterate twisted 300
    TWIST=1 launch 2 scenario iterate out 300
    said 'now calls step, where it called step with other parameters.* kept in'
    same twisted out
    rm -r out
    "$BUILD/ftmr-run" --status | grep '199 stages done'
    FTMR_CHECKPOINT_DIR=$(echo .ftmr/kept-*) FTMR_REPORT=report launch 3 scenario iterate out 300
    same first out
    jq -e "$STAGES_RUN < 105 and .total.tasks_rechecked < 32" report
}

test_a_changed_input_is_refused() {
    words
    FTMR_INJECT=stop:0:stage:2 exits 75 launch 2 wordcount -o out words
    echo more >>words
    FTMR_RESUME=force refused 'input .*/words has changed' launch 2 wordcount -o out words
    FTMR_RESUME=discard launch 2 wordcount -o out words
    cmp <(result out | sort) <(count_words words)
}

test_a_second_copy_is_refused_and_a_signal_stops_the_first() {
    mkdir saves
    echo mine >saves/notes
    export FTMR_CHECKPOINT_DIR=saves FTMR_CHECKPOINT_INTERVAL=0.05s
    timeout 60 "$BUILD/ftmr-run" -n 2 "$BUILD/$backend/scenario" uneven out 200 2>log &
    eventually has_journal
    refused 'already running' launch 2 scenario uneven out 200
    "$BUILD/ftmr-run" --status saves | grep ': running'
    kill -TERM "$(ranks_below $! ftmr-run)"
    exits 75 wait $!
    FTMR_RESUME=discard FTMR_TIME_LIMIT=1s exits 75 launch 2 scenario uneven out 200
    said 'stopped by FTMR_TIME_LIMIT'
    [[ -f saves/notes ]]
}

test_a_failing_checkpoint_disk_keeps_the_last_good_state() {
    export SABOTAGE_ONLY=partial-
    for call in write sync close; do
        interrupted_loop
        FTMR_CHECKPOINT_INTERVAL=5000rec FTMR_INJECT=stop:1:stage:60 refused 'cannot write a checkpoint.*No space' \
            sabotage "0:$call:1+:ENOSPC,1:$call:1+:ENOSPC" launch 2 scenario iterate out 300
        resumes 2
        jq -e "$STAGES_RUN < 105" report
    done
}

test_checkpoints_pass_through_a_local_disk_if_there_is_one() {
    local disk
    disk=$(mktemp -d /dev/shm/ftmr-test-XXXXXX)
    FTMR_LOCAL_DIR=$disk SABOTAGE_LOG=$PWD/calls sabotage '' interrupted_loop
    rmdir "$disk"
    grep -q "write.$disk/ftmr-checkpoint" calls
    resumes 2
    jq -e "$STAGES_RUN < 105" report
}

test_a_rank_dies_with_the_holder_of_its_copy() {
    needs "$BUILD/ulfm-wc"
    launch 1 scenario iterate first 300
    NO_THREADS=1 FTMR_CHECKPOINT_INTERVAL=5000rec FTMR_REPORT=report FTMR_INJECT=kill:1:stage:250,kill:2:stage:250 \
        survives launch 3 scenario iterate out 300
    same first out
    jq -e '.partitions_restored_from_checkpoints > 0 and .total.tasks_redone < 50 * 16' report
}

# With FTMR_PARTITIONS=2: `scenario iterate out 6`, stopped in its fourth stage, and its output when
# it is not; and `scenario store first 1000`.
test_what_format_1_stored_still_opens() {
    tar -xf "$ROOT/test/fixtures/format-1.tar.gz"
    export FTMR_PARTITIONS=2
    FTMR_RESUME=force FTMR_REPORT=report launch 3 scenario iterate out 6
    jq -e '.partitions_restored_from_checkpoints >= 2 and .total.tasks < 1000' report
    same out wanted
    launch 2 scenario load loaded 0
    launch 1 scenario iterate seeds 0
    same loaded seeds
}
