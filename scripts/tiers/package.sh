# shellcheck shell=bash
# The .deb, `cmake --install` from a clone, and FetchContent. The last two see only what is committed.
need_packages git man-db systemd zsh
need_python
scripts/package
run_pytest tests/interop -m package
