# shellcheck shell=bash
# The code that starts threads, under TSan: its C++ tests, and the whole server with replicas, drivers and webhooks.
use_preset tsan
need_apt postgresql
need_python
run_gtests os http aws
need_build berth
# The tests kill servers, so a race must show in a file and not only in an exit status.
export TSAN_OPTIONS=log_path=$BERTH_RESULTS/race
run_pytest tests/interop/test_{replicas,drivers,webhooks,serve}.py
for report in "$BERTH_RESULTS"/race.*; do
  [[ ! -e $report ]] || die "$(cat "$report")"
done
