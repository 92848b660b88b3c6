#!/usr/bin/env bash
# instrumented.sh BUILD asan|tsan|coverage: builds in a folder of its own, and runs the tests there.
set -euo pipefail
ROOT=$(realpath "$(dirname "$0")/../..")
BUILD=$(realpath "$1")
# shellcheck source=test/lib.sh
source "$ROOT/test/lib.sh"

# These tests run no instrumented program: they build their own, or use the system's other MPIs.
EXCEPT="$(grep -ho '^test_[a-z_]*' "$ROOT/test/jobs/vendoring.sh" | tr '\n' '|')unattended|system_mpis|many_ranks"
export EXCEPT

# build NAME FLAGS TARGET...
build() {
    made=$BUILD/$1
    make -s -C "$ROOT" -j"$(nproc)" BUILD="$made" MPICC="$MPICC" MPIRUN="$MPIRUN" CFLAGS="$2" "${@:3}" >/dev/null
}

# MPI leaks and races on its own, so only reports with ftmr's frames count.
sanitized_tests() {
    local reports=$made/reports ours passed=yes
    rm -rf "$reports" && mkdir "$reports"
    printf 'leak:%s\n' libmpi.so libopen-pal libpmix libevent libhwloc vasprintf >"$reports/mpi.leaks"
    # Some tests crash on purpose, fail allocations, or preload a library.
    export ASAN_OPTIONS=log_path=$reports/found:exitcode=0:handle_segv=0:allocator_may_return_null=1:verify_asan_link_order=0
    export LSAN_OPTIONS=suppressions=$reports/mpi.leaks:print_suppressions=0:exitcode=0 UBSAN_OPTIONS=log_path=$reports/found
    export TSAN_OPTIONS=log_path=$reports/found:exitcode=0:ignore_noninstrumented_modules=1:report_signal_unsafe=0
    "$ROOT/test/run.sh" "$made" "${ONLY:-$1}" || passed=
    ours=$(grep -lsE 'ftmr[/_]|runtime error' "$reports"/found* || true)
    [[ -z $ours ]] || head -n 30 "$(head -n 1 <<<"$ours")"
    echo "$(wc -w <<<"$ours") reports in ftmr's code; all are in $reports"
    [[ -z $ours && -n $passed ]]
}

asan() {
    build asan '-O1 -g1 -fno-omit-frame-pointer -fsanitize=address,undefined' suite-programs
    EXCEPT+='|memory_cap' sanitized_tests . # ASan itself needs terabytes of addresses.
}

# The tests in which the copier or the inflating thread has work.
tsan() {
    OMPI_CC=clang build tsan '-O1 -g -fsanitize=thread' "$BUILD/tsan/"{abort-restart/{scenario,wordcount},ftmr-run,gen}
    PMIX_MCA_gds='hash' sanitized_tests 'resuming_on|resuming_after|damage_is|second_copy|no_hang|large_gzip|changed_input'
}

# A line counts if any program ran it. Ranks that are killed leave no counts.
coverage() {
    build coverage '-O0 --coverage' suite-programs
    find "$made" -name '*.gcda' -delete
    "$ROOT/test/run.sh" "$made" "${ONLY:-.}"
    cd "$ROOT"
    find "$made" -name '*.gcda' -exec gcov -t {} + 2>/dev/null | awk -F: '
        $3 == "Source" { file = $4; while (sub(/[^\/.]+\/\.\.\//, "", file)); sub(/^\.\//, "", file); next }
        file ~ /^(ftmr|backends)\// && $1 ~ /[0-9#]/ && $2 + 0 { ran[file ":" ($2 + 0)] += $1 !~ /#/ }
        END {
            for (line in ran) { lines++; covered += ran[line] > 0; if (!ran[line]) print line >missed }
            printf "coverage: %.1f%% of %d lines of the library; the others are listed in %s\n", 100 * covered / lines, lines, missed
            exit covered < 0.9 * lines
        }' missed="$made/missed"
}

"$2"
