# shellcheck shell=bash
# E-mail, sent to a real SMTP server.
need_python
need_packages openssl python3-aiosmtpd
need_build berth
# These mostly wait.
run_pytest tests/interop --numprocesses $((JOBS + 2)) -m mail
