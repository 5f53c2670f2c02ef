"""A real Kubernetes control plane with stand-in kubelets, for tests and benchmarks."""
