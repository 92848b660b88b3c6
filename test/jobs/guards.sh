# Whatever is wrong gives one message that names it, and no output.
# shellcheck shell=bash disable=SC2154,SC2034

test_bad_inputs() {
    echo some words >in
    mkfifo pipe
    mkdir -p folder loop
    ln -s . loop/again
    iconv -t UTF-16 in >wide
    seq 100000 | gzip >whole.gz
    head -c 20000 whole.gz >cut.gz
    refused 'missing: No such file' launch 3 wordcount -o out in missing
    refused 'pipe is a pipe' launch 2 wordcount -o out pipe
    refused 'a link to a directory above it' launch 2 wordcount -o out loop
    refused 'wide is UTF-16' launch 2 wordcount -o out in wide
    refused 'cut.gz: damaged gzip' launch 2 wordcount -o out cut.gz
    refused 'is inside input' launch 2 wordcount -o folder/out folder
    FTMR_CHECKPOINT_DIR=folder/saves refused 'FTMR_CHECKPOINT_DIR is inside input' launch 2 wordcount -o out folder
    refused 'in:1 \(byte 0\)' launch 2 kmers -k 3 -o out in
    SABOTAGE_ONLY=$PWD/in refused 'cannot read .*/in: Input/output error' sabotage 0:read:1:EIO launch 1 wordcount -o out in
    SABOTAGE_ONLY=$PWD/in refused 'cannot read input .*/in: ' sabotage 0:open:1:EIO launch 1 wordcount -o out in
    FTMR_REPORT=report FTMR_MEMORY=lots refused 'FTMR_MEMORY=lots is not valid' launch 3 wordcount -o out in
    [[ ! -e .ftmr ]]
}

test_inputs_that_are_not_all_there() {
    echo one two | gzip >in.gz
    { cat in.gz && echo three; } >longer.gz
    refused 'longer.gz: damaged gzip data after byte 8: what follows is not gzip' launch 2 wordcount -o out longer.gz
    { cat in.gz && head -c 600 /dev/zero && cat in.gz /dev/null && head -c 200000 /dev/zero; } >padded.gz
    launch 2 wordcount -o counts padded.gz
    [[ $(result counts | sort | xargs) == 'one 2 two 2' ]]
    # BGZF: a gzip member with a field that gives its size, and at the end an empty one.
    local header='\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0'
    { printf '%b' "$header\\x23\\0" && tail -c +11 in.gz; } >cut.gz
    { cat cut.gz && printf '%b' "$header\\x1b\\0\\x03\\0\\0\\0\\0\\0\\0\\0\\0\\0"; } >whole.gz
    refused 'cut.gz: .*no end-of-file block' launch 2 wordcount -o out cut.gz
    launch 2 wordcount -o blocked whole.gz
    mkdir skipped && echo words >skipped/_only
    refused 'skipped has only names that start with' launch 2 wordcount -o out skipped
    : >"$(find counts -name 'part-*' -size +0 | head -n 1)"
    refused 'counts is an ftmr output with parts missing' launch 2 wordcount -o out counts
    gzip blocked/part-*
    launch 2 wordcount -o recounted blocked
    rm blocked/part-00000.gz
    refused 'blocked is an ftmr output with parts missing' launch 2 wordcount -o out blocked
    printf '4 4\n2 4\n1 3\n2 4\n1 3\n' >ring.graph
    refused 'ring.graph:1 .*METIS' launch 2 components -o out ring.graph
    launch 2 components --columns 1,2 -o labels ring.graph
}

test_an_error_deep_in_a_gzip_file_has_its_line() {
    { seq -f '%.0f 1' 1000000 && echo 1 x && seq -f '%.0f 1' 1000000; } | gzip -1 >graph.gz
    refused 'graph.gz:1000001 .*"1 x"' launch 2 bfs --source 1 -o out graph.gz
}

test_limits_under_a_memory_cap() {
    truncate -s 100G endless
    echo some words >in
    export RANK_PREFIX='prlimit --as=4000000000'
    FTMR_SPLIT_SIZE=1T refused 'endless:1 .* longer than the limit of 1 GiB' launch 1 wordcount -o out endless
    RANK_PREFIX='prlimit --as=1000000000'
    refused 'out of memory|limit of 1 GiB' launch 2 wordcount -o out endless
    FTMR_PARTITIONS=65537 refused 'FTMR_PARTITIONS=65537 is not valid.* 65536' launch 2 wordcount -o out in
    FTMR_SPLIT_SIZE=1K refused 'tasks; the limit is 4194304' launch 2 wordcount -o out endless
}

test_usage() {
    exits 2 launch 3 wordcount in
    [[ $(grep -c '^usage' errors) == 1 ]]
    exits 2 launch 2 pagerank -o out --damping 2 in
    exits 2 launch 2 bfs -o out in
    exits 2 launch 1 kmers -o out -k 32 in
    launch 2 sort --help | grep -c '^usage: sort' | grep -x 1
}

