# shellcheck shell=bash
# The recipes in docs/recipes.md, run with jq, OpenTofu and kubectl.
need_conda opentofu terraform-provider-external kubernetes-client
export BERTH_TOOLS=$CONDA_ENV
need_python
need_packages jq
need_build berth
run_pytest tests/interop -m recipes
