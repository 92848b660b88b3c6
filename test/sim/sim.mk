# The simulator, which needs no MPI. Included by test/tests.mk.

SIM_FLAGS := -std=c11 $(TEST_FLAGS) -DFTMR_SIMULATED -I. -Itest/sim/include
SIM_OBJECTS := $(patsubst test/sim/%.c,$(BUILD)/sim/%.o,$(wildcard test/sim/*.c))
SIM_LINK := -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=reallocarray,--wrap=free

.PHONY: check-sim check-planted

$(BUILD)/sim/%.o: test/sim/%.c test/sim/sim.h $(wildcard test/programs/*.h) $(HEADERS)
	@mkdir -p $(@D); echo "cc $@"
	@$(CC) $(SIM_FLAGS) $(WARNINGS) -O2 -g -c $< -o $@

$(BUILD)/sim/sim: $(SIM_OBJECTS)
	@$(CC) $^ $(SIM_LINK) -o $@

check-sim:
	$(AGAIN) -s $(BUILD)/sim/sim
	@$(BUILD)/sim/sim $(or $(SEED),1) $(or $(COUNT),2000) $(JOBS)

check-planted: $(BUILD)/sim/sim
	@CC='$(CC)' SIM_FLAGS='$(SIM_FLAGS)' SIM_LINK='$(SIM_LINK)' test/sim/planted.sh $(BUILD) '$(ONLY)'
