# shellcheck shell=bash
# The controller on a real Kubernetes control plane, with stand-ins for the kubelets.
need_kubernetes
need_packages jq
need_python
need_build berth
PYTHONPATH=$ROOT/tests/interop run_pytest tests/controllers/kube
