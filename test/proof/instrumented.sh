#!/usr/bin/env bash
# instrumented.sh BUILD sanitizers|coverage|fuzz: builds in a folder of its own, and runs the tests.
set -euo pipefail
ROOT=$(realpath "$(dirname "$0")/../..")
BUILD=$(realpath "$1")
# shellcheck source=test/lib.sh
source "$ROOT/test/lib.sh"

# Left out are the tests that compile programs of their own, or use the system's other MPIs.
mapfile -t own_builds < <(grep -ho '^test_[a-z_]*' "$ROOT/test/jobs/vendoring.sh")
export EXCEPT
EXCEPT=$(printf '%s|' "${own_builds[@]}")'unattended|system_mpis|seventy'

# build NAME FLAGS TARGET...
build() {
    made=$BUILD/$1
    make -s -C "$ROOT" -j"$(nproc)" BUILD="$made" MPICC="$MPICC" MPIRUN="$MPIRUN" CFLAGS="$2" OTHER_MPIS= "${@:3}" >/dev/null
}

# MPI leaks and races on its own, so only what is in ftmr's frames counts.
sanitizers() {
    local reports
    reports=$(mktemp -d)
    printf 'leak:%s\n' libmpi libopen-pal libpmix libevent libhwloc '<unknown module>' MPI_ pmix_ opal_ >"$reports/mpi.leaks"
    export ASAN_OPTIONS=log_path=$reports/found:exitcode=0:verify_asan_link_order=0:handle_segv=0:allocator_may_return_null=1
    export LSAN_OPTIONS=suppressions=$reports/mpi.leaks:print_suppressions=0:exitcode=0 UBSAN_OPTIONS=log_path=$reports/found
    export TSAN_OPTIONS=log_path=$reports/found:exitcode=0:ignore_noninstrumented_modules=1:report_signal_unsafe=0:report_thread_leaks=0
    build asan '-O1 -g -fsanitize=address,undefined' test-programs
    EXCEPT+='|failed_allocation' "$ROOT/test/run.sh" "$made" "${ONLY:-.}" || touch "$reports/failed"
    OMPI_CC=clang build tsan '-O1 -g -fsanitize=thread' "$BUILD/tsan/"{abort-restart/scenario,ftmr-run}
    "$ROOT/test/run.sh" "$made" 'resuming_|long_task|local_disk|second_copy|no_hang' || touch "$reports/failed"
    local ours
    ours=$(grep -lsE 'ftmr[/_]' "$reports"/found* || true)
    [[ -z $ours ]] || head -n 30 "$(head -n 1 <<<"$ours")"
    echo "sanitizers: $(wc -w <<<"$ours") reports in ftmr's code; all are in $reports"
    [[ -z $ours && ! -e $reports/failed ]]
    rm -r "$reports"
}

# A line counts if any program ran it. Ranks that are killed leave no counts.
coverage() {
    build coverage '-O0 --coverage' test-programs
    find "$made" -name '*.gcda' -delete
    "$ROOT/test/run.sh" "$made" | tail -n 1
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

fuzz() {
    mkdir -p "$BUILD/fuzz/corpus"
    cd "$BUILD/fuzz"
    OMPI_CC=clang "$MPICC" -std=c11 -D_GNU_SOURCE -DFTMR_BACKEND_ULFM_NWC -O1 -g -fsanitize=fuzzer,address,undefined \
        -fno-sanitize-recover=all -I"$ROOT" "$ROOT/test/proof/fuzz.c" -o fuzz
    OMPI_MCA_btl=self ASAN_OPTIONS=detect_leaks=0 timeout $((${COUNT:-300} + 60)) ./fuzz -max_total_time="${COUNT:-300}" -seed="${SEED:-1}" \
        -max_len=300 -timeout=10 -dict="$ROOT/test/proof/fuzz.dict" corpus 2>log || { grep -av '^#[0-9]' log | tail -n 40 && exit 1; }
    tail -n 1 log
}

"$2"
