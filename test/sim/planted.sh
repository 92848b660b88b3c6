#!/usr/bin/env bash
# planted.sh BUILD [PATTERN]: the simulator must catch each bug of planted.txt within 2,000 seeds. There,
# a bug is four lines: its name, a file, some text in that, and what replaces it.
set -euo pipefail
ROOT=$(realpath "$(dirname "$0")/../..")
BUILD=$(realpath "$1")
# shellcheck source=test/lib.sh
source "$ROOT/test/lib.sh"
read -ra flags <<<"$SIM_FLAGS $SIM_LINK"
enter_scratch
"$BUILD/sim/sim" 1 2000 >log || { cat log && exit 1; } # Or any bug would seem to be caught.

plant() {
    local name=$1 file=$2 source objects=()
    cd "$(mktemp -d -p .)"
    cp -r "$ROOT"/{ftmr.h,ftmr,backends} . && mkdir test && cp -r "$ROOT"/test/{sim,programs} test
    source=$(<"$file")
    [[ $source == *"$3"* ]] || { echo "STALE   $name: $file has changed" && return; }
    printf '%s\n' "${source/"$3"/"$4"}" >"$file"
    for object in "$BUILD"/sim/*.o; do [[ $object == */program.o ]] || objects+=("$object"); done
    "$CC" "${flags[@]}" -O1 -w test/sim/program.c "${objects[@]}" -lm -o sim || return
    ./sim 1 2000 1 >log 2>&1
    grep -a -m 1 '^seed .* FAILED' log >found && echo "caught  $name: $(<found)" || echo "MISSED  $name"
}

while read -r name && read -r file && read -r old && read -r new; do
    read -r _ || true
    [[ $name =~ ${2:-.} ]] || continue
    (($(jobs -rp | wc -l) < $(nproc))) || wait -n || true
    plant "$name" "$file" "$old" "$new" >>results || echo "BROKEN  $name" >>results &
done <"$ROOT/test/sim/planted.txt"
wait
cat results
! grep -qv '^caught' results
