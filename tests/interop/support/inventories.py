"""Reads what berth fleet import printed."""

import yaml


def sold(done):
    """The model and number of GPUs of each island's nodes."""
    fleet = yaml.safe_load(done.stdout)
    described = {t["name"]: (t["accelerator"], t["accelerators"]) for t in fleet.get("instance_types", [])}
    return {
        str(island["nodes"]): described.get(island["instance_type"], island["instance_type"])
        for island in fleet["islands"]
    }


def listed(done, *keys):
    return [tuple(island[key] for key in keys) for island in yaml.safe_load(done.stdout)["islands"]]


def warnings(done):
    return "\n".join(line for line in done.stderr.splitlines() if line.startswith("warning: "))
