# shellcheck shell=bash
# The built program on public data sets in ../shared.
need_shared data/alibaba-gpu-2023
need_python
need_build berth
run_pytest tests/interop -m data
