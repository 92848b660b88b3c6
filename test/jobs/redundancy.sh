# Replicas and votes.
# shellcheck shell=bash disable=SC2154

test_a_faulty_rank_is_outvoted_on() {
    words
    launch 1 wordcount -o first words
    for point in read map shuffle reduce output; do
        FTMR_REPLICAS=3 FTMR_INJECT=flip:1:$point:0 launch 3 wordcount --overwrite -o out words
        said 'rank 1 on [^ ]+ (was outvoted|wrote a bad file|was damaged)'
        same first out
    done
}

test_three_of_five_with_two_faulty_ranks() {
    graph
    launch 1 pagerank -o first --iterations 4 graph
    FTMR_REPLICAS=5 FTMR_INJECT=flip:0:read:0,flip:0:reduce:0,flip:3:reduce:0 launch 5 pagerank -o out --iterations 4 graph
    said 'rank 0 on .* gets no more work'
    said 'rank 3 on .* was outvoted in task'
    same first out
}

test_data_that_changes_after_its_vote() {
    graph
    launch 1 pagerank -o first --iterations 4 graph
    FTMR_REPLICAS=3 FTMR_INJECT=flip:1:stage:0 launch 3 pagerank -o out --iterations 4 graph
    said 'rank 1 on .* was outvoted'
    same first out
}

test_no_quorum_no_output() {
    words
    export FTMR_REPLICAS=2
    FTMR_INJECT=flip:1:map:0 refused 'no quorum in task .*words.* ranks 0, 1 .*not deterministic' launch 2 wordcount -o out words
    refused 'no quorum in task .* of stumble_on' launch 3 scenario fail out 3
    refused 'number 77 is unwelcome' launch 3 scenario fail out 0
    refused 'FTMR_REPLICAS=2 needs as many ranks' launch 1 wordcount -o out words
    FTMR_QUORUM=3 refused 'FTMR_QUORUM=3 is not valid' launch 3 wordcount -o out words
}

test_too_few_ranks_for_a_quorum_stop_the_job() {
    needs "$BUILD/ulfm-wc"
    launch 1 scenario iterate first 30
    export FTMR_REPLICAS=2
    FTMR_INJECT=kill:1:stage:20 exits 75 launch 2 scenario iterate out 30
    said 'only 1 ranks are left'
    launch 3 scenario iterate out 30
    same first out
}

test_losing_a_domain_recomputes_nothing_on_ulfm() {
    launch 1 scenario iterate first 30
    RANK_PREFIX=$(racks_of_two) FTMR_REPLICAS=2 FTMR_QUORUM=1 FTMR_REPORT=report FTMR_INJECT=kill:0:stage:20,kill:1:stage:20 \
        survives launch 4 scenario iterate out 30
    same first out
    said ' 0 tasks to redo'
    jq -e '.deaths == 2' report
}

test_random_programs_with_replicas_and_a_death() {
    launch 1 model 5 20000 8 first
    for quorum in 1 2; do
        FTMR_REPLICAS=3 FTMR_QUORUM=$quorum FTMR_INJECT=kill:2:stage:9 survives launch 4 model 5 20000 8 out
        same first out
        rm -rf out.*
    done
}

vote() { timeout 100 "$BUILD/ftmr-vote" --overwrite -o out "$@" "$BUILD/abort-restart/wordcount" -o '{out}' words 2>errors; }

test_whole_jobs_vote() {
    words
    launch 1 wordcount -o first words
    local corrupt='FTMR_INJECT=flip:0:output:0 -n 1' killed='FTMR_INJECT=kill:0:map -n 1 --attempts 1' frozen='FTMR_INJECT=freeze:0:map -n 1'
    for third in "$corrupt" "$killed"; do
        vote --job '-n 2' --job "$third" --job '-n 1'
        same first out
    done
    vote -k 1 --job "$frozen" --job '-n 1'
    said 'published the output of job 2'
    same first out
    rm -r out
    [[ -z $(compgen -G '.*out.*') ]]
    exits 1 vote --job '-n 1' --job "$corrupt"
    said 'no 2 of the 2 jobs'
    [[ ! -e out ]]
}
