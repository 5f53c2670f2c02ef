# shellcheck shell=bash
# The Slurm controller, on real clusters that run real jobs.
need_slurm
need_python
need_build berth
# Slurm's limits are in minutes, so these mostly wait. Each test has a cluster, and needs a process, of its own.
run_pytest tests/interop/test_slurm_*.py --numprocesses 19 -m slurm
