"""Follows docs/start-booking.md. In place of ssh, a script prints its arguments."""

import re
from pathlib import Path

from support.pages import code_block, run_script
from support.runner import ROOT

PAGE = "start-booking.md"
PAGES_URL = "https://gpus.example.edu:8773"


def test_from_a_key_to_a_shell(berth, serve, tmp_path):
    lab = serve(ROOT / "examples/lab.yaml")
    ada = lab.account("ada")
    (tmp_path / "ssh").write_text('#!/bin/sh\necho ssh "$@"\n')
    (tmp_path / "ssh").chmod(0o755)
    terminal = berth.with_env(PATH=f"{tmp_path}:{berth.env['PATH']}")
    settings = code_block(PAGE, "YOUR_SECRET").replace(PAGES_URL, lab.url)
    settings = settings.replace("YOUR_KEY_ID", ada.access_key_id).replace(
        "YOUR_SECRET", ada.secret_access_key
    )

    def run(commands):
        return run_script(terminal, f"exec 2>&1\n{settings}{commands}", tmp_path)

    def without_names(text):
        return re.sub(r"\b(i|cr)-\w+|\S+/\.ssh", "", text)

    assert "no limit" in run(code_block(PAGE, "berth doctor"))
    # ssh-keygen takes the home from the password file, so it is told where to write.
    (Path(berth.env["HOME"]) / ".ssh").mkdir()
    run(code_block(PAGE, "ssh-keygen").strip() + " -N '' -f ~/.ssh/id_ed25519")

    asked = code_block(PAGE, "Book it?").removesuffix("Book it? [y/N]\n")
    assert run(code_block(PAGE, "berth book").strip() + " --yes").startswith(asked)
    shell = run(code_block(PAGE, "berth ssh\n"))
    assert without_names(shell).startswith(without_names(code_block(PAGE, "Launched")))
    again = run(code_block(PAGE, "nvidia-smi"))
    assert "10.0.1.1 nvidia-smi" in again and "Launched" not in again

    [booking] = [row["id"] for row in ada.berth.json("ls") if row["kind"] == "booking"]
    assert "two minutes" in run(code_block(PAGE, "berth cancel").replace("ID\n", f"{booking} --yes"))
