#!/usr/bin/env bash
# Prints ftmr.h with all of its own includes in place.
set -euo pipefail
cd "$(dirname "$0")/.."

paste_in() {
    local file=$1 line included lines
    mapfile -t lines <"$file"
    for line in "${lines[@]}"; do
        if [[ $line =~ ^#include\ \"([^\"]+)\" ]]; then
            included=$(realpath --relative-to=. "$(dirname "$file")/${BASH_REMATCH[1]}")
            if [[ -z ${pasted[$included]:-} ]]; then
                pasted[$included]=1
                paste_in "$included"
            fi
        else
            printf '%s\n' "$line"
        fi
    done
}

declare -A pasted
printf '/*\n%s\n*/\n' "$(cat LICENSE)"
paste_in ftmr.h
