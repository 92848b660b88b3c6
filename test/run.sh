#!/usr/bin/env bash
# run.sh BUILD [PATTERN]: runs the tests whose names match it and not $EXCEPT, each in a folder of its own.
#
# A test is a function test_NAME in test/jobs/*.sh. One named test_NAME_on runs once for each
# backend, and test_NAME_on_ulfm for each ULFM backend, with $backend set.
set -uo pipefail
BUILD=$(realpath "$1")
ROOT=$(realpath "$(dirname "$0")/..")
# shellcheck source=test/lib.sh
source "$ROOT/test/lib.sh"
for file in "$ROOT"/test/jobs/*.sh; do
    # shellcheck disable=SC1090
    source "$file"
done

# Prints one line, and the test's output too if it failed.
run_one() {
    local name=$1 backend=$2 started=$SECONDS status
    local label=${name#test_}
    [[ $name != *_on && $name != *_on_ulfm ]] || label="${label%_ulfm} $backend"
    mkdir "$scratch/$name-$backend"
    (
        set -eE
        trap 'echo "failed at ${BASH_SOURCE[0]##*/}:$LINENO: $BASH_COMMAND" >&2' ERR
        cd "$scratch/$name-$backend"
        "$name"
    ) >"$scratch/$name-$backend.log" 2>&1 </dev/null
    status=$?
    if ((status == 0)); then
        echo "ok    $label ($((SECONDS - started)) s)"
    elif ((status == SKIPPED)); then
        echo "skip  $label: $(tail -n 1 "$scratch/$name-$backend.log")"
    else
        printf 'FAIL  %s\n%s\n' "$label" "$(tail -n 25 "$scratch/$name-$backend.log" | sed 's/^/      /')"
    fi
    rm -rf "${scratch:?}/$name-$backend"
}

run_all() {
    local name backend
    for name in $(compgen -A function test_ | grep -E -- "$1" | grep -vE -- "${EXCEPT:-^$}"); do
        local backends=("$MAIN_BACKEND")
        [[ $name != *_on ]] || backends=(abort-restart ulfm-wc ulfm-nwc)
        [[ $name != *_on_ulfm ]] || backends=(ulfm-wc ulfm-nwc)
        for backend in "${backends[@]}"; do
            (($(jobs -rp | wc -l) < ${TEST_JOBS:-3})) || wait -n
            if [[ -d $BUILD/$backend ]]; then
                run_one "$name" "$backend" &
            else
                echo "skip  ${name#test_}: the MPI has no ULFM, so $backend is left out"
            fi
        done
    done
    wait
}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
run_all "${2:-.}" | tee "$scratch/results"
passed=$(grep -c '^ok ' "$scratch/results")
failed=$(grep -c '^FAIL ' "$scratch/results")
skipped=$(grep -c '^skip ' "$scratch/results")
echo "$passed passed, $failed failed, $skipped skipped"
[[ $failed == 0 && $passed != 0 && ($skipped == 0 || -z ${CI:-}) ]]
