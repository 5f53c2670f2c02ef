# shellcheck shell=bash
# Single sign-on against a real identity provider: from a terminal, with AWS's tools, and in Chromium.
need_conda nodejs=22
need_npm tests/interop/oidc
need_conda opentofu terraform-provider-aws
export TOFU_PLUGINS=$CONDA_ENV/plugins
need_python
need_packages openssl postgresql
need_browser
need_build berth
# These mostly wait for access to run out.
run_pytest tests/interop/test_login.py tests/interop/test_sso*.py --numprocesses $((JOBS + 1)) --dist worksteal -m sso
run_browser_tests tests/web/sso.test.mjs
