# Quick seeded slices of the long checks.
# shellcheck shell=bash

slice() { TEST_JOBS=1 "$ROOT/test/proof/trials.sh" "$BUILD" "$@"; }

test_slice_of_crash_points() { slice crash-points 20; }
test_slice_of_corruptions() { slice corruptions 12; }
test_slice_of_random_programs() { slice random 3; }

test_slice_of_simulated_ranks() {
    needs "$BUILD/simulated"
    LIMIT=60 "$ROOT/test/proof/scale.sh" "$BUILD" 24 48
}