test_an_existing_output() {
    echo some words >in
    launch 2 wordcount -o first in
    FTMR_INJECT=kill:0:stage launch 1 wordcount -o first in
    said 'already complete'
    echo other words >in
    refused 'first already exists.*--overwrite' launch 2 wordcount -o first in
    launch 2 wordcount --overwrite -o first in
    result first | grep other
    echo mine >first/notes
    mkdir empty
    refused 'not an ftmr output' launch 2 wordcount --overwrite -o first in
    refused 'not an ftmr output' launch 2 wordcount --overwrite -o empty in
    refused 'not an ftmr output' launch 2 wordcount --overwrite -o first/notes in
    rm first/notes first/part-00000
    refused 'parts missing' launch 2 wordcount -o first in
    ln -s in latest
    launch 2 wordcount -o linked latest
    echo newer >newer
    ln -sf newer latest
    refused 'linked already exists' launch 2 wordcount -o linked latest
    launch 2 wordcount -o new/deep/ in
    [[ -f new/deep/_SUCCESS ]]
}

test_a_full_disk_on() {
    words
    export SABOTAGE_ONLY=.out.ftmr
    for fault in 1:write:3+ 1:sync:2 1:close:1 0:rename:1 0:mkdir:1; do
        refused 'output .*out: No space left' sabotage "$fault:ENOSPC" launch 3 wordcount -o out words
    done
    FTMR_PARTITIONS=1 refused 'output .*out: No space left' sabotage 0:rename:2:ENOSPC launch 1 wordcount -o out words
}

test_a_full_spill_disk() {
    words 30
    SABOTAGE_ONLY=ftmr-spill FTMR_MEMORY=16M refused 'cannot spill.*No space' sabotage 1:write:5+:ENOSPC launch 2 sort -o out words
}

test_a_failed_allocation_on() {
    words
    for nth in 40 150 300; do
        refused 'out of memory' sabotage "1:allocate:$nth:ENOMEM" launch 3 wordcount -o out words
    done
}

test_callbacks_and_drivers_that_go_wrong_on() {
    refused 'number 77 is unwelcome, in task 77 of stumble_on' launch 3 scenario fail out 0
    refused 'did not make the same ftmr call: rank 0 called step, and rank 1 called step with other parameters' launch 3 scenario diverge out 0
    refused 'did not make the same ftmr call: rank 0 called step, and rank 1 called ftmr_close' launch 3 scenario diverge out 1
    refused 'has been dropped' launch 2 scenario diverge out 2
    refused 'one rank is enough' launch 3 scenario diverge out 4
    [[ $backend == ulfm-nwc ]] || export FTMR_CHECKPOINT_SCOPE=job FTMR_CHECKPOINT_INTERVAL=1rec
    NO_THREADS=1 refused 'did not make the same ftmr call' launch 2 scenario diverge out 3
}

test_a_recomputed_task_must_match_on_ulfm() {
    FTMR_INJECT=kill:1:stage:2,kill:2:stage:2 refused 'of stumble_on .* gave another result' launch 3 scenario fail out 3
}

test_a_record_that_crashes_costs_two_ranks_on_ulfm() {
    refused 'second rank crashed \(SIGSEGV\) in task 77 of stumble_on \(numbers 77 to 77\)' launch 5 scenario fail out 2
    [[ $(grep -c '^ftmr: rank . crashed' errors) == 2 ]]
    refused 'second rank crashed' launch 4 scenario fail out 5
    refused 'second rank called exit' launch 4 scenario fail out 1
    refused '8 ranks have been killed in task 77' launch 16 scenario fail out 4
}

test_a_record_that_crashes_costs_two_attempts() {
    refused 'second rank crashed .* task 77' supervise -n 3 "$BUILD/abort-restart/scenario" fail out 2
    (($(grep -c '^ftmr-run: attempt . ended' errors) <= 2))
}

test_ulfm_must_be_switched_on_ulfm() {
    WITHOUT_FT=1 refused 'add --with-ft ulfm' launch 3 wordcount -o out /dev/null
}

test_a_backend_without_checkpoints_refuses_their_settings() {
    needs "$BUILD/ulfm-nwc"
    backend=ulfm-nwc
    FTMR_TIME_LIMIT=1h refused 'FTMR_TIME_LIMIT is set, but' launch 2 wordcount -o out in
}

test_ranks_must_share_their_directories() {
    words 1
    SABOTAGE_ONLY=.out.ftmr refused 'rank 1 .* cannot see' sabotage 1:open:1:EIO launch 2 wordcount -o out words
}

test_a_saved_dataset_is_checked() {
    launch 3 scenario store first 1000
    launch 2 scenario load second 0
    launch 5 scenario iterate wanted 0
    same second wanted
    refused 'whose fields are not those of' launch 2 scenario load out 1
    flip_byte first/part-00000 150
    refused 'part-00000, byte .* damaged' launch 2 scenario load out 0
    rm first/part-00000
    refused 'parts of it are missing' launch 2 scenario load out 0
}
