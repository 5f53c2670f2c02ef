# shellcheck shell=bash
# The C++ tests of the code that starts threads, under TSan.
use_preset tsan
run_gtests os http aws
