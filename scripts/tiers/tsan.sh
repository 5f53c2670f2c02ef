# shellcheck shell=bash
# The code that starts threads, under TSan: its C++ tests, and the whole server with replicas, drivers and webhooks.
use_preset tsan
need_packages postgresql
need_python
run_gtests os http aws
need_build berth
run_pytest tests/interop/test_{replicas,drivers,webhooks,serve}.py
