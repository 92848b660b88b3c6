# What the tests and the long checks share. They set BUILD first, and $backend to choose one.
# shellcheck shell=bash disable=SC2034

SKIPPED=77
MAIN_BACKEND=ulfm-wc
[[ -d $BUILD/ulfm-wc ]] || MAIN_BACKEND=abort-restart
backend=$MAIN_BACKEND
read -r MPICC MPIRUN _ <"$BUILD/flags"

unset "${!FTMR_@}" MAKEFLAGS MAKELEVEL
export LC_ALL=C OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 UCX_MEM_EVENTS=no
export OMPI_CC=${OMPI_CC:-gcc} OMPI_CXX=${OMPI_CXX:-g++} BLAST_USAGE_REPORT=false
export OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_oob_tcp_if_include=lo
export PRTE_MCA_odls_base_sigkill_timeout=0 OMPI_MCA_odls_base_sigkill_timeout=0

declare -A MPI_VERSIONS=(["$MPIRUN"]=$("$MPIRUN" --version))

# launch RANKS PROGRAM ARGS...: one launch, with no ftmr-run. Its messages go to ./errors too.
# TRANSPORT may be tcp. RANK_PREFIX is a command to start each rank with.
launch() {
    local ranks=$1 program=$2 status=0 options=() prefix=()
    shift 2
    case ${MPI_VERSIONS[$MPIRUN]:-$("$MPIRUN" --version)} in
    *"MPI) "[5-9]*)
        options=(--map-by :OVERSUBSCRIBE --bind-to none --mca pml ob1 --mca btl "self,${TRANSPORT:-sm}")
        [[ $backend == abort-restart || -n ${WITHOUT_FT:-} ]] ||
            options+=(--with-ft ulfm --mca async_mpi_finalize 1 --mca coll_ftagree_era_topology 2)
        ;;
    *"Open"*) options=(--oversubscribe --bind-to none --mca pml ob1 --mca btl "self,${TRANSPORT:-vader}") ;;
    esac
    read -ra prefix <<<"${RANK_PREFIX:-}"
    [[ $program == */* ]] || program=$BUILD/$backend/$program
    timeout -k 2 "${LIMIT:-90}" "$MPIRUN" "${options[@]}" -n "$ranks" "${prefix[@]}" "$program" "$@" 2>errors || status=$?
    cat errors >&2
    return "$status"
}

# supervise OPTIONS PROGRAM ARGS...: the same under ftmr-run.
supervise() {
    local status=0
    timeout -k 5 "${LIMIT:-120}" "$BUILD/ftmr-run" "$@" 2>errors || status=$?
    cat errors >&2
    return "$status"
}

# sabotage PLAN COMMAND...: see test/programs/sabotage.c.
sabotage() { SABOTAGE=$1 RANK_PREFIX="env LD_PRELOAD=$BUILD/sabotage.so" "${@:2}"; }

# A prefix that puts ranks 0 and 1 in one failure domain, 2 and 3 in the next, and so on.
racks_of_two() {
    cat >racks <<'END'
exec env FTMR_DOMAIN=rack$((${OMPI_COMM_WORLD_RANK:-$PMI_RANK} / 2)) "$@"
END
    echo sh racks
}

fail() {
    echo "$*"
    exit 1
}

needs() {
    local thing
    for thing; do
        [[ -e $thing ]] || command -v "$thing" >/dev/null || {
            echo "$thing is not installed"
            exit "$SKIPPED"
        }
    done
}

result() { [[ -f $1/_SUCCESS ]] && cat "$1"/part-*; }

# same A B: both outputs are complete, and have the same bytes.
same() {
    [[ -f $1/_SUCCESS && -f $2/_SUCCESS ]] || fail "$1 or $2 is not complete"
    cmp <(result "$1") <(result "$2")
}

# For jq, on a report: the stages that were not taken from a checkpoint.
STAGES_RUN='([.stages[] | select(.seconds > 0)] | length)'

said() { grep -qE -- "$1" errors || fail "expected a message like: $1"; }

# exits STATUS COMMAND...
exits() {
    local status=0
    "${@:2}" || status=$?
    [[ $status == "$1" ]] || fail "status $status, not $1, from: ${*:2}"
}

# refused MESSAGE COMMAND...: it fails with that one error, and leaves no output behind.
refused() {
    exits 1 "${@:2}"
    said "^ftmr: error: .*$1"
    [[ $(grep -c '^ftmr: error' errors) == 1 ]] || fail "the error was not printed once"
    [[ ! -e out && -z $(compgen -G '.out.*') ]] || fail "an output was left behind"
}

# dies COMMAND...: the launch ends with no output.
dies() {
    "$@" || true
    [[ ! -e out ]] || fail "the job was not interrupted"
}

# survives COMMAND...: under ULFM in one launch; otherwise when run again. It writes ./out.
survives() {
    rm -rf out
    if [[ $backend == abort-restart ]]; then
        ! "$@" || fail "no rank died"
        FTMR_INJECT='' "$@"
    else
        "$@"
        said '^ftmr: ranks? [0-9, ]+ died'
    fi
}

# eventually COMMAND...: waits until it succeeds.
eventually() {
    local tries
    for ((tries = 0; tries < 1200; tries++)); do
        ! "$@" || return 0
        sleep 0.05
    done
    fail "timed out waiting for: $*"
}

has_journal() { compgen -G "${FTMR_CHECKPOINT_DIR:-.ftmr}/*/attempt-*/journal" >/dev/null; }

# ranks_below PID NAME: the living processes of that name that descend from PID.
ranks_below() {
    ps -e -o pid=,ppid=,stat=,comm= | awk -v top="$1" -v name="$2" '
        { parent[$1] = $2; if ($4 == name && $3 !~ /^Z/) found[$1] }
        END { for (pid in found) for (up = pid; up > 1; up = parent[up]) if (up == top) print pid }'
}

words() { "$BUILD/gen" zipf "${1:-2}" 50000 1 >words; }
graph() { "$BUILD/gen" rmat "${1:-11}" 8 1 >graph; }
first_vertex() { head -n 1 graph | cut -d' ' -f1; }

GCIDE=/usr/share/dictd/gcide.dict.dz
prose() {
    needs "$GCIDE"
    zcat "$GCIDE" >prose
}

# An independent word count, in the order of sort.
count_words() { cat "$@" | tr -s ' \t\n\v\f\r' '\n' | grep -av '^$' | sort | uniq -c | sed -E 's/^ *([0-9]+) (.*)/\2\t\1/' | sort; }

flip_byte() {
    local byte
    byte=$(od -An -tu1 -j "$2" -N1 "$1")
    printf '%b' "\\x$(printf %x $((byte ^ 16)))" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# ranks_agree A B TOLERANCE: two sorted lists of vertices and ranks.
ranks_agree() {
    join -a1 -a2 "$1" "$2" | awk -v most="$3" 'NF != 3 || ($2 / $3 - 1) ^ 2 > most ^ 2 { bad++ } END { exit bad || !NR }'
}

# Goes to a new folder, which is removed when the script ends. After a failure, shows the last errors.
enter_scratch() {
    scratch=$(mktemp -d)
    trap '(($? == 0)) || [[ ! -e errors ]] || tail -n 5 errors; rm -rf "$scratch"' EXIT
    cd "$scratch" || exit
}
