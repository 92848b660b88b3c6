#!/usr/bin/env bash
# Installs what a make target lacks, and says what it is doing.
#
#   setup.sh BUILD NEED...     NEED is a key of the table below
#
# Packages come from Debian. An Open MPI with ULFM comes from conda-forge, into BUILD/ulfm, unless
# $MPICC (or else mpicc) has it already.
set -euo pipefail
build=$1
shift

say() { printf 'setup: %s\n' "$*" >&2; }

declare -A packages=(
    [build]="gcc make zlib1g-dev libopenmpi-dev openmpi-bin"
    [demo]="dict-gcide"
    [test]="g++ clang libclang-rt-dev libcmocka-dev libmpich-dev mpich cmake pkg-config git jq
            dict-gcide ncbi-blast+ mmseqs2-examples bowtie2-examples jellyfish procps libsimgrid-dev time locales"
    [lint]="g++ clang clang-format clang-tidy shellcheck libcmocka-dev libmrmpi-dev"
    [bench]="g++ libmrmpi-dev time jq dict-gcide jellyfish kmc microbiomeutil-data
             bowtie2-examples mmseqs2-examples ncbi-blast+ procps gnuplot-nox"
    [nodes]="iproute2"
    [slurm]="slurmctld slurmd slurm-client munge iproute2"
)

install_packages() {
    local missing=() package root=()
    command -v dpkg-query >/dev/null || {
        say "this is not a Debian system; it needs the equivalents of: $*"
        return
    }
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        root=(sudo)
        [[ -t 0 ]] || root+=(-n)
    fi
    say "installing ${missing[*]}"
    if ! { "${root[@]}" apt-get update -qq &&
        "${root[@]}" env DEBIAN_FRONTEND=noninteractive \
            apt-get install -y -qq --no-install-recommends "${missing[@]}"; } >"$build/apt.log" 2>&1; then
        tail -n 3 "$build/apt.log" >&2
        say "could not install them, so going on without; as root: apt-get install ${missing[*]}"
        [[ -z ${CI:-} ]] || exit 1
    fi
}

# from_conda FOLDER PACKAGE. Its programs hold absolute paths, so it is made where it stays.
from_conda() {
    local tool prefix
    prefix=$(realpath -m "$build/$1")
    [[ ! -e $prefix/.complete ]] || return 0
    tool=$(command -v micromamba || command -v mamba || command -v conda) || {
        say "$2 comes from conda-forge, and there is no micromamba, mamba or conda on PATH"
        return 1
    }
    say "installing $2 from conda-forge into $build/$1"
    rm -rf "$prefix"
    if ! "$tool" create -y -q -p "$prefix" --override-channels -c conda-forge "$2" \
        >"$build/conda.log" 2>&1; then
        tail -n 3 "$build/conda.log" >&2
        rm -rf "$prefix"
        return 1
    fi
    touch "$prefix/.complete"
}

has_ulfm() { "$1" -E -DFTMR_BACKEND_ULFM_WC "$(dirname "$0")/../backends/backend.h" &>/dev/null; }

mkdir -p "$build"
wanted=()
for need; do
    read -ra some -d '' <<<"${packages[$need]}" || true
    wanted+=("${some[@]}")
done
install_packages "${wanted[@]}"

if [[ " $* " == *" build "* ]] && ! has_ulfm "${MPICC:-mpicc}"; then
    if [[ -n ${MPICC:-} ]] || ! from_conda ulfm 'openmpi=5'; then
        say "no MPI with ULFM here: the backends ulfm-wc and ulfm-nwc are left out"
        [[ -z ${CI:-} ]] || exit 1
    fi
fi
if [[ " $* " == *" bench "* ]]; then
    from_conda duckdb duckdb-cli
fi
