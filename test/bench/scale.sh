#!/usr/bin/env bash
# scale.sh BUILD RANKS...: word count and PageRank on so many simulated ranks, by the model in
# test/sim/scale.c. Prints a table, and draws BUILD/bench/scale.svg. Each run's result is kept in
# BUILD/bench/scale until the simulator is built again.
set -euo pipefail
BUILD=$(realpath "$1")
mkdir -p "$BUILD/bench/scale"
cd "$BUILD/bench/scale"

result() {
    [[ $1-$2-$3 -nt $BUILD/sim/scale ]] || { "$BUILD/sim/scale" "$@" >"$1-$2-$3.partial" && mv "$1-$2-$3"{.partial,}; }
    cat "$1-$2-$3"
}

echo 'Simulated. Efficiency over the first row, and in brackets what a death adds.'
echo '| Ranks | Word count, wc | nwc | PageRank, wc | nwc | Messages and peers in a shuffle |'
echo '|---|---|---|---|---|---|'
for ranks in "${@:2}"; do
    row=$ranks
    for job in wordcount pagerank; do
        for backend in ulfm-wc ulfm-nwc; do
            read -r with_death its_digest calm digest < <(result "$job" "$backend" "$ranks")
            [[ $its_digest == "$digest" ]] || { echo "a death has changed the bytes of $job" >&2 && exit 1; }
            row+=" $calm $with_death"
        done
    done
    echo "$row $(result shuffle ulfm-wc "$ranks")"
done | awk '
    NR == 1 { split($0, first) }
    { printf "| %d |", $1; line = $1 }
    { for (i = 2; i < 10; i += 2) { efficiency = 100 * first[i] / $i; added = 100 * ($(i + 1) / $i - 1)
        printf " %.0f%% (%+.1f%%) |", efficiency, added; line = line " " efficiency " " added } }
    { printf " %d to %d |\n", $10, $11; print line >"points" }'

gnuplot <<'END'
set terminal svg size 1000,340 font 'sans,12' background 'white' noenhanced; set output '../scale.svg'
set multiplot layout 1,2; set logscale x 2; set xlabel 'simulated ranks'; set border 3; set tics nomirror
set style data linespoints; set key bottom left
set title 'Simulated: efficiency with the same work for each rank, %'
plot [][0:105] 'points' using 1:2 title 'word count', '' using 1:6 title 'PageRank'
set title 'Simulated: what a death at 70% adds under ulfm-wc, %'
plot [][0:6] 'points' using 1:3 title 'word count', '' using 1:7 title 'PageRank'
END
