# shellcheck shell=bash
# The C++ tests.
need_build all
GTEST_OUTPUT=xml:$BERTH_RESULTS/ ctest --test-dir "$BUILD" --parallel "$JOBS" --timeout 600 --output-on-failure
