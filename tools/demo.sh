#!/usr/bin/env bash
# Counts the words of a dictionary twice, the second time killing a rank, and compares the results.
set -euo pipefail
build=$(realpath "$1")
work=$build/demo
backend=ulfm-wc
[[ -x $build/$backend/wordcount ]] || backend=abort-restart

rm -rf "$work"
mkdir -p "$work"
cd "$work"
if [[ -r /usr/share/dictd/gcide.dict.dz ]]; then
    zcat /usr/share/dictd/gcide.dict.dz >text
    echo "The text is the Collaborative International Dictionary of English, $(du -h text | cut -f1)."
else
    cat /usr/share/common-licenses/* >text
    echo "dict-gcide is not installed, so the text is this system's licences."
fi

count() { timeout 120 "$build/ftmr-run" -n 4 "$build/$backend/wordcount" -o "$1" text; }

echo -e "\n1. Counting its words on 4 ranks, with the $backend backend."
count calm
echo -e "\n2. Again, but rank 0 gets SIGKILL while it maps."
[[ $backend == ulfm-wc ]] || echo "(Without ULFM that ends the job, and ftmr-run starts it again.)"
FTMR_INJECT=kill:0:map count stormy

echo -e "\n3. The results:"
for output in calm stormy; do
    echo "   $(cat "$output"/part-* | sha256sum | cut -c1-32)  $work/$output"
done
cmp <(cat calm/part-*) <(cat stormy/part-*)
echo "The same bytes. The commonest of $(cat calm/part-* | wc -l) words:"
sort -t $'\t' -k2,2nr calm/part-* | sed -n '1,5s/^/   /p'
