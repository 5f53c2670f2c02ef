# shellcheck shell=bash
# The C++ tests of the code that reads outside input, under ASan and UBSan.
use_preset asan
run_gtests core crypto os http aws fleet
