# No run gives another run's answer, though its callbacks read side files and the host's memory.
# shellcheck shell=bash disable=SC2154,SC2034

# wanted_for FACTORS [NAME]: leaves those factors, and in ./wanted what a first run makes of them.
wanted_for() {
    rm -rf fresh wanted
    echo "$1" >factors
    mkdir fresh
    (cd fresh && ln -s ../factors ../lines . && launch 2 host "${2:-pipeline}")
    mv fresh/out wanted
}

test_a_finished_job_computes_again_on() {
    wanted_for '2 1 1'
    launch 2 host pipeline
    launch 3 host pipeline
    said 'out has these very bytes already'
    FTMR_REPLICAS=3 launch 3 host pipeline
    flip_byte out/part-00000 5
    exits 1 launch 2 host pipeline
    said 'out already exists, with other bytes'
    flip_byte out/part-00000 5
    echo 3 1 1 >factors
    exits 1 launch 2 host pipeline
    said 'out already exists, with other bytes.*--overwrite'
    same wanted out
}

test_a_restart_notices_a_changed_side_file() {
    for factors in '2 1 1' '1 2 1' '1 1 2'; do
        rm -rf .ftmr out early
        echo 1 1 1 >factors
        EARLY=1 FTMR_INJECT=stop:0:stage:7 exits 75 launch 3 host pipeline
        wanted_for "$factors"
        FTMR_OVERWRITE=1 EARLY=1 launch 2 host pipeline
        said '(first_step|second_step|save) now gives another result.* kept in'
        same wanted out
        compgen -G '.ftmr/kept-*/*/attempt-*/data-*'
    done
}

test_a_restart_skips_what_it_has_written() {
    wanted_for '1 1 1'
    EARLY=1 FTMR_INJECT=stop:0:stage:7 exits 75 launch 3 host pipeline
    EARLY=1 FTMR_REPORT=report launch 2 host pipeline
    said 'early is already complete'
    same wanted out
    jq -e "$STAGES_RUN <= 2 and .total.tasks_rechecked <= 16" report
}

# The last factor matters to one record, which no recheck need meet.
test_declared_dependencies() {
    export DECLARE
    for DECLARE in 1 2; do
        rm -rf .ftmr out
        echo 1 1 1 1 >factors
        FTMR_INJECT=stop:0:stage:7 exits 75 launch 2 host pipeline
        wanted_for '1 1 1 2'
        launch 2 host pipeline
        said 'now calls ftmr_depend_on_.* with other parameters or data'
        same wanted out
        ASK=1 launch 2 host pipeline
        said 'out is already complete'
        echo 1 1 1 3 >factors
        ASK=1 exits 1 launch 2 host pipeline
        said 'out already exists'
    done
}

test_a_long_task_is_rechecked_at_its_mark() {
    seq 3000 >lines
    wanted_for 2 long-task
    STOP_AT=2700 exits 75 launch 1 host long-task
    (($(launch 1 host long-task) < 1500))
    same wanted out
    rm -r out
    echo 1 >factors
    STOP_AT=1300 exits 75 launch 1 host long-task
    echo 2 >factors
    launch 1 host long-task
    said 'crawl_lines now gives another result'
    same wanted out
    compgen -G '.ftmr/kept-*/*/attempt-*/task-*'
}

test_an_input_that_changes_but_keeps_its_size_and_time() {
    words 1
    touch -r words time
    FTMR_INJECT=stop:0:stage:2 exits 75 launch 2 wordcount -o out words
    flip_byte words 500000 && touch -r time words
    launch 2 wordcount -o out words
    cmp <(result out | sort) <(count_words words)
    flip_byte words 500000 && touch -r time words
    exits 1 launch 2 wordcount -o out words
    said 'out already exists, with other bytes'
}

test_a_host_with_a_restart_file_of_its_own() {
    export STATE
    for STATE in 0 1 2 3 4; do
        for steps in 0:8:8 3:8:5 0:2:2; do
            IFS=: read -r from until count <<<"$steps"
            [[ $STATE == 0 || $from == 3 ]] || continue
            rm -rf .ftmr
            UNTIL=8 FTMR_INJECT=stop:0:stage:11 exits 75 launch 2 host simulation
            FROM=$from UNTIL=$until FTMR_REPORT=report launch $((STATE == 2 ? 2 : 3)) host simulation >answers
            [[ $(uniq -c answers | xargs) == "$count right" ]]
            [[ $steps == 0:8:8 ]] || compgen -G '.ftmr/kept-*/*/attempt-*/journal'
            [[ $from == 3 ]] || jq -e '.total.tasks <= 3 * 1000' report
        done
    done
}

test_a_rebuilt_library_is_part_of_the_program() {
    export PLUGIN=$PWD/libphysics.so
    echo 'int gravity = 9;' | gcc -shared -fPIC -xc - -o libphysics.so
    FTMR_INJECT=stop:0:stage:4 exits 75 launch 2 host pipeline
    echo 'int gravity = 10;' | gcc -shared -fPIC -xc - -o libphysics.so
    refused 'program has changed, in its library .*libphysics.so' launch 2 host pipeline
    echo 'int gravity = 9;' | gcc -shared -fPIC -xc - -o libphysics.so
    launch 2 host pipeline
    said resuming
}

test_idle_arrays_outlive_deaths_far_apart() {
    needs "$BUILD/ulfm-wc"
    for deaths in 4:stage:3,kill:0:stage:15 1:stage:2,kill:2:stage:9,kill:0:stage:15,kill:4:stage:20; do
        [[ $(FTMR_INJECT=kill:$deaths launch 5 host idle-arrays) == 12497500 ]]
    done
}

test_a_signal_during_the_close_takes_its_course() {
    backend=abort-restart
    exits 143 launch 1 host late-signal
}
