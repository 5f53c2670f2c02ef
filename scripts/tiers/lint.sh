# shellcheck shell=bash
# Formatting, static analysis and the project's own rules. Each checker counts as one test.
scripts/lint --junit "$BERTH_RESULTS/lint.xml"
