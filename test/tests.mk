# The tests and the long checks, included by the Makefile.

UNITS := $(patsubst test/unit/%.c,$(BUILD)/unit/%,$(wildcard test/unit/*_test.c)) $(BUILD)/unit/portable_test
UNIT_FILES := $(wildcard test/unit/*.h) $(HEADERS) $(BUILD)/flags
MAIN_BACKEND := $(or $(filter ulfm-wc,$(BACKENDS)),abort-restart)

# Every backend runs these; the other samples add no new way to fail, so one backend runs them.
EVERYWHERE := wordcount pagerank bfs model scenario host
ONCE := sizes sort components sssp triangles suffixes kmers kmeans blast wordcount_test

# abort-restart is tested on the system's MPIs too, each in a build folder of its own.
OTHER_MPIS := $(foreach mpi,openmpi mpich,$(if $(shell command -v mpicc.$(mpi)),$(mpi)))

TRIALS := check-crash-points check-kills check-corruptions
count_crash-points := 10000
count_kills := 500
count_corruptions := 500

RANKS ?= 64 128 256 512 1024 2048

.PHONY: $(OTHER_MPIS:%=on-%) test-setup suite-programs released-programs $(TRIALS) check-fuzz check-nodes check-slurm \
	check-files check-asan check-tsan check-coverage check-scale

include test/sim/sim.mk

test: test-setup
	@test/run.sh $(BUILD) '$(ONLY)'

test-setup:
	$(SETUP) build test
	$(AGAIN) test-programs

check-fuzz check-files: check-%: test-setup
	@test/proof/$*.sh $(BUILD)

check-asan check-tsan check-coverage: check-%: test-setup
	@test/proof/instrumented.sh $(BUILD) $*

check-scale: test-setup
	@test/proof/scale.sh $(BUILD) $(RANKS)

check-nodes check-slurm: check-%: test-setup
	$(SETUP) $*
	@test/proof/$*.sh $(BUILD)

$(TRIALS): check-%: test-setup
	@test/proof/trials.sh $(BUILD) $* $(or $(COUNT),$(count_$*)) $(or $(SEED),1)

test-programs: suite-programs released-programs $(BUILD)/single/ftmr.h $(OTHER_MPIS:%=on-%) \
	$(if $(shell command -v smpicc),$(BUILD)/on-simgrid)

suite-programs: $(foreach backend,$(BACKENDS),$(EVERYWHERE:%=$(BUILD)/$(backend)/%)) \
	$(ONCE:%=$(BUILD)/$(MAIN_BACKEND)/%) $(UNITS) $(TOOLS) $(BUILD)/gen $(BUILD)/sabotage.so $(BUILD)/sim/sim $(BUILD)/sim/scale

$(OTHER_MPIS:%=on-%): on-%:
	@$(MAKE) -s --no-print-directory MPICC=mpicc.$* MPIRUN=mpirun.$* BUILD=$(BUILD)/$* \
		$(BUILD)/$*/abort-restart/pagerank $(BUILD)/$*/abort-restart/wordcount $(BUILD)/$*/ftmr-run

$(BUILD)/unit/%: test/unit/%.c $(UNIT_FILES)
	@mkdir -p $(@D); echo "cc $@"
	@$(COMPILE) $(TEST_FLAGS) -lcmocka

# These take longer to optimise than to run.
$(BACKENDS:%=$(BUILD)/%/host) $(BUILD)/unit/plan_test $(BUILD)/unit/protocol_test: TEST_FLAGS += -O0

$(BUILD)/unit/portable_test: test/unit/base_test.c $(UNIT_FILES)
	@mkdir -p $(@D); echo "cc $@"
	@$(COMPILE) $(TEST_FLAGS) -DFTMR_PORTABLE -lcmocka

# The programs of the last release, against today's header.
RELEASED := wordcount sort pagerank bfs components kmers kmeans blast wordcount_test index readme model
released-programs: $(RELEASED:%=$(BUILD)/released/%)

$(BUILD)/released/.unpacked: test/fixtures/release-0.1.tar.gz
	@mkdir -p $(@D); tar -xmf $< -C $(@D) --strip-components=1 programs; touch $@

$(BUILD)/released/%: $(BUILD)/released/.unpacked $(HEADERS) $(BUILD)/flags
	@echo "cc $@"
	@$(MPICC) -std=c11 -Werror=implicit-function-declaration -pthread -I. $(flag_$(MAIN_BACKEND)) \
		$(if $(filter model,$*),-D_GNU_SOURCE) $@.c -o $@ $(ZLIB) -lm -lcmocka

$(BUILD)/sabotage.so: test/programs/sabotage.c $(BUILD)/flags
	@$(MPICC) -std=c11 -D_GNU_SOURCE $(WARNINGS) -O2 -shared -fPIC -Wl,--as-needed $< -o $@

METERED := calloc realloc free madvise open MPI_Issend MPI_Improbe MPI_Imrecv MPI_Request_get_status \
	MPI_Wait MPI_Finalize
$(BUILD)/on-simgrid: samples/wordcount.c test/proof/meter.c $(HEADERS)
	@echo "cc $@"
	@smpicc -std=c11 -D_GNU_SOURCE -DSMPI_NO_OVERRIDE_MALLOC -O1 -I. $(filter %.c,$^) $(METERED:%=-Wl,--wrap=%) -o $@

$(BUILD)/gen: test/bench/gen.c
	@mkdir -p $(@D); $(CC) -O2 $< -o $@ -lm
