# The benchmarks' inputs. Each is generated once, into the working directory.
# shellcheck shell=bash

# input NAME: makes it if it is not there. NAME@MB is NAME, cut or repeated to that size.
input() {
    [[ ! -e $1 ]] || return 0
    echo "generating $1" >&2
    case $1 in
    folder*) input "source${1#folder}" && mkdir "$1.partial" && split -C 8k -a 5 "source${1#folder}" "$1.partial/" ;;
    readings*) { echo station,date,humidity,temperature,remark && input "rows${1#readings}" && cat "rows${1#readings}"; } >"$1.partial" ;;
    *@*) resized "${1%@*}" "${1#*@}" >"$1.partial" ;;
    rmat*) "$BUILD/gen" rmat "${1#rmat}" 16 1 >"$1.partial" ;;
    *) "make_$1" >"$1.partial" ;;
    esac
    mv "$1.partial" "$1"
}

# Whole thousands of lines, which are whole records for every reader.
resized() {
    input "$1"
    local size left=$(($2 * 1000000))
    for ((size = $(stat -c %s "$1"); left >= size; left -= size)); do cat "$1"; done
    head -n $(($(head -c "$left" "$1" | wc -l) / 1000 * 1000)) "$1"
}

make_zipf() { "$BUILD/gen" zipf 1000 1000000 1; }
make_uniform() { "$BUILD/gen" uniform 500 20000000 1; }
make_records() { "$BUILD/gen" records 10000000 0 1; }
make_prose() { for _ in {1..12}; do zcat "$GCIDE" | iconv -c -f UTF-8 -t UTF-8 | grep -a .; done; }

make_source() { for _ in {1..4}; do find /usr/include -name '*.h' -print0 | sort -z | xargs -0 cat | tr -cd '\11\12\40-\176' | grep .; done; }
make_logs() {
    awk 'BEGIN { srand(1); for (i = 0; i < 3000000; i++) printf "2027-01-02T08:%02d:%02d node%03d GET /experiments/climate/ensemble/member-%d/output/field-%d.nc %d\n",
        i / 50000, rand() * 60, rand() * 200, rand() * 300, rand() * 3000, rand() < 0.9 ? 200 : 404 }'
}
make_hot() { "$BUILD/gen" uniform 100 5000000 2 | sed 's/ / the the the the /g'; }
make_grid() { awk 'BEGIN { for (v = 0; v < 90000; v++) { if (v % 300 < 299) print v, v + 1; if (v < 89700) print v, v + 300 } }'; }
make_small() { "$BUILD/gen" zipf 1 50000 1; }
make_packed.gz() { "$BUILD/gen" zipf 200 1000000 1 | gzip -1; }
make_documents() { input prose && head -n 6000000 prose | tr '\t\v\f' '   ' | awk '{ print int(NR / 100) "\t" $0 }'; }
make_orders() { awk 'BEGIN { srand(1); for (i = 0; i < 20000000; i++) printf "%.0f %.0f\n", int(rand() * 8000000) * 1000003, int(rand() * 8000000) * 1000003 }'; }
make_rows() {
    awk 'BEGIN { srand(1); for (i = 0; i < 12000000; i++) printf "station %d of the north,%d-%02d-%02d,%d,%.1f,%s\n", rand() ^ 2 * 3000,
        1990 + rand() * 30, 1 + rand() * 12, 1 + rand() * 28, rand() * 100, rand() * 60 - 20, rand() < 0.02 ? "\"fog, then rain\"" : "" }'
}

# One product has three tenths of the sales, and the others have a long tail.
make_sales() { awk 'BEGIN { srand(1); for (i = 0; i < 20000000; i++) printf "%d %d\n", rand() < 0.3 ? 7 : int(rand() ^ 3 * 500000) * 1009, rand() * 1000000 }'; }
make_sales.brands() { awk 'BEGIN { srand(2); print 7, 1; for (i = 0; i < 500000; i++) printf "%d %d\n", i * 1009, rand() * 5000 }'; }
make_ticks() { awk 'BEGIN { srand(1); for (i = 0; i < 10000000; i++) printf "%.0f %d\n", 1.7e12 + i * 7368787 % 10000019 * 250, rand() * 10000 }'; }

# Debian's real reads are few, so each set is given many times, as deep sequencing would.
make_reads.fq() { for _ in {1..30}; do zcat /usr/share/doc/bowtie2/examples/reads/{reads_1,reads_2,longreads}.fq.gz; done; }
make_genes.fa() { cat /usr/share/microbiomeutil-data/RESOURCES/rRNA16S.gold.fasta{,,,,,,,}; }
make_db.fasta() { zcat /usr/share/doc/mmseqs2/example-data/DB.fasta.gz; }
make_queries.fasta() { zcat /usr/share/doc/mmseqs2/example-data/QUERY.fasta.gz; }
make_serial.table() { makeblastdb -in db.fasta -dbtype prot -out whole >/dev/null && blastp -db whole -query queries.fasta -outfmt 6 | sort; }

busiest_source() { input "$1" && awk 'NR > 100000 { exit } ++seen[$1] > most { most = seen[$1]; best = $1 } END { print best }' "$1"; }
