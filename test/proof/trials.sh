#!/usr/bin/env bash
# trials.sh BUILD KIND [COUNT [SEED]]: many faulted runs, each of which must give the right bytes.
# trials.sh BUILD one TRIAL...: one of them again, by the words that were printed for it.
#
#   crash-points   a kill or an error at each of the program's calls in turn
#   kills          SIGKILL at random moments, under ULFM and ftmr-run
#   corruptions    a flipped bit under a quorum
#
# A trial counts only if its fault has come, and fails if it hangs.
set -uo pipefail
BUILD=$(realpath "$1")
ROOT=$(realpath "$(dirname "$0")/../..")
# shellcheck source=test/lib.sh
source "$ROOT/test/lib.sh"
# shellcheck source=test/proof/crash_points.sh
source "$ROOT/test/proof/crash_points.sh"
LIMIT=20

backends=()
for each in abort-restart ulfm-wc ulfm-nwc; do [[ ! -d $BUILD/$each ]] || backends+=("$each"); done

declare -A jobs_by_name=([wordcount]="wordcount ../words" [pagerank]="pagerank --iterations 6 ../graph"
    [long-wordcount]="wordcount $(printf '../words %.0s' {1..20})" [long-pagerank]="pagerank --iterations 150 ../graph")

# Makes the inputs, and each job's undisturbed output, in the folder above the trials'.
prepare() {
    words 2 && graph 11 && "$BUILD/gen" rmat 5 3 1 >tiny
    mkdir reference && cd reference || return
    for name in "${!jobs_by_name[@]}"; do
        read -ra job <<<"${jobs_by_name[$name]}"
        launch 1 "${job[@]}" -o "../$name.right"
    done
    small_job 2 && mv out ../small.right
    cd ..
}

pick() { picked=${*:$((1 + RANDOM % $#)):1}; }

# ---- A trial prints one word for its outcome. Words in capitals are failures.

list_kills() { seq -f 'kills %g' "$seed" $((seed + count - 1)); }
trial_kills() {
    RANDOM=$1
    local ranks=$((3 + RANDOM % 6)) options=() launcher victims
    pick ulfm-wc ulfm-nwc && backend=$picked
    ((RANDOM % 2)) || options=(--tcp)
    pick long-wordcount long-pagerank && read -ra job <<<"${jobs_by_name[$picked]}"
    timeout -k 2 60 "$BUILD/ftmr-run" -n "$ranks" --timeout 3s "${options[@]}" "$BUILD/$backend/${job[0]}" "${job[@]:1}" -o out 2>errors &
    launcher=$!
    until (($(compgen -G '.ftmr/ftmr-run-*/heartbeat-*' | wc -l) == ranks)) || [[ -e out ]] || ! kill -0 "$launcher"; do sleep 0.01; done
    mapfile -t victims < <(ranks_below "$launcher" "${job[0]}" | sort -n)
    for ((deaths = 1 + RANDOM % (ranks - 1); deaths && ${#victims[@]}; deaths--)); do
        [[ -n ${2:-} ]] || sleep "0.0$((RANDOM % 7))$((RANDOM % 10))"
        victim=$((RANDOM % ${#victims[@]}))
        kill -KILL "${victims[victim]}"
        victims=("${victims[@]:0:victim}" "${victims[@]:victim+1}")
    done
    wait "$launcher" || { echo UNFINISHED && return; }
    (same "../$picked.right" out) >&2 || { echo WRONG && return; }
    if grep -q 'ending this attempt' errors; then
        echo HUNG
    elif grep -q 'starting again' errors; then
        echo NOT-SURVIVED
    elif grep -q ' died; ' errors; then
        echo survived
    elif [[ -z ${2:-} ]]; then # The job was quicker.
        rm -r out && trial_kills "$1" at-once
    else
        echo NO-FAULT
    fi
}

list_corruptions() { seq -f 'corruptions %g' "$seed" $((seed + count - 1)); }
trial_corruptions() {
    RANDOM=$1
    local replicas=$((3 + RANDOM % 2 * 2)) fault
    local ranks=$((replicas + RANDOM % 2))
    pick "${backends[@]}" && backend=$picked
    pick read map shuffle reduce output stage && fault=flip:$((RANDOM % ranks)):$picked:$((RANDOM % 4))
    pick wordcount pagerank && read -ra job <<<"${jobs_by_name[$picked]}"
    for fault in "$fault" "flip:$((RANDOM % 2)):${fault#*:*:}" flip:0:map:0; do
        rm -rf out
        FTMR_SEED=$1 FTMR_REPLICAS=$replicas FTMR_INJECT=$fault launch "$ranks" "${job[@]}" -o out || { echo UNFINISHED && return; }
        grep -q 'never happened' errors || break
    done
    ! grep -q 'never happened' errors || { echo NO-FAULT && return; }
    (same "../$picked.right" out) >&2 || { echo WRONG && return; }
    grep -qE "rank $(cut -d: -f2 <<<"$fault") on .*(outvoted|bad file|damaged)" errors && echo named || echo had-no-effect
}

run_trial() {
    local folder outcome
    folder=$(mktemp -d trial-XXXXXX)
    outcome=$(cd "$folder" && "trial_${1//-/_}" "${@:2}" 2>log </dev/null)
    echo "$outcome" >>outcomes
    [[ $outcome != *[A-Z]* && $kind != one ]] ||
        printf '%s: %s\n%s\n' "$outcome" "$*" "$(cat "$folder"/{errors,log} | tail -n "${LINES_SHOWN:-12}" | sed 's/^/    /')"
    rm -rf "$folder"
}

kind=$2 count=${3:-} seed=${4:-1}
enter_scratch && prepare
if [[ $kind == one ]]; then
    run_trial "${@:3}"
else
    "list_${kind//-/_}" >list
    while read -ra trial; do
        (($(jobs -rp | wc -l) < ${TEST_JOBS:-3})) || wait -n
        run_trial "${trial[@]}" &
    done <list
    wait
fi
echo "$kind: $(wc -l <outcomes) runs:$(sort outcomes | uniq -c | awk '{ printf "%s %s %s", (NR > 1 ? "," : ""), $1, $2 }')"
[[ -s outcomes ]] && ! grep -q '[A-Z]' outcomes
