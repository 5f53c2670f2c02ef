# shellcheck shell=bash
# The C++ tests.
has python3 || need_packages python3
run_gtests
