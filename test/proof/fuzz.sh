#!/usr/bin/env bash
# fuzz.sh BUILD: runs each of libFuzzer's targets, or those that match ONLY, for COUNT inputs or ten
# minutes. Their corpora and findings stay in BUILD/fuzz.
set -euo pipefail
ROOT=$(realpath "$(dirname "$0")/../..")
BUILD=$(realpath "$1")
# shellcheck source=test/lib.sh
source "$ROOT/test/lib.sh"
export OMPI_MCA_btl=self ASAN_OPTIONS=detect_leaks=0

mkdir -p "$BUILD/fuzz"
cd "$BUILD/fuzz"
OMPI_CC=clang "$MPICC" -std=c11 -D_GNU_SOURCE -DFTMR_CHECK_INVARIANTS -DFTMR_BACKEND_ULFM_NWC -O1 -g -fsanitize=fuzzer,address,undefined \
    -fno-sanitize-recover=all -I"$ROOT" "$ROOT/test/proof/fuzz.c" -o fuzz

fuzz() {
    mkdir -p "$1"
    if FUZZ_TARGET=$1 timeout 660 ./fuzz -runs="${COUNT:-1000000}" -max_total_time=600 -seed="${SEED:-1}" -max_len=300 \
        -timeout=10 -dict="$ROOT/test/proof/fuzz.dict" -artifact_prefix="$1-" "$1" 2>"$1.log"; then
        echo "$1: $(tail -n 1 "$1.log")"
    else
        printf '%s: FOUND\n%s\n' "$1" "$(grep -av '^#[0-9]' "$1.log" | tail -n 40)"
    fi
}

for target in $(./fuzz | tr '|' '\n' | grep -E "${ONLY:-.}"); do
    (($(jobs -rp | wc -l) < $(nproc))) || wait -n
    fuzz "$target" &
done | tee results
! grep -q FOUND results
