# ftmr in other people's builds, and mistakes that must not compile.
# shellcheck shell=bash disable=SC2154

counts_words() {
    echo one two one >in
    supervise -n 2 "$1" --overwrite -o out in
    [[ $(result out | sort | xargs) == 'one 2 two 1' ]]
}

test_the_single_header() {
    cp "$BUILD/single/ftmr.h" "$ROOT"/samples/{wordcount.c,sample.h} .
    "$MPICC" -std=c11 -Wall -Wextra -Wpedantic -Wconversion -Werror wordcount.c -o wordcount
    counts_words ./wordcount
    rm -r out
    gzip in
    refused 'in.gz is compressed with gzip.*-DFTMR_WITH_ZLIB' supervise -n 2 ./wordcount -o out in.gz
}

cmake_project() {
    mkdir -p project
    cp "$ROOT"/samples/{wordcount.c,sample.h} project
    printf '%s\n' 'cmake_minimum_required(VERSION 3.16)' 'project(mine C)' "$@" \
        'add_executable(wordcount wordcount.c)' "target_link_libraries(wordcount ftmr::$backend)" >project/CMakeLists.txt
    cmake -S project -B made -DMPI_C_COMPILER="$(command -v "$MPICC")" -DCMAKE_PREFIX_PATH="$PWD/prefix"
    cmake --build made
    counts_words made/wordcount
}

test_the_tarball_with_pkg_config_and_cmake() {
    needs cmake pkg-config
    make -s -C "$ROOT" dist BUILD="$PWD"
    tar -xf ftmr-*.tar.gz
    make -s -C ftmr-*/ install PREFIX="$PWD/prefix" MPICC="$MPICC" CFLAGS=-O0
    cp ftmr-*/samples/{wordcount.c,sample.h} .
    rm -r ftmr-*/
    read -ra flags < <(PKG_CONFIG_PATH=prefix/lib/pkgconfig pkg-config --cflags --libs 'ftmr >= 0.1')
    "$MPICC" wordcount.c "${flags[@]}" -o wordcount
    BUILD=$PWD/prefix/bin counts_words ./wordcount
    cmake_project 'find_package(ftmr 0.1 REQUIRED)'
}

test_cmake_fetch_content() {
    needs cmake git
    git init -q -b main upstream
    cp -r "$ROOT"/{ftmr.h,ftmr,backends,tools,CMakeLists.txt} upstream
    git -C upstream add .
    git -C upstream -c user.name=test -c user.email=test@localhost commit -qm ftmr
    cmake_project 'include(FetchContent)' "FetchContent_Declare(ftmr GIT_REPOSITORY file://$PWD/upstream GIT_TAG main)" \
        'FetchContent_MakeAvailable(ftmr)'
}

test_c_and_cxx_units_share_a_job_but_not_across_backends() {
    local cxx=${MPICC/mpicc/mpicxx}
    "$MPICC" -I"$ROOT" -c "$ROOT/test/compile/everything.c" -o stages.o
    "$cxx" -std=c++17 -I"$ROOT" "$ROOT/test/compile/host.cpp" stages.o -o host
    supervise -n 2 ./host
    needs "$BUILD/ulfm-wc"
    "$MPICC" -I"$ROOT" -DFTMR_BACKEND_ULFM_NWC -c "$ROOT/test/compile/everything.c" -o stages.o
    "$cxx" -std=c++17 -I"$ROOT" "$ROOT/test/compile/host.cpp" stages.o -o host
    refused 'built for abort-restart was used by code built for ulfm-nwc' supervise -n 2 ./host
}

