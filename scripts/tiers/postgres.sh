# shellcheck shell=bash
# The store's tests on PostgreSQL, and replicas of the built program under faults.
need_python
need_packages libfaketime postgresql
need_build berth store_test
python tests/interop/support/postgres.py "$BUILD/tests/store/store_test" --gtest_brief=1 \
  --gtest_filter='*/PostgreSQL' --gtest_output="xml:$BERTH_RESULTS/store.xml"
run_pytest tests/interop -m postgres
