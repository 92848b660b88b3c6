# Quick seeded slices of the long checks.
# shellcheck shell=bash

slice() { TEST_JOBS=1 "$ROOT/test/proof/trials.sh" "$BUILD" "$@"; }

test_slice_of_crash_points() { slice crash-points 10; }
test_slice_of_corruptions() { slice corruptions 4; }

# The digest must not depend on the run, nor on which seeds a process has had before.
test_slice_of_the_simulator() {
    timeout 200 "$BUILD/sim/sim" 1 600 1
    [[ $("$BUILD/sim/sim" 2001 60 1 | tail -n 1) == $("$BUILD/sim/sim" 2001 60 3 | tail -n 1) ]]
}

test_slice_of_many_ranks() {
    needs "$BUILD/on-simgrid"
    LIMIT=60 "$ROOT/test/proof/scale.sh" "$BUILD" 32 64
}