# Each case in mistakes.c is on a line that ends with what the compiler must say about it.
test_mistakes_are_short_compile_errors() {
    local file=$ROOT/test/compile/mistakes.c number=0
    while IFS=: read -r line wanted; do
        number=$((number + 1))
        for compiler in gcc clang; do
            needs "$compiler"
            OMPI_CC=$compiler MPICH_CC=$compiler exits 1 "$MPICC" -I"$ROOT" -fsyntax-only -DMISTAKE="$number" "$file" 2>errors
            cat errors
            grep -m1 ' error: ' errors | grep -E "mistakes.c:$line:.*${wanted##*// }"
            (($(grep -c ' error: ' errors) <= 2))
        done
    done < <(grep -n '// ' "$file")
    ((number > 3))
    exits 1 "$MPICC" -I"$ROOT" -fsyntax-only -DPOINTER_FIELD "$file" 2>errors
    said 'pointing.name to be a number'
    for compiler in gcc clang; do
        for wanted in '6:needs_FTMR_STRUCT_or_the_like_for_pointing' '7:joins only datasets with one .* unlike lined and numbers'; do
            OMPI_CC=$compiler MPICH_CC=$compiler exits 1 "$MPICC" -I"$ROOT" -fsyntax-only -DMISTAKE="${wanted%%:*}" "$file" 2>errors
            said " error: .*${wanted#*:}"
            (($(grep -c ' error: ' errors) == 1))
        done
    done
}

# Each line is a struct's members, the fields that are named, and what the compiler must say.
test_a_forgotten_field_is_a_compile_error() {
    local members fields wanted compiler
    while IFS='|' read -r members fields wanted; do
        for compiler in 'gcc -std=c11' 'clang -std=c11' 'g++ -xc++ -std=c++17' 'clang++ -xc++ -std=c++17'; do
            printf '#include "ftmr/api/types.h"\ntypedef struct { %s } hit;\nFTMR_STRUCT(hit, %s);\n' "$members" "$fields" >hit.c
            # shellcheck disable=SC2086
            exits $((${#wanted} > 0)) $compiler -Wall -Wextra -Wpedantic -Werror -I"$ROOT" -fsyntax-only hit.c 2>errors
            [[ -z $wanted ]] || said "$wanted"
        done
    done <<'END'
uint32_t document, position;|document|every field of hit
uint64_t id; uint32_t position; char strand;|id, position|every field of hit
char kind, strand; ftmr_str name;|name, kind|every field of hit
int count; struct { short x, y; } inner; double at[500];|count, inner.y, at|every field of hit
char name[1001], strand; int count;|name, count|every field of hit
double at; char kind; unsigned flag : 1;|at, kind|every field of hit
char kind, strand; int count;|kind, kind, count|duplicate case
int count; double at[20000];|count, at|FTMR_STRUCT_PART
char kind; struct { short x; double y; } inner; ftmr_str name; float at[3];|at, name, inner.x, inner.y, kind|
double at[20000];|at|
END
}

test_ulfm_on_an_mpi_without_it_is_a_compile_error() {
    needs mpicc.mpich
    exits 1 mpicc.mpich -I"$ROOT" -fsyntax-only -DFTMR_BACKEND_ULFM_WC "$ROOT/samples/wordcount.c" 2>errors
    said 'has no working ULFM'
    [[ $(grep -c 'error:' errors) == 1 ]]
}

# The blocks of C in one page are, in order, one program.
test_the_examples_in_the_docs() {
    for page in "$ROOT"/README.md "$ROOT"/docs/*.md; do
        awk '/^```/ { inside = $0 == "```c"; next } inside' "$page" >example.c
        "$MPICC" -std=c11 -Wall -Wextra -Werror -Wno-unused-function -Wno-unused-parameter -I"$ROOT" -c example.c
    done
    sed -n '/^ \*     #include/,/^ \* Compile/{/^ \* Compile/d;s/^ \*//p}' "$ROOT/ftmr.h" >example.c
    "$MPICC" -I"$ROOT" example.c -o example
    echo one two one >in
    supervise -n 2 ./example in out
    [[ $(result out | sort | xargs) == 'one 2 two 1' ]]
}
