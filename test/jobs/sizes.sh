# Jobs that grow, shrink or are skewed cost what their data needs. Each case checks its own answer.
# shellcheck shell=bash disable=SC2154

# peak MEGABYTES CASE ARGUMENT: no rank takes more.
peak() {
    needs /usr/bin/time
    RANK_PREFIX="/usr/bin/time -a -o peaks-$2 -f %M" launch 2 sizes "${@:2}"
    (($(sort -n "peaks-$2" | tail -n 1) <= $1 * 1024))
}

test_a_loop_is_cut_by_its_own_size() {
    truncate -s 2G large
    FTMR_REPORT=report launch 2 sizes shrink large
    jq -e '[.stages[1:][].tasks] | max <= 16' report
    [[ $(ls out) == $'_SUCCESS\npart-00000' ]]
}

test_a_work_list_is_shared() {
    seq 16 >list
    FTMR_REPORT=report launch 4 sizes list list
    jq -e '[.ranks[].seconds.map] | min > 0.1' report
}

test_a_job_that_grows() { launch 2 sizes grow 3000000; }

test_old_parameters_spill() {
    export FTMR_MEMORY=16M
    peak 64 model 20
    FTMR_INJECT=kill:1:stage:15 launch 3 sizes model 20
}

test_large_lists_come_in_slices() {
    export FTMR_MEMORY=16M
    peak $((64 + 5)) top 3000000
    peak $((64 + 31)) gather 2000000
    FTMR_INJECT=kill:1:stage:6,kill:0:stage:8 launch 3 sizes top 2000000
    FTMR_INJECT=kill:1:stage:4 launch 3 sizes gather 500000
}

test_many_live_datasets_outlive_a_death() { FTMR_INJECT=kill:1:stage:150 launch 3 sizes live 200; }

test_a_hot_key_with_more_ordered_values_than_the_budget() { FTMR_MEMORY=16M launch 2 sizes values 3000000; }

test_a_hot_key_is_shared() {
    FTMR_REPORT=report launch 4 sizes join 1000
    jq -e '[.ranks[].seconds.map] | min > 0.05' report
    launch 4 sizes sum 8000000
}

test_lines_are_numbered_alike_on_any_ranks() {
    mkdir in
    seq 9000 >in/a && seq 200000 >in/b && seq 30000 | gzip >in/c.gz
    FTMR_CHECK_DETERMINISM=1 launch 1 sizes lines in
    cmp <(result out | cut -d' ' -f1) <(seq 0 238999)
    mv out first
    launch 5 sizes lines in
    same first out
}
