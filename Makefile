# make                 the samples for each backend that the MPI supports, ftmr-run and ftmr-vote
# make demo            counts words, kills a rank, and compares      (installs what it lacks)
# make test            the unit and fault tests                      (the same)
# make bench | lint    ratios against the peers | format, warnings and static analysis
# make install [PREFIX=/usr/local] | single-header | dist | clean
# The long checks are listed in docs/testing.md.

BUILD ?= build
PREFIX ?= /usr/local
CFLAGS ?= -O2
JOBS ?= $(shell nproc)
GIVEN_MPICC := $(MPICC)
MPICC ?= $(if $(wildcard $(BUILD)/ulfm/.complete),$(abspath $(BUILD))/ulfm/bin/mpicc,mpicc)
MPICC_PATH := $(shell command -v $(firstword $(MPICC)))
MPIRUN ?= $(dir $(MPICC_PATH))$(subst mpicc,mpirun,$(notdir $(MPICC_PATH)))
export OMPI_CC ?= $(CC)
export OMPI_CXX ?= $(CXX)

VERSION := $(shell sed -n 's/^\#define FTMR_VERSION "\(.*\)"/\1/p' ftmr.h)
HEADERS := ftmr.h $(wildcard ftmr/*/*.h backends/*.h)
WARNINGS := -Wall -Wextra -Wpedantic -Wconversion -Wshadow
compiles = $(shell OMPI_CC='$(OMPI_CC)' $(MPICC) -E -I. $(1) >/dev/null 2>&1 && echo yes)
ZLIB := $(if $(call compiles,-include zlib.h -xc /dev/null),-DFTMR_WITH_ZLIB -lz)
BACKENDS := abort-restart $(if $(call compiles,-DFTMR_BACKEND_ULFM_WC backends/backend.h),ulfm-wc ulfm-nwc)
SAMPLES := wordcount sort pagerank bfs components kmers blast kmeans sssp triangles suffixes
TOOLS := $(BUILD)/ftmr-run $(BUILD)/ftmr-vote

flag_abort-restart := -DFTMR_BACKEND_ABORT_RESTART
flag_ulfm-wc := -DFTMR_BACKEND_ULFM_WC
flag_ulfm-nwc := -DFTMR_BACKEND_ULFM_NWC
TEST_FLAGS := -D_GNU_SOURCE -DFTMR_CHECK_INVARIANTS
COMPILE = $(MPICC) -std=c11 $(WARNINGS) $(CFLAGS) -pthread -I. $(filter %.c,$^) -o $@ $(ZLIB) -lm $(LDFLAGS)
SETUP = @MPICC='$(GIVEN_MPICC)' tools/setup.sh $(BUILD)
AGAIN = @$(MAKE) --no-print-directory -j$(JOBS)

.PHONY: all demo demo-programs test test-programs lint format install \
	single-header dist clean FORCE
.DELETE_ON_ERROR:

all: $(foreach backend,$(BACKENDS),$(SAMPLES:%=$(BUILD)/$(backend)/%)) $(TOOLS)

# Changes when the compiler or its flags do, and everything is then built again.
$(BUILD)/flags: FORCE
	@test -n '$(MPICC_PATH)' || { echo 'there is no $(MPICC); `make demo` installs one' >&2; exit 1; }
	@mkdir -p $(BUILD)
	@echo '$(MPICC) $(MPIRUN) $(CFLAGS) $(ZLIB)' | cmp -s - $@ || echo '$(MPICC) $(MPIRUN) $(CFLAGS) $(ZLIB)' >$@

define backend_rules
$(BUILD)/$(1)/%: samples/%.c $(wildcard samples/*.h) $(HEADERS) $(BUILD)/flags
	@mkdir -p $$(@D); echo "cc $$@"
	@$$(COMPILE) $(flag_$(1)) $$(if $$(findstring test,$$*),-lcmocka)
$(BUILD)/$(1)/%: test/programs/%.c $(wildcard test/programs/*.h) $(HEADERS) $(BUILD)/flags
	@mkdir -p $$(@D); echo "cc $$@"
	@$$(COMPILE) $(flag_$(1)) $(TEST_FLAGS)
endef
$(foreach backend,$(BACKENDS),$(eval $(call backend_rules,$(backend))))

$(BUILD)/ftmr-%: tools/run/ftmr-%.c $(wildcard tools/run/*.h) $(HEADERS) $(BUILD)/flags
	@echo "cc $@"
	@$(CC) -std=c11 -D_GNU_SOURCE $(WARNINGS) $(CFLAGS) -DFTMR_MPIRUN='"$(MPIRUN)"' $< -o $@

demo:
	$(SETUP) build demo
	$(AGAIN) demo-programs
	@tools/demo.sh $(BUILD)

demo-programs: $(BUILD)/$(or $(filter ulfm-wc,$(BACKENDS)),abort-restart)/wordcount $(BUILD)/ftmr-run

include test/tests.mk test/lint.mk test/bench/bench.mk

single-header: $(BUILD)/single/ftmr.h

$(BUILD)/single/ftmr.h: $(HEADERS) tools/single-header.sh
	@mkdir -p $(@D)
	tools/single-header.sh >$@

install: $(TOOLS)
	for header in $(HEADERS); do install -D -m 644 $$header '$(DESTDIR)$(PREFIX)/include/ftmr/'$$header; done
	install -D -t '$(DESTDIR)$(PREFIX)/bin' $(TOOLS)
	install -D -m 644 -t '$(DESTDIR)$(PREFIX)/share/ftmr' tools/ftmr.sbatch LICENSE
	install -D -m 644 -t '$(DESTDIR)$(PREFIX)/lib/pkgconfig' tools/packaging/ftmr.pc
	install -D -m 644 -t '$(DESTDIR)$(PREFIX)/lib/cmake/ftmr' tools/packaging/*.cmake
	sed -i 's/@VERSION@/$(VERSION)/' '$(DESTDIR)$(PREFIX)/lib/pkgconfig/ftmr.pc' \
		'$(DESTDIR)$(PREFIX)/lib/cmake/ftmr/ftmrConfigVersion.cmake'

dist:
	@mkdir -p $(BUILD)
	tar -czf $(BUILD)/ftmr-$(VERSION).tar.gz --owner=0 --group=0 --transform 's,^,ftmr-$(VERSION)/,' \
		ftmr.h ftmr backends samples test tools docs Makefile CMakeLists.txt LICENSE *.md .clang-*

# What setup installed stays, since it is slow to get again.
clean:
	if [ -d $(BUILD) ]; then find $(BUILD) -mindepth 1 -maxdepth 1 ! -name ulfm ! -name duckdb -exec rm -rf {} +; fi
