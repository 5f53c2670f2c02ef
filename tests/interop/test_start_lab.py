"""Follows docs/start-lab.md from its first step to its last."""

import re

import pytest
from support.pages import beside, code_block, code_blocks, listening, run_script
from support.runner import ROOT

PAGE = "start-lab.md"

# Stands in for ssh, for the driver and for people alike. test_ssh_booking.py has a real sshd.
SSH = """#!/bin/sh
case "$*" in
  *" -G "*) printf 'hostname 127.0.0.1\\nport 22\\n' ;;
  *"sh -s") cat >>"$0.orders" ;;
  *) echo "ssh $*" ;;
esac
"""


def step(marker):
    """The page's block, on loopback and with the driver of this checkout."""
    text = code_block(PAGE, marker).replace("10.0.1.", "127.0.0.").replace("/opt/berth", str(ROOT))
    text = text.replace("https://gpus.example.edu:8773", "$SERVER").replace(" --listen 0.0.0.0:8773", "")
    return text.replace("DNS:gpus.example.edu", "IP:127.0.0.1")


@pytest.fixture
def lab(berth, tmp_path):
    """Runs berth with an SSH key of its own, and the stand-in for ssh."""
    ssh = tmp_path / "bin/ssh"
    ssh.parent.mkdir()
    ssh.write_text(SSH)
    ssh.chmod(0o755)
    (tmp_path / ".ssh").mkdir()
    beside(berth, "ssh-keygen")("-t", "ed25519", "-N", "", "-f", tmp_path / ".ssh/id_ed25519")
    return berth.with_env(PATH=f"{ssh.parent}:{berth.env['PATH']}", HOME=str(tmp_path))


def test_a_lab_goes_from_a_fleet_file_to_a_login_and_a_backup(lab, tmp_path):
    done = set()

    def run(url, *markers, **changes):
        done.update(code_block(PAGE, marker) for marker in markers)
        script = "exec 2>&1\n" + "".join(map(step, markers))
        for old, new in changes.items():
            script = script.replace(old, new)
        return run_script(lab.with_env(SERVER=url), script, tmp_path)

    fleet = tmp_path / "fleet.yaml"
    fleet.write_text(step("# fleet.yaml"))
    checked = run("", "berth fleet check")
    assert code_block(PAGE, "The fleet is valid") in checked and "warning" not in checked

    run("", "openssl req")
    with listening(lab, step("berth serve"), tmp_path) as url:
        assert url.startswith("https://")
        run(url, "berth doctor", "BatchMode")

    fleet.write_text(fleet.read_text() + step("driver:"))
    with listening(lab, step("berth serve"), tmp_path) as url:
        added = run(url, "berth doctor", "berth user add")
        key_id = re.findall(r"^ACCESS KEY ID +(\S+)", added, re.MULTILINE)[-1]
        secret = re.findall(r"^SECRET ACCESS KEY +(\S+)", added, re.MULTILINE)[-1]

        answers = {"ADAS_KEY_ID": key_id, "ADAS_SECRET": secret, "berth book": "berth book --yes"}
        booked = run(url, "berth book", **answers)
        timeless = [line for line in step("Book it?").splitlines()[:-1] if not re.match("  |Cost", line)]
        assert set(timeless) <= set(booked.splitlines())
        assert re.search(r"^ssh .*berth-i-\w+.* nvidia-smi -L$", booked, re.MULTILINE)
        assert "of 40 GPU-hours" in booked and "of 2000 GPU-hours" in booked
        orders = (tmp_path / "bin/ssh.orders").read_text()
        assert "gpus='0 1'" in orders and "kept, on this node only, for 7 days" in orders

        assert run(url, "berth doctor", "berth admin node restore").count(" healthy ") == 8

        assert f"{url}/#sign-in=" in run(url, "berth doctor", "berth console", "berth admin backup")

    [backup] = (tmp_path / "data/backups").iterdir()
    lab("admin", "verify", "--data", backup)
    assert done | {code_block(PAGE, "berth serve")} == set(code_blocks(PAGE, "sh"))
