"""The real program under load, killed and starved of disk. scripts/faults runs the long version."""

import os
import random
import shlex
import subprocess
from decimal import Decimal
from pathlib import Path

import pytest
from support.history import BLOCK_NODES, FLEET, Booking, Load, check_account, check_capacity, eventually
from support.runner import Berth
from support.server import Server

KILLS = int(os.environ.get("BERTH_KILLS", "5"))


def test_kills_lose_oversell_and_repeat_nothing(serve, berth):
    server = serve(FLEET, clock=None)
    load = Load([server])
    chance = random.Random(1)
    with load.running():
        for _ in range(KILLS):
            server.kill()
            server.start()
            load.await_bookings(chance.randint(1, 10))
    print(f"\n{KILLS} kills: {load.check(server)}")
    assert berth.json("admin", "verify", "--data", server.data)["sound"]


def test_a_full_disk_gets_retryable_errors_and_service_resumes_by_itself(berth, tmp_path):
    unshare = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "true"], check=False).returncode != 0:
        pytest.skip("needs a mount namespace, for a small disk")
    data = tmp_path / "data"
    data.mkdir()
    on_small_disk = tmp_path / "on-small-disk"
    mount = f'mount -t tmpfs -o size=64m small {shlex.quote(str(data))} && exec "$0" "$@"'
    on_small_disk.write_text(
        f'#!/bin/sh\nexec {shlex.join([*unshare, "sh", "-c", mount, str(berth.binary)])} "$@"\n'
    )
    on_small_disk.chmod(0o755)
    server = Server(Berth(on_small_disk, berth.env), tmp_path, FLEET, None)
    server.start()
    try:
        server.data = Path(f"/proc/{server.process.pid}/root{data}")
        load = Load([server])
        with load.running():
            with pytest.raises(OSError, match="No space left"):
                (server.data / "ballast").write_bytes(bytes(64 << 20))
            eventually(lambda: "disk is full" in server.log and sum(one.retries for one in load.clients) > 50)
            (server.data / "ballast").unlink()
        print(f"\nA full disk: {load.check(server)}")
    finally:
        status = server.stop()
    assert status == 0


def kinds(problems):
    return [problem.partition(":")[0] for problem in problems]


def test_the_check_of_histories_finds_each_kind_of_fault():
    first = Booking(10, asked=0, answered=1, id="cr-1", cancel_asked=4, cancel_answered=5)
    assert kinds(check_capacity([first, Booking(10, 3, 6, "cr-2"), Booking(10, 2, 3)])) == []
    assert kinds(check_capacity([first, Booking(10, 2, 3, "cr-2")])) == ["oversold"]
    assert kinds(check_capacity([first, Booking(10, 6, 7)])) == ["refused"]
    block = Booking(BLOCK_NODES, 0, 1, "cr-3", block=("1", "3"), fee=Decimal(7))
    assert kinds(check_capacity([block, Booking(1, 0, 1, "cr-4", block=("2", "4"))])) == ["oversold"]

    assert kinds(check_account([first, block], {"cr-1": "cancelled", "cr-3": "active"}, 7)) == []
    assert kinds(check_account([first, block], {"cr-1": "active"}, 7)) == ["lost", "lost"]
    assert kinds(check_account([block], {"cr-3": "active", "cr-4": "active"}, 14)) == [
        "booked twice",
        "charged wrongly",
    ]
