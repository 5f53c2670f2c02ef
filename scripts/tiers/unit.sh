# shellcheck shell=bash
# The C++ tests.
run_gtests
