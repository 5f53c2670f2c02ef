# shellcheck shell=bash
# Measured use, from a real Prometheus, and the server's own metrics, checked by promtool.
need_python
need_packages openssl
need_build berth
{ has prometheus && has promtool; } || need_unpacked prometheus
# These mostly wait.
run_pytest tests/interop --numprocesses 4 -m prometheus
