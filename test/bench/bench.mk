# The benchmarks, included by the Makefile. RUNS sets how many rounds count, and ONLY picks jobs.

BENCHES := bench bench-release bench-sweep bench-matrix bench-faults bench-science bench-paper bench-scale bench-sizes
.PHONY: $(BENCHES) bench-setup bench-programs

bench: bench-setup
	@test/bench/peers.sh $(BUILD) headline

bench-sweep: bench-setup
	@test/bench/peers.sh $(BUILD) sweep

bench-matrix: bench-setup
	$(AGAIN) BUILD=$(BUILD)/native MPICC=$(MPICC) CFLAGS='$(CFLAGS) -march=native' \
		$(addprefix $(BUILD)/native/$(MAIN_BACKEND)/,$(SAMPLES) jobs)
	@test/bench/matrix.sh $(BUILD)

bench-release bench-faults bench-science bench-paper bench-sizes: bench-%: bench-setup
	@test/bench/$*.sh $(BUILD)

bench-scale: $(BUILD)/sim/scale
	$(SETUP) bench
	@test/bench/scale.sh $(BUILD) $(or $(SIMULATED_RANKS),64 256 1024)

bench-setup:
	$(SETUP) build bench
	$(AGAIN) bench-programs

bench-programs: all $(BUILD)/gen $(BUILD)/mrmpi_peer $(foreach backend,$(BACKENDS),$(BUILD)/$(backend)/jobs) $(addprefix $(BUILD)/$(MAIN_BACKEND)/,scenario sizes sleeping_loop queries) $(BUILD)/sabotage.so

$(BUILD)/%/jobs: test/bench/jobs.c $(HEADERS) $(BUILD)/flags
	@mkdir -p $(@D); echo "cc $@"
	@$(COMPILE) $(flag_$*)

$(BUILD)/%/queries: test/bench/queries.c $(HEADERS) $(BUILD)/flags
	@mkdir -p $(@D); echo "cc $@"
	@$(COMPILE) $(flag_$*)

$(BUILD)/%/sleeping_loop: test/bench/sleeping_loop.c $(HEADERS) $(BUILD)/flags
	@mkdir -p $(@D); echo "cc $@"
	@$(COMPILE) -D_GNU_SOURCE $(flag_$*)

# Debian's MR-MPI is built for the system's Open MPI.
$(BUILD)/mrmpi_peer: test/bench/mrmpi_peer.c test/bench/mrmpi_capi.cpp
	mpicc.openmpi -std=c11 -O3 -c $< -o $@.o
	mpicxx.openmpi -O3 $@.o test/bench/mrmpi_capi.cpp -lMapReduceMPI -o $@
