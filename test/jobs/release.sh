# The last release's programs, checkpoints and saved datasets, from test/fixtures/release-0.1.tar.gz.
# shellcheck shell=bash disable=SC2154

# A checkpoint holds its inputs' absolute paths, so these are always unpacked in one place.
RELEASE_PLACE=/tmp/ftmr-release-0.1

# What each was stopped at, how many tasks the release itself runs when it resumes, and its command.
RELEASE_CASES='stop:0:map:9 4 wordcount -o out ../words
stop:0:checkpoint:1 37 readme ../words out
stop:0:stage:3 4 sort -o out ../words
stop:0:stage:17 10 pagerank -o out --iterations 8 ../graph
stop:0:stage:7 30 bfs -o out --source 0 ../graph
stop:0:stage:5 6 index ../documents out
stop:0:stage:27 50 model 24 300 8 out'

# Run from a checkout of the release, in which `make` has been run: makes the fixture there.
make_release_fixture() {
    local old=$PWD fault command
    export FTMR_PARTITIONS=4 FTMR_SPLIT_SIZE=1K
    mkdir -p "$RELEASE_PLACE/programs" && cd "$RELEASE_PLACE" || return
    cp "$old"/samples/* "$old"/test/programs/{model.c,reference.h} programs
    awk '/^```/ { inside = $0 == "```c"; next } inside' "$old/README.md" >programs/readme.c
    awk '/^```/ { inside = $0 == "```c"; next } inside' "$old"/docs/{tutorial,readers}.md >programs/index.c
    head -c 32000 <("$BUILD/gen" zipf 1 300 1) >words
    "$BUILD/gen" rmat 8 4 1 >graph
    awk 'BEGIN { for (d = 0; d < 400; d++) print d, "a" d, "b" int(d / 2), "c" d % 400, "d" d }' >documents
    while read -r fault _ command; do
        read -ra command <<<"$command"
        "$MPICC" -O2 -pthread -D_GNU_SOURCE -I"$old" -DFTMR_BACKEND_ULFM_WC "programs/${command[0]}.c" -o "$old/${command[0]}" -lm -lcmocka
        mkdir "${command[0]}" && cd "${command[0]}" || return
        launch 2 "$old/${command[0]}" "${command[@]:1}" </dev/null && mv out wanted && rm -rf out.*
        local -x FTMR_CHECKPOINT_INTERVAL=
        [[ $fault != *checkpoint* ]] || FTMR_CHECKPOINT_INTERVAL=3rec
        FTMR_INJECT=$fault exits 75 launch 2 "$old/${command[0]}" "${command[@]:1}" </dev/null
        rm errors && cd ..
    done <<<"$RELEASE_CASES"
    tar --format=posix --owner=0 --group=0 -czf "$old/release-0.1.tar.gz" -- * && rm -r "$RELEASE_PLACE"
}

test_the_last_release_resumes() {
    local most command
    export FTMR_PARTITIONS=4 FTMR_SPLIT_SIZE=1K FTMR_RESUME=force FTMR_REPORT=report
    exec {lock}</tmp && flock "$lock"
    trap 'rm -rf "$RELEASE_PLACE"' EXIT
    rm -rf "$RELEASE_PLACE" && mkdir "$RELEASE_PLACE"
    tar -xf "$ROOT/test/fixtures/release-0.1.tar.gz" -C "$RELEASE_PLACE"
    while read -r _ most command; do
        read -ra command <<<"$command"
        cd "$RELEASE_PLACE/${command[0]}" || return
        launch 3 "$BUILD/released/${command[0]}" "${command[@]:1}" </dev/null
        same wanted out
        [[ ! -e .ftmr ]]
        # A task that an idle rank takes over may be run by its first rank too.
        jq -e ".total.tasks - .total.tasks_taken_over <= $most and .partitions_restored_from_checkpoints + .total.records_resumed > 0" report
    done <<<"$RELEASE_CASES"
}

test_the_last_releases_programs_run() {
    echo one two one >in
    launch 2 "$BUILD/released/readme" in out
    [[ $(result out | sort | xargs) == 'one 2 two 1' ]]
    timeout 120 "$BUILD/released/wordcount_test"
    launch 1 kmeans --particles 500 >clusters
    launch 2 "$BUILD/released/kmeans" --particles 500 | cmp - clusters
}
