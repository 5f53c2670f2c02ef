# shellcheck shell=bash
# The client library, installed, and its examples built against that copy and run.
need_python
need_build berth berth_library
run_pytest tests/interop -m library
