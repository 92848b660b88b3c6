# make lint: format, strict warnings and static analysis, on the tests too. Included by the Makefile.

SOURCES := $(shell find ftmr.h ftmr backends samples test tools -name '*.[ch]' -o -name '*.cpp')
SCRIPTS := .ci/run tools/ftmr.sbatch $(shell find test tools -name '*.sh')
PROGRAMS := $(filter-out test/compile/mistakes.c,$(filter %.c %.cpp,$(SOURCES)))
MPI_INCLUDES = $(patsubst -I%,-isystem%,$(filter -I%,$(shell $(MPICC) -show)))
LINT_FLAGS = $(if $(filter test/sim/%,$<),$(SIM_FLAGS),-I. $(MPI_INCLUDES) -DFTMR_WITH_ZLIB $(flag_$(MAIN_BACKEND)))
language_of = $(if $(filter %.cpp,$(1)),-xc++ -std=c++17 -DOMPI_SKIP_MPICXX,-std=c11 $(if $(filter samples/% test/compile/%,$(1)),,-D_GNU_SOURCE))

# Every program takes in the whole library, and the analyser's default would spend a minute on each.
ANALYSIS_BUDGET := -Xclang -analyzer-config -Xclang max-nodes=20000

# The library in every language, compiler and level that a user may choose.
WAYS := $(foreach compiler,gcc clang,$(foreach language,c11 c++17,$(foreach level,0 g 1 2 3,$(compiler)_$(language)_$(level))))

.PHONY: lint-all lint-format lint-scripts lint-headers lint-layers lint-seam

lint:
	$(SETUP) build lint
	$(AGAIN) -k lint-all

lint-all: lint-format lint-scripts lint-headers lint-layers lint-seam $(WAYS:%=$(BUILD)/lint/%.way) \
	$(PROGRAMS:%=$(BUILD)/lint/%.warnings) $(PROGRAMS:%=$(BUILD)/lint/%.tidy)
	@echo 'lint: clean'

format:
	@clang-format -i $(SOURCES)

lint-format:
	@clang-format --dry-run --Werror $(SOURCES)

lint-scripts:
	@shellcheck -x $(SCRIPTS)

# A folder includes only those before it.
LAYERS := platform base backends data io net job worker store checkpoint round vote coordinator recovery \
	driver api readers testing
lint-layers:
	@awk -v layers='$(LAYERS)' 'BEGIN { for (n = split(layers, name); n; n--) level[name[n]] = n } \
		function folder(path, parts, n) { n = split(path, parts, "/"); return parts[n - 1] } \
		/^#include "\.\./ && !(level[folder($$2)] && level[folder($$2)] < level[folder(FILENAME)]) { print FILENAME ": " $$0; bad = 1 } \
		END { exit bad }' $(filter-out ftmr.h,$(HEADERS))

# Built for the simulator, the library may call only the platform, and what has no effect.
PURE := ftmr_.*|_.*|(mem|str).*|v?snprintf|f(printf|puts|putc|write|error|close)|(c|re|m)alloc|posix_memalign|free|qsort|abort|(new|use|free)locale|inflate.*|zError
lint-seam: $(BUILD)/lint/seam.o
	@! nm -uj $< | grep -vxE '$(PURE)' | sed 's/$$/ is called outside ftmr\/platform/' | grep .

$(BUILD)/lint/seam.o: test/compile/everything.c $(HEADERS)
	@mkdir -p $(@D); gcc $(SIM_FLAGS) -DFTMR_WITH_ZLIB -Werror -fkeep-inline-functions -c $< -o $@

# Each header compiles alone, which it could not if includes went round.
lint-headers:
	@for header in $(filter-out ftmr/platform/%,$(HEADERS)); do \
		printf '#include "%s"\nint x;' $$header | gcc -std=c11 $(WARNINGS) -Werror $(LINT_FLAGS) -fsyntax-only -xc - || exit; done
	@for flag in $(foreach backend,$(BACKENDS),$(flag_$(backend))) -DFTMR_PORTABLE; do for compiler in gcc clang; do \
		$$compiler -std=c11 $(WARNINGS) -Werror -I. $(MPI_INCLUDES) $$flag -fsyntax-only test/compile/everything.c || exit; done; done

$(BUILD)/lint/%.way: test/compile/everything.c $(HEADERS)
	@mkdir -p $(@D); echo "lint $*"
	@$(word 1,$(subst _, ,$*)) $(if $(findstring ++,$*),-xc++) -std=$(word 2,$(subst _, ,$*)) \
		-O$(word 3,$(subst _, ,$*)) $(WARNINGS) -Werror $(LINT_FLAGS) -c $< -o $@

$(BUILD)/lint/%.warnings: % $(filter %.h,$(SOURCES))
	@mkdir -p $(@D)
	@gcc $(call language_of,$<) -O2 $(WARNINGS) -Werror $(LINT_FLAGS) -c $< -o $@
	@clang $(call language_of,$<) $(WARNINGS) -Werror $(LINT_FLAGS) -fsyntax-only $<

$(BUILD)/lint/%.tidy: % $(filter %.h,$(SOURCES)) .clang-tidy
	@mkdir -p $(@D); echo "lint $<"
	@clang-tidy --quiet $< -- $(call language_of,$<) $(LINT_FLAGS) -DFTMR_CHECK_INVARIANTS $(ANALYSIS_BUDGET) 2>$@.log || { cat $@.log; exit 1; }
	@touch $@
