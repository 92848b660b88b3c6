# The simulator, which needs no MPI. Included by test/tests.mk.

SIM_FLAGS := -std=c11 $(TEST_FLAGS) -DFTMR_SIMULATED -I. -Itest/sim/include
SIM_PLATFORM := clock disk faults network process
SIM_OBJECTS := $(patsubst %,$(BUILD)/sim/%.o,$(SIM_PLATFORM) program trial main)
SIM_LINK := -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=reallocarray,--wrap=free

.PHONY: check-sim check-planted

$(BUILD)/sim/%.o: test/sim/%.c test/sim/sim.h $(wildcard test/programs/*.h) $(HEADERS)
	@mkdir -p $(@D); echo "cc $@"
	@$(CC) $(SIM_FLAGS) $(WARNINGS) -O2 -g -c $< -o $@

$(BUILD)/sim/sim: $(SIM_OBJECTS)
	@$(CC) $^ $(SIM_LINK) -lm -o $@

$(BUILD)/sim/scale: $(patsubst %,test/sim/%.c,$(SIM_PLATFORM) scale) test/sim/sim.h $(HEADERS)
	@mkdir -p $(@D); echo "cc $@"
	@$(CC) $(filter-out -DFTMR_CHECK_INVARIANTS,$(SIM_FLAGS)) -DMOST_RANKS=4096 $(WARNINGS) -O2 -g $(filter %.c,$^) $(SIM_LINK) -lm -o $@

check-sim:
	$(AGAIN) -s $(BUILD)/sim/sim
	@$(BUILD)/sim/sim $(or $(SEED),1) $(or $(COUNT),2000) $(JOBS)

check-planted: $(BUILD)/sim/sim $(BUILD)/flags
	@CC='$(CC)' SIM_FLAGS='$(SIM_FLAGS)' SIM_LINK='$(SIM_LINK)' test/sim/planted.sh $(BUILD) '$(ONLY)'
