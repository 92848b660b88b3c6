# Real kills, at every kind of moment.
# shellcheck shell=bash disable=SC2154

test_a_death_in_each_phase_on() {
    words 4
    launch 1 wordcount -o first words
    for victim in {0,2}:{map,shuffle,reduce,output} 0:commit:1 0:commit:2; do
        FTMR_INJECT=kill:$victim survives launch 3 wordcount -o out words
        same first out
    done
    [[ ! -e .ftmr && -z $(compgen -G '.out.*') ]]
}

test_deaths_at_awkward_moments_on_ulfm() {
    graph
    launch 1 pagerank -o first --iterations 5 graph
    for deaths in 0:agree:3 0:agree:4 0:agree:5 0:close 1:stage:6,kill:2:recover \
        0:stage:7,kill:1:stage:7,kill:2:stage:7 0:commit,kill:1:commit:2,kill:3:close; do
        FTMR_INJECT=kill:$deaths survives launch 4 pagerank -o out --iterations 5 graph
        same first out
    done
}

# one_by_one DEATHS STRIDE RANKS PAUSE: every STRIDE-th rank dies, PAUSE half rounds apart.
one_by_one() { for ((rank = 0; rank < $1; rank++)); do printf 'kill:%d:agree:%d,' $((rank * $2 % $3)) $((8 + rank * $4 / 2)); done | sed 's/,$//'; }

# continuous_deaths RANKS DEATHS STRIDE PAUSE
continuous_deaths() {
    words 4
    graph
    for job in 'wordcount words' "bfs --source $(first_vertex) graph" 'pagerank --iterations 12 graph'; do
        read -ra job <<<"$job"
        launch 1 "${job[@]}" --overwrite -o first
        for transport in sm tcp; do
            TRANSPORT=$transport FTMR_REPORT=report FTMR_INJECT=$(one_by_one "$2" "$3" "$1" "$4") survives launch "$1" "${job[@]}" -o out
            same first out
            jq -e ".deaths == $2" report
        done
    done
}

test_eight_ranks_die_down_to_one_on_ulfm() { continuous_deaths 8 7 3 3; }

test_seventy_ranks_with_ten_deaths() {
    needs "$BUILD/ulfm-wc"
    words
    export FTMR_PARTITIONS=100
    launch 1 wordcount -o first words
    FTMR_REPORT=report FTMR_INJECT=$(one_by_one 10 23 70 2) survives launch 70 wordcount -o out words
    same first out
    jq -e '.deaths == 10' report
}

test_copies_limit_the_loss_to_one_iteration() {
    needs "$BUILD/ulfm-wc"
    launch 1 scenario iterate first 40
    FTMR_REPORT=report FTMR_INJECT=kill:1:reduce:120 survives launch 4 scenario iterate out 40
    same first out
    jq -e '.total.tasks_redone <= 16 and .partitions_restored_from_memory >= 4' report
}

test_a_deep_lineage_is_recomputed() {
    needs "$BUILD/ulfm-nwc"
    backend=ulfm-nwc
    launch 1 scenario iterate first 1500
    FTMR_INJECT=kill:0:stage:1400 survives launch 2 scenario iterate out 1500
    same first out
}

test_the_last_survivor_spills_on_ulfm() {
    seq 1500000 >numbers
    launch 1 wordcount -o first numbers
    FTMR_MEMORY=16M FTMR_REPORT=report FTMR_INJECT=kill:0:stage:2,kill:1:stage:2,kill:2:stage:2 survives launch 4 wordcount -o out numbers
    same first out
    jq -e '.total.bytes_spilled > 0' report
}

test_idle_ranks_take_work_from_a_slow_one() {
    launch 1 scenario uneven first 0
    TWIST=40 FTMR_REPORT=report launch 4 scenario uneven out 2
    same first out
    jq -e '.ranks[1].tasks < 30 and .total.tasks_taken_over > 20' report
}

test_tasks_on_partitions_move_off_a_slow_rank() {
    launch 1 scenario slow-loop first 0
    TWIST=20 FTMR_TRACE=trace launch 4 scenario slow-loop out 8
    same first out
    jq -e '[.traceEvents[] | select(.name == "slow_copy")] | length > 8 * (map(select(.tid == 2)) | length)' trace
}

test_arrays_survive_where_copies_are_kept_on_ulfm() {
    launch 3 scenario arrays first 1000 | awk '{ sum += $1 } END { exit sum != 1000 }'
    if [[ $backend == ulfm-wc ]]; then
        FTMR_INJECT=kill:1:stage:2 survives launch 3 scenario arrays out 1000
        same first out
        rm -r out
    else
        FTMR_INJECT=kill:1:stage:2 refused "from the program's arrays was lost" launch 3 scenario arrays out 1000
    fi
    FTMR_INJECT=kill:1:stage:1 refused "from the program's arrays was lost" launch 3 scenario arrays out 1000
}

test_a_simulation_with_analysis() {
    launch 1 kmeans --particles 5000 >wanted
    [[ $(awk '{ sum += $3 } END { print NR, sum }' wanted) == '12 15000' ]]
    launch 3 kmeans --particles 5000 | cmp - wanted
    needs "$BUILD/ulfm-wc"
    FTMR_INJECT=kill:0:stage:3 launch 3 kmeans --particles 5000 | cmp - wanted
    said 'rank 0 died'
}

test_a_good_guest_on() {
    NO_THREADS=1 launch 4 scenario guest out
    same out-0-0 out-1-2
    same out-0-1 out-world-1
    [[ ! -e .ftmr ]]
}

test_report_and_trace() {
    words
    FTMR_REPORT=report FTMR_TRACE=trace launch 3 wordcount -o $'odd "\\\t\xff\xc3\xa9' words
    jq -e '.status == 0 and (.ranks | length) == 3 and .total.bytes_shuffled > 0 and .skew >= 1 and
        .stages[0].name == "count_words" and (.command[2] | endswith("\"\\\t\u00ff\u00e9"))' report
    jq -e --argjson parts "$(find odd* -name 'part-*' | wc -l)" '[.traceEvents[] | select(.ph == "X" and .name == "save")] | length == $parts' trace
}
