# The cmocka tests.
# shellcheck shell=bash

test_unit_base() { "$BUILD/unit/base_test"; }
test_unit_base_portable() { "$BUILD/unit/portable_test"; }
test_unit_data() { "$BUILD/unit/data_test"; }
test_unit_plan() { "$BUILD/unit/plan_test"; }
test_unit_protocol() { "$BUILD/unit/protocol_test"; }
test_unit_readers() { timeout 120 "$BUILD/unit/readers_test"; }
test_unit_guest() {
    needs localedef /usr/share/i18n/locales/de_DE
    localedef -i de_DE -f ISO-8859-1 ./commas
    LOCPATH=$PWD timeout 120 "$BUILD/unit/guest_test"
}
test_unit_sample() { timeout 120 "$BUILD/$MAIN_BACKEND/wordcount_test"; }
