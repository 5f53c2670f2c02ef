# shellcheck shell=bash
# The console, in Chromium, against the built program.
need_browser
need_apt libfaketime
need_build berth
node --test --test-reporter=spec --test-reporter-destination=stdout \
  --test-reporter=junit --test-reporter-destination="$BERTH_RESULTS/web.xml" tests/web/*.test.mjs
