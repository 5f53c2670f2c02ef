# shellcheck shell=bash
# The same few thousand generated inputs for each parser. scripts/fuzz goes on for longer.
scripts/fuzz --replay
