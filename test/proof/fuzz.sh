#!/usr/bin/env bash
# fuzz.sh BUILD: runs libFuzzer for COUNT seconds. Its corpus and findings stay in BUILD/fuzz.
set -euo pipefail
ROOT=$(realpath "$(dirname "$0")/../..")
BUILD=$(realpath "$1")
# shellcheck source=test/lib.sh
source "$ROOT/test/lib.sh"

mkdir -p "$BUILD/fuzz/corpus"
cd "$BUILD/fuzz"
OMPI_CC=clang "$MPICC" -std=c11 -D_GNU_SOURCE -DFTMR_BACKEND_ULFM_NWC -O1 -g -fsanitize=fuzzer,address,undefined \
    -fno-sanitize-recover=all -I"$ROOT" "$ROOT/test/proof/fuzz.c" -o fuzz
OMPI_MCA_btl=self ASAN_OPTIONS=detect_leaks=0 timeout $((${COUNT:-300} + 60)) ./fuzz -max_total_time="${COUNT:-300}" -seed="${SEED:-1}" \
    -max_len=300 -timeout=10 -dict="$ROOT/test/proof/fuzz.dict" corpus 2>log || { grep -av '^#[0-9]' log | tail -n 40 && exit 1; }
tail -n 1 log
