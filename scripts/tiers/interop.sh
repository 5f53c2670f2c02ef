# shellcheck shell=bash
# The built program, driven by its users' tools: a shell, boto3, the aws CLI and the JavaScript SDK.
need_python
need_packages jq libfaketime openssh-client openssl sqlite3 zsh
need_npm tests/interop/js
need_build berth

# A test that is marked with another tier's name belongs to that tier.
others=$(basename -s .sh scripts/tiers/*.sh | grep -vx interop | xargs)
# Many of these mostly wait.
run_pytest tests/interop --numprocesses $((JOBS + 2)) --dist worksteal -m "not (${others// / or })"
