# What the benchmarks with faults share. They choose a sample and its arguments, and run it.
# shellcheck shell=bash disable=SC2154

# shellcheck source=test/bench/measure.sh
source "$ROOT/test/bench/measure.sh"
ranks=2

choose() {
    sample=$1
    read -ra arguments <<<"$2"
}
plain() { FTMR_REPORT=$out.json launch "$ranks" "$sample" -o "$out" "${arguments[@]}"; }
# over A B: the median of how much longer A took than B in the same round, and its 90% interval.
over() {
    paste "$ram/$1.runs" "$ram/$2.runs" | awk '{ print 100 * ($1 / $5 - 1) }' >"$ram/pairs.runs"
    sort -g "$ram/pairs.runs" | awk -v median="$(median pairs)" '{ v[NR] = $1 }
        END { out = int(NR / 2 - 0.82 * sqrt(NR) + 0.5); out += !out; printf "%+.1f%% (%+.0f to %+.0f)", median, v[out], v[NR + 1 - out] }'
}
alike() { for other in "${@:2}"; do same "$ram/$1" "$ram/$other"; done; }
reported() { jq -r "$2" "$ram/$1.json"; }

# kill_at SECONDS... : runs the job, and kills a rank at each of those times.
kill_at() {
    local started=$EPOCHREALTIME job moment
    plain &
    job=$!
    for moment; do
        sleep "$(calculate "($moment + $started > $EPOCHREALTIME ? $moment + $started - $EPOCHREALTIME : 0)")"
        ranks_below "$job" "$sample" | sort -n | sed -n 2p | xargs -r kill -KILL
    done
    wait "$job"
}

off() { FTMR_CHECKPOINT_INTERVAL=off backend=abort-restart plain; }
