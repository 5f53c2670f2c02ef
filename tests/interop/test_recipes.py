"""Runs docs/recipes.md as it is written."""

import json
import os
import sys
from pathlib import Path

import pytest
import yaml
from support.mock_aws import Refusal
from support.pages import beside, save_file

pytestmark = pytest.mark.recipes

DEPLOYMENT = """
apiVersion: apps/v1
kind: Deployment
metadata: {name: inference}
spec: {template: {spec: {containers: [{name: model, image: model}]}}}
"""


@pytest.fixture(autouse=True)
def reservations(mock_aws):
    mock_aws.reserve("p5.48xlarge", "us-east-2a", 8, 2)
    mock_aws.reserve("p5.48xlarge", "us-east-2b", 8, 4)
    mock_aws.reserve("p5.48xlarge", "us-west-2c", 8, 5)
    mock_aws.reserve("g6.xlarge", "us-east-1a", 8, 0)


def test_cron(on_aws, mock_aws, tmp_path):
    script, bash = save_file("recipes.md", "idle-gpus", tmp_path), beside(on_aws, "bash")
    lines = bash(script).stdout.splitlines()
    assert (len(lines), lines[0]) == (3, "cr-00000000000000003: 5 idle p5.48xlarge in us-west-2c")
    mock_aws.reservations.clear()
    quiet = bash(script)
    assert quiet.stdout + quiet.stderr == ""
    mock_aws.inject(Refusal("AuthFailure"), region="us-east-2")
    assert "us-east-2" in bash(script, status=3).stderr


def test_terraform(on_aws, mock_aws, tmp_path):
    for name in ("pick-zone", "main.tf"):
        save_file("recipes.md", name, tmp_path)
    [provider] = [
        p
        for p in Path(os.environ["BERTH_TOOLS"]).rglob("terraform-provider-external*")
        if p.suffix != ".json" and p.is_file()
    ]
    mirror = (
        tmp_path
        / "mirror"
        / "registry.opentofu.org"
        / "hashicorp"
        / "external"
        / "2.0.0"
        / provider.parent.name
    )
    mirror.mkdir(parents=True)
    (mirror / provider.name).symlink_to(provider)

    tofu = beside(on_aws, "tofu")
    tofu("init", "-plugin-dir", tmp_path / "mirror", cwd=tmp_path)
    tofu("apply", "-auto-approve", cwd=tmp_path)
    assert tofu("output", "-raw", "zone", cwd=tmp_path).stdout == "us-west-2c"
    mock_aws.reservations.clear()
    assert "no reservation has room" in " ".join(
        tofu("plan", "-no-color", cwd=tmp_path, status=1).stderr.split()
    )


def test_node_affinity(on_aws, tmp_path):
    script = save_file("recipes.md", "pin-to-reservations", tmp_path)
    (tmp_path / "deployment.yaml").write_text(DEPLOYMENT)
    bash = beside(on_aws.with_env(KUBERNETES_MASTER=on_aws.env["AWS_ENDPOINT_URL"]), "bash")
    pod = yaml.safe_load(bash(script, "p5.48xlarge", tmp_path / "deployment.yaml").stdout)["spec"][
        "template"
    ]["spec"]
    [term] = pod["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"][
        "nodeSelectorTerms"
    ]
    assert term["matchExpressions"][0]["values"] == ["us-east-2a", "us-east-2b", "us-west-2c"]
    assert pod["containers"][0]["name"] == "model"
    assert (
        "nothing is reserved" in bash(script, "p4d.24xlarge", tmp_path / "deployment.yaml", status=5).stderr
    )


def test_ray(on_aws, tmp_path):
    done = beside(on_aws, sys.executable)(save_file("recipes.md", "ray_zones.py", tmp_path), "p5.48xlarge")
    assert json.loads(done.stdout) == {
        "provider": {"type": "aws", "region": "us-east-2", "availability_zone": "us-east-2b,us-east-2a"}
    }
