# shellcheck shell=bash
# Ray and Ansible, from launch to a command on the node, through the SSH driver and real sshds.
unshare --mount --net --pid --fork --mount-proc true 2>/dev/null ||
  unavailable "needs root and namespaces, to give the nodes accounts and a network of their own"
need_conda ansible boto3 ray-default rsync
export BERTH_LAUNCHERS=$CONDA_ENV
need_conda openssh
need_python
need_packages iproute2 procps
need_build berth
# Each spends much of its time waiting.
run_pytest tests/interop/test_launchers.py --numprocesses 2 -m launchers
