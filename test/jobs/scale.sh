# What many ranks need: balance, few messages, spares, and deaths that cost their share.
# shellcheck shell=bash disable=SC2154

test_the_bytes_do_not_depend_on_how_tasks_are_cut() {
    words 3
    mkdir in && split -C 4k -a 3 words in/
    for whole_files in 0 1; do
        launch 1 scenario places "first-$whole_files" "$whole_files"
        FTMR_MEMORY=16M launch 13 scenario places "out-$whole_files" "$whole_files"
        same "first-$whole_files" "out-$whole_files"
    done
}

test_a_spare_waits_until_a_rank_dies_on_ulfm() {
    launch 1 scenario iterate first 10
    export FTMR_SPARES=1 FTMR_REPORT=report
    launch 4 scenario iterate calm 10
    jq -e '.ranks[3].tasks == 0' report
    FTMR_INJECT=kill:1:stage:3 survives launch 4 scenario iterate out 10
    same first out
    jq -e '.ranks[3].tasks > 10' report
    rm -r out
    FTMR_SPARES=4 refused 'FTMR_SPARES=4 leaves too few' launch 4 scenario iterate out 10
}

test_a_long_task_is_suspended_for_a_recovery_on_ulfm() {
    launch 1 scenario suspended first 0
    TWIST=1 FTMR_REPORT=report survives launch 3 scenario suspended out 20
    same first out
    jq -e '.total.records_resumed > 0' report
}

test_a_death_reruns_only_its_own_tasks() {
    needs "$BUILD/ulfm-wc"
    "$BUILD/gen" records 200000 0 1 >in
    launch 1 sort -o first in
    FTMR_REPORT=report FTMR_INJECT=kill:5:stage:3 survives launch 16 sort -o out in
    same first out
    jq -e '.total.tasks_redone * 8 <= .stages[1].tasks' report
}

test_the_journal_is_appended_to() {
    FTMR_CHECKPOINT_INTERVAL=2000rec FTMR_INJECT=stop:0:stage:50 exits 75 launch 1 scenario iterate out 100
    (($(grep -ao iterate .ftmr/*/attempt-*/journal | wc -l) > 1)) # Each frame has the command.
}

test_a_small_shuffle_goes_through_the_grid() {
    read -r messages peers < <(timeout 100 "$BUILD/sim/scale" shuffle ulfm-wc 64)
    ((messages <= 64 && peers <= 16))
}
