"""Users' odd jobs, a ledger that goes back in time, and a controller that cannot do its work."""

import shutil
import time

import pytest
from support.slurm import until
from support.slurm_site import HOUR

pytestmark = pytest.mark.slurm

RUN = ("slurm", "run", "--cluster=hpc", "--fence=lab")
PARTITIONS = ["gpu Nodes=ALL Default=YES MaxTime=60"]


def test_odd_jobs_neither_stall_the_controller_nor_outstay_a_booking(slurm_site):
    site = slurm_site(2, partitions=PARTITIONS)
    slurm = site.slurm
    assert "cannot read Slurm" in site.key.berth.with_env(PATH="/nowhere")(*RUN, status=1).stderr
    assert "may not make reservations" in slurm.runner(site.key.berth, "cy")(*RUN, status=1).stderr

    slurm.submit("cy", "--time=1", "--begin=now+99999999weeks")
    course = ("ReservationName=course", "Users=ada", "Nodes=n[1-2]", "StartTime=now+9days", "Duration=60")
    slurm.run("scontrol", "create", *course)
    site.start_controller("--lease=0")
    booking = site.book(2, time.time() + 5, HOUR)
    part = (f"--reservation={booking.name}", "--exclusive", "--time=30")
    job = slurm.submit("ada", *part, ":", *part)
    site.run_of(job)

    # A user may move a running job. This is the second part of a heterogeneous one.
    slurm.run("scontrol", "update", f"JobId={int(job) + 1}", "ReservationName=course", user="ada")
    booking.cancel()
    until(lambda: slurm.jobs()[job]["Restarts"] == "1", 20)
    assert "cannot" not in site.log

    # Slurm refuses to remove a reservation that a job waits for. The controller asks ever less often.
    fence = next(name for name in slurm.reservations() if name.startswith("berth-hpc-fence-"))
    slurm.submit("root", "--hold", "--time=1", f"--reservation={fence}")
    slurm.run("scontrol", "update", f"ReservationName={fence}", "Duration=600")
    until(lambda: f"cannot remove {fence}" in site.log)
    before = slurm.calls()["REQUEST_DELETE_RESERVATION"]
    site.await_rounds(14)
    assert slurm.calls()["REQUEST_DELETE_RESERVATION"] - before < 8


def test_a_job_runs_on_when_the_server_is_restored_from_before_its_booking(slurm_site, tmp_path):
    site = slurm_site(1, partitions=PARTITIONS)
    server = site.server
    site.start_controller("--lease=0")
    server.stop()
    shutil.copytree(server.data, tmp_path / "backup")
    server.start()
    booking = site.book(1, time.time() + 5, HOUR)
    job = site.submit(booking, "ada")
    site.run_of(job)

    server.stop()
    shutil.rmtree(server.data)
    shutil.copytree(tmp_path / "backup", server.data)
    server.start()
    until(lambda: "n1" in site.leases())
    site.await_rounds(6)
    assert site.slurm.jobs()[job]["JobState"] == "RUNNING"
    assert not site.run_of(job).warnings
    assert f"the ledger does not know {booking.name}" in site.log
