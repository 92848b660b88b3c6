#!/usr/bin/env bash
# science.sh BUILD: k-mers against Jellyfish and KMC, and BLAST against one serial blastp.
set -euo pipefail
BUILD=$(realpath "$1")
ROOT=$(realpath "$(dirname "$0")/../..")
# shellcheck source=test/bench/measure.sh
source "$ROOT/test/bench/measure.sh"

ours() { ftmr_job 2 kmers "$file" 31; }
jelly() { jellyfish count -m 31 -s 4M -t 2 -C -o "$ram/counts.jf" "$file" && jellyfish dump -c -t -o "$out" "$ram/counts.jf"; }
with_kmc() { kmc -k31 -ci1 -cs1000000000 -t2 -r "$([[ $file == *.fa ]] && echo -fm || echo -fq)" "$file" "$ram/kmc" "$ram" && kmc_tools -t2 transform "$ram/kmc" dump "$out"; }

kmers() {
    for file in reads.fq genes.fa; do
        input "$file"
        race ours jelly with_kmc
        agree kmers ours jelly
        echo "31-mers of $file: ftmr $(median ours) s, Jellyfish $(median jelly) s ($(calculate "$(median jelly) / $(median ours)" %.1f) times), KMC $(median with_kmc) s"
    done
}

search() { FTMR_REPORT=$out.json launch "$1" blast -o "$out" --db db.fasta --partitions "$2" queries.fasta; }
killed_search() {
    search 3 4 &
    sleep "$1"
    ranks_below $! blast | head -n 1 | xargs kill -KILL
    wait $!
}

blast() {
    input db.fasta && input queries.fasta && input serial.table
    timed one search 2 1
    FTMR_CHECKPOINT_INTERVAL=off timed four search 2 4
    FTMR_CHECKPOINT_INTERVAL=1s timed saving search 2 4
    timed seven search 2 7
    timed death killed_search "$(calculate "$(median four) / 2")"
    for run in one four saving seven death; do
        echo "blast, $run: $(median "$run") s; $(diff <(result "$ram/$run" | sort) serial.table | grep -c '^[<>]') of $(wc -l <serial.table) lines differ from one serial search"
    done
    jq -r '"the death: \(.deaths) rank; \(.total.tasks_redone) finished tasks redone of \([.stages[] | select(.name == "search_all").tasks][0]), besides the one that it was in"' "$ram/death.json"
}

run_sections kmers blast
