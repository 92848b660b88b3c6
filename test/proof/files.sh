#!/usr/bin/env bash
# files.sh BUILD: one input with more files than the limit is refused, under a memory cap. Links to
# one folder stand in for ten million files.
set -euo pipefail
BUILD=$(realpath "$1")
ROOT=$(realpath "$(dirname "$0")/../..")
# shellcheck source=test/lib.sh
source "$ROOT/test/lib.sh"
enter_scratch

mkdir in some
seq -f some/%g 10000 | xargs touch
for link in {1..2000}; do ln -s ../some "in/$link"; done
started=$SECONDS
RANK_PREFIX='prlimit --as=4000000000' refused 'more than the limit of 10000000 files' launch 2 wordcount -o out in
echo "20 million files: refused after $((SECONDS - started)) s"
