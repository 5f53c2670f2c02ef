# shellcheck shell=bash
# The console, in Chromium, against the built program.
need_browser
need_packages libfaketime
need_build berth
shopt -s extglob
run_browser_tests tests/web/!(sso).test.mjs
