#!/usr/bin/env bash
# scale.sh BUILD RANKS...: the word count sample on simulated ranks, with 32 KiB of input and 5 distinct
# words for each, or WORDS in all. With fewer words than ranks, some ranks must get more than their share.
#
# One launch counts and is stopped with a checkpoint; a second resumes from that and writes. It fails
# if the words are wrong, if one rank does far more than the others, or if what a rank sends or holds
# grows faster than the ranks to the power of POWER. That is 0.5, since with 1 all traffic is quadratic.
set -euo pipefail
BUILD=$(realpath "$1")
ROOT=$(realpath "$(dirname "$0")/../..")
# shellcheck source=test/lib.sh
source "$ROOT/test/lib.sh"
enter_scratch
ulimit -n "$(ulimit -Hn)" # All ranks are in one process.

# With the network's rules left out, since only counts are wanted, the simulator is many times faster.
simulate() {
    smpirun -wrapper "/usr/bin/time -f %M -o peak timeout -k 5 ${LIMIT:-3600}" -np "$ranks" -platform hosts.xml \
        --cfg={surf/precision:1e-14,maxmin/precision:1e11} \
        --cfg={network/model:Constant,network/latency-factor:5e-5,contexts/stack-size:512,smpi/tmpdir:.} \
        --cfg=smpi/{simulate-computation:no,iprobe:0,test:0,send-is-detached-thresh:0,wtime:0} --log=root.thres:critical \
        "$BUILD/on-simgrid" -o out words >"$1" 2>errors || true
    echo "peak $(tail -n 1 peak)" >>"$1"
}

measure() {
    local ranks=$1 files journal
    rm -rf out right
    {
        echo '<?xml version="1.0"?><!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd"><platform version="4.1"><zone id="all" routing="None">'
        seq -f '<host id="node%g" speed="1Gf"/>' "$ranks"
        echo '</zone></platform>'
    } >hosts.xml
    "$BUILD/gen" zipf $(((ranks + 31) / 32)) "${WORDS:-$((5 * ranks))}" 1 >words
    FTMR_INJECT=stop:0:stage:2 simulate first
    said 'stopped by SIGUSR1'
    files=$(find .ftmr -type f | wc -l) journal=$(stat -c %s .ftmr/*/attempt-*/journal)
    simulate second
    said 'resuming from a checkpoint'
    cmp <(result out | sort) <(count_words words)
    awk -v ranks="$ranks" -v files="$files" -v journal="$journal" '
        $1 == "counts" { for (i = 2; i <= 7; i++) count[i] = i < 6 ? count[i] + $i : $i > count[i] ? $i : count[i] }
        $1 == "peak" && $2 > peak { peak = $2 }
        END { print ranks, count[2], count[3], count[4] / 1024, count[5] / 1024, count[6] / 1024, count[7] / 1024, peak / ranks, files / ranks, journal / 1024 }' first second
}

echo 'Simulated. For each rank: the mean, and in brackets the greatest.'
echo '| Ranks | Messages | KiB sent | KiB of metadata | KiB of memory, with the simulator | Checkpoint files | KiB of journal, in all |'
echo '|---|---|---|---|---|---|---|'
for ranks in "${@:2}"; do measure "$ranks"; done | awk -v power="${POWER:-0.5}" '
    NF != 10 { print; bad = 1; next }
    { printf "| %d | %d (%d) | %d (%d) | %d (%d) | %d | %.2f | %d |\n", $1, $2, $3, $4, $5, $6, $7, $8, $9, $10; fflush() }
    $3 > 2 * $2 || $5 > 2 * $4 || $7 > 2 * $6 { print "one rank does far more than the others"; bad = 1 }
    NR > 1 { for (i = 2; i <= NF; i++) if ($i / before[i] > 1.2 * ($1 / before[1]) ^ (i < NF ? power : 1)) { print "column " i " grows too fast"; bad = 1 } }
    { split($0, before) }
    END { exit bad }'
