# shellcheck shell=bash
# The C++ tests of the parsers, the ledger and its storage, under ASan and UBSan.
use_preset asan
# Fewer seeds, since each takes fifty times as long here.
BERTH_RUNS=3 run_gtests core crypto os json http aws fleet ledger store service
