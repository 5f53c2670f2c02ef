# shellcheck shell=bash
# The SSH node driver, against a real sshd. Debian's would also start a service on every address.
need_conda openssh
need_python
need_apt procps
need_build berth
run_pytest tests/interop -m ssh
