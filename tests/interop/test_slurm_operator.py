"""What an operator does with Berth on a cluster that is in use: check, observe, adopt, meddle and uninstall."""

import time

import pytest
from support.slurm import expand, until
from support.slurm_site import HOUR, iso, unix

pytestmark = pytest.mark.slurm

SCOPE = ("--cluster=hpc", "--fence=lab")


def changes_asked_of(slurm):
    verbs = ("REQUEST_CREATE", "REQUEST_UPDATE", "REQUEST_DELETE", "REQUEST_KILL", "REQUEST_JOB_REQUEUE")
    return {kind: count for kind, count in slurm.calls().items() if kind.startswith(verbs)}


def reserve_for_the_site(slurm, name, *options):
    slurm.run("scontrol", "create", "reservation", f"ReservationName={name}", "Users=dee", *options)


def test_a_busy_cluster_is_checked_observed_adopted_and_left_with_no_job_killed(slurm_site):
    site = slurm_site(4, partitions=["gpu Nodes=ALL Default=YES MaxTime=INFINITE"])
    slurm = site.slurm
    reserve_for_the_site(slurm, "course", "Nodes=n3", "StartTime=now", "Duration=600")
    jobs = [
        slurm.submit("cy", "--nodelist=n1", "--exclusive"),
        slurm.submit("cy", "--nodelist=n2", "--exclusive", "--time=30"),
        slurm.submit("dee", "--reservation=course", "--time=60"),
    ]
    for job in jobs:
        site.run_of(job)
    # Sold before anyone knew of those jobs.
    promised = site.reserve(4, time.time() + 30, HOUR)
    site.vision.berth("cluster", "associate", promised.id, "hpc")
    as_found, changes = slurm.reservations(), changes_asked_of(slurm)

    findings = site.berth.json("slurm", "check", *SCOPE, status=1)
    assert any(one["level"] == "blocker" and "MaxTime" in one["message"] for one in findings), findings
    assert "course" in str(findings)
    assert "--lease" in site.berth("slurm", "run", *SCOPE, status=1).stderr

    site.launch_controller("--observe-only", "--lease=1m")
    site.await_rounds(3)
    site.stop_controller()
    assert "would lease n[1-4] to the queue, and keep the fence 1m ahead" in site.log
    assert changes_asked_of(slurm) == changes
    assert not site.operator.berth.json("cluster", "list")[0]["connected"]

    site.start_controller("--lease=1m")
    until(lambda: promised.view["state"] == "active" and promised.view["short_by"] == 3)
    site.await_reservation(promised, 1)
    booked = slurm.submit("ada", f"--reservation={promised.name}", "--time=1", seconds=1)
    assert site.await_end(booked).nodes == {"n4"}
    site.await_rounds(3)
    promised.cancel()

    # The queue runs again, but only what fits its lease.
    too_long, fits = slurm.submit("cy", "--time=600"), slurm.submit("cy", "--time=1", seconds=1)
    site.await_end(fits)
    assert slurm.jobs()[too_long]["JobState"] == "PENDING"

    uninstall = ("slurm", "uninstall", "--cluster=hpc", "--yes")
    early = site.submit(site.book(1, time.time() + 24 * HOUR, HOUR), "ada")
    site.stop_controller()
    assert f"job {early} out of its booking, which has not begun" in site.berth(*uninstall).stderr
    assert slurm.reservations() == as_found
    assert not site.leases()
    site.run_of(too_long)
    assert slurm.jobs()[early]["Reason"] == "JobHeldUser"
    assert [(slurm.jobs()[job]["JobState"], slurm.jobs()[job]["Restarts"]) for job in jobs] == [
        ("RUNNING", "0")
    ] * 3


def test_drift_is_repaired_by_two_controllers_that_otherwise_write_nothing(slurm_site):
    site = slurm_site(3)
    slurm, tomorrow = site.slurm, int(time.time()) + 24 * HOUR
    assert not [one for one in site.berth.json("slurm", "check", *SCOPE) if one["level"] == "blocker"]
    assert "blocker" in slurm.runner(site.key.berth, "cy")("slurm", "check", *SCOPE, status=1).stdout

    # The second is named as a cluster called hpc-2 would name its own.
    for name, day in (("course", 3), ("berth-hpc-2-cr-0123456789abcdef0", 4)):
        reserve_for_the_site(slurm, name, "Nodes=n3", f"StartTime=now+{day}days", "Duration=60")
    the_sites = slurm.reservations()
    for _ in range(2):
        site.start_controller("--lease-step=12h")
    booking = site.book(2, tomorrow, HOUR)
    until(lambda: len(site.leases()) == 3)

    def settings():
        kept = ("StartTime", "Nodes", "Users")
        return {name: [one[key] for key in kept] for name, one in slurm.reservations().items()}

    def fences():
        starts = {}
        for name, (start, nodes, _) in settings().items():
            for node in expand(nodes) if name.startswith("berth-hpc-fence-") else ():
                starts[node] = min(int(start), starts.get(node, int(start)))
        return starts

    def await_repair():
        until(lambda: fences() == {node: unix(lease["open_until"]) for node, lease in site.leases().items()})
        until(lambda: settings().get(booking.name) == wanted and end_of_booking() == tomorrow + HOUR)

    def end_of_booking():
        return int(slurm.reservations()[booking.name]["EndTime"])

    wanted = settings()[booking.name]
    await_repair()
    [other] = set(slurm.nodes) - booking.nodes
    for change in ("Users=cy", f"Nodes={other}", "Duration=600", f"StartTime={iso(tomorrow + 600)[:-1]}"):
        slurm.run("scontrol", "update", f"ReservationName={booking.name}", change)
        await_repair()
    fence = next(name for name in settings() if name.startswith("berth-hpc-fence-"))
    slurm.run("scontrol", "update", f"ReservationName={fence}", "StartTime=now+2days")
    await_repair()
    for name in set(settings()) - set(the_sites):
        slurm.run("scontrol", "delete", f"ReservationName={name}")
    await_repair()

    def is_quiet():
        before = changes_asked_of(slurm)
        site.await_rounds(6)
        return changes_asked_of(slurm) == before

    # A lease may take a step in one of these, but not in both.
    assert is_quiet() or is_quiet()
    assert {name: slurm.reservations()[name] for name in the_sites} == the_sites
