# shellcheck shell=bash
# The controller on a real Kubernetes control plane, with stand-ins for the kubelets.
need_apt openssl
need_conda etcd kubernetes-client=1.34 kubernetes-server=1.34
need_python
need_build berth
run_pytest tests/kube
