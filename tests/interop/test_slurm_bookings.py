"""Bookings as their tenants meet them in Slurm. Where the queue has no lease, they can begin at once."""

import time

import pytest
from support.json_api import call
from support.slurm import expand, until
from support.slurm_site import HOUR, PROMPTLY, SHORTEST, TURNAROUND, Booking, fleet, iso, sleep_until, unix

pytestmark = pytest.mark.slurm

NO_LEASES = "--lease=0"


def soon():
    return int(time.time()) + 15


def test_the_printed_line_gets_every_node_and_its_signal_with_the_controller_dead(slurm_site):
    partitions = ["short Nodes=n3 Default=YES MaxTime=1", "gpu Nodes=n[1-2] MaxTime=60"]
    site = slurm_site(3, fleet(2), partitions=partitions)
    site.start_controller(NO_LEASES)
    speech = site.server.account("speech")
    site.operator.berth("cluster", "grant", "hpc", "user:cy", "speech")
    start = soon()
    end, next_start = start + SHORTEST, start + SHORTEST + TURNAROUND
    booking = site.reserve(2, start, SHORTEST)
    said = site.vision.berth("cluster", "associate", booking.id, "hpc").stdout
    [line] = [line for line in said.splitlines() if line.lstrip().startswith("sbatch ")]
    following = site.book(2, next_start, 600, speech)
    site.await_reservation(booking, 2)
    site.kill_controller()

    # As in the manual, the script becomes its last step, which gets the signal.
    script = site.slurm.script
    task = script.rename(script.with_name("task.sh"))
    script.write_text(
        "#!/bin/sh\nsrun printenv CUDA_VISIBLE_DEVICES >gpus\n"
        f"exec srun --nodes=1 --ntasks=1 env SLURM_JOB_NODELIST=$SLURM_JOB_NODELIST bash {task}\n"
    )
    job = site.slurm.run("env", "TZ=Asia/Tokyo", "sh", "-c", line, user="bob").split()[-1]
    script.write_text(task.read_text())
    next_job = site.submit(following, "cy")
    run = site.run_of(job)
    assert start <= run.start <= start + PROMPTLY
    assert run.nodes == {"n1", "n2"}
    assert site.slurm.jobs()[job]["NumCPUs"] == "32"
    assert script.with_name("gpus").read_text().split() == ["0,1,2,3,4,5,6,7"] * 2

    # It is warned by the booking's time for that, and makes way.
    sleep_until(end)
    run = site.await_end(job)
    assert start < run.warnings[0] <= unix(booking.view["warn_at"])
    assert len(run.warnings) == 1
    assert end - 60 <= run.last_alive < next_start
    assert next_start <= site.run_of(next_job).start <= next_start + PROMPTLY


def test_a_running_job_outlasts_its_first_end_once_that_is_put_off(slurm_site):
    site = slurm_site(1)
    site.start_controller(NO_LEASES)
    start = soon()
    booking = site.book(1, start, SHORTEST)
    job = site.submit(booking, "ada")
    site.run_of(job)

    # The controller has already raised its limit past the partition's MaxTime.
    until(lambda: int(site.slurm.jobs()[job]["EndTime"]) > start + SHORTEST - 60)
    booking.end_work_at(start + HOUR)
    until(lambda: int(site.slurm.reservations()[booking.name]["EndTime"]) == start + HOUR)
    until(lambda: int(site.slurm.jobs()[job]["EndTime"]) > start + HOUR - 60)
    sleep_until(start + SHORTEST + TURNAROUND)
    assert site.slurm.jobs()[job]["JobState"] == "RUNNING"
    assert not site.run_of(job).warnings


def test_a_booking_that_is_cancelled_withdrawn_or_cut_short_warns_its_job_and_no_other(slurm_site):
    site = slurm_site(4)
    start = soon()
    bookings = cancelled, withdrawn, cut, kept = [site.reserve(1, start, HOUR) for _ in range(4)]
    for booking in bookings:
        site.vision.berth("cluster", "associate", booking.id, "hpc")
    site.start_controller()
    site.fill_queue()
    for booking in bookings:
        site.await_reservation(booking, 1)
    sleep_until(start)
    submitted = time.time()
    runs = [site.run_of(job) for job in [site.submit(booking, "ada") for booking in bookings]]
    assert all(run.start <= submitted + PROMPTLY for run in runs)

    cancelled.cancel()
    site.vision.berth("cluster", "dissociate", withdrawn.id, "hpc", "--yes")
    end = int(time.time()) + 60
    cut.end_work_at(end)
    ended = [site.await_end(run.job) for run in runs[:3]]
    assert all(run.warnings and run.warnings[0] < run.last_alive - 1 for run in ended), ended
    assert end - 60 <= ended[2].last_alive < end + TURNAROUND
    until(lambda: not {cancelled.name, withdrawn.name} & set(site.slurm.reservations()))

    # The queue gets what was given up. The withdrawn node is still its owner's, for machines.
    until(lambda: any(run.user != "ada" for run in site.slurm.runs()))
    node = site.node_of_new_machine(withdrawn)
    launched = time.time()
    time.sleep(5)
    assert not site.runs_on({node}, launched, time.time())
    assert [run.job for run in site.runs_on(kept.nodes, 0, time.time())] == [runs[3].job]
    assert site.slurm.jobs()[runs[3].job]["JobState"] == "RUNNING"
    assert not site.run_of(runs[3].job).warnings


def test_blocks_series_and_subscriptions_are_followed_as_they_change(slurm_site):
    site = slurm_site(4, fleet(4, free_cancellation="1h"))
    site.start_controller()
    berth, tomorrow = site.vision.berth, (int(time.time()) // HOUR + 24) * HOUR

    def await_agreement(booking, count):
        def agrees():
            found, view = site.await_reservation(booking, count), booking.view
            dates = unix(view["start"]), unix(view["terminate_at"])
            return (int(found["StartTime"]), int(found["EndTime"])) == dates

        until(agrees)

    book = ["book", "--cluster=hpc", "--start", iso(tomorrow), "--for=2h", "--yes"]
    [block] = [Booking(site.vision, one["reservation_id"]) for one in berth.json(*book, "--gpus=16")]
    await_agreement(block, 2)
    job = site.submit(block, "ada")
    for start in (tomorrow + 5 * HOUR, tomorrow - 5 * HOUR):
        berth("move", block.id, "--start", iso(start), "--for=3h", "--yes")
        assert unix(block.view["start"]) == start
        await_agreement(block, 2)
    waiting = site.slurm.jobs()[job]
    assert (waiting["JobState"], waiting["Reservation"]) == ("PENDING", block.name)

    dates = berth.json(*book, "--gpus=8", "--every=day", "--until", iso(tomorrow + 49 * HOUR))
    series = [Booking(site.vision, one["reservation_id"]) for one in dates]
    assert len(series) == 3
    terms = {"island": "lab", "count": 1, "months": 36, "start": iso(tomorrow)}
    subscription = Booking(site.vision, call(site.vision, "POST", "/v1/subscriptions", terms)["id"])
    berth("cluster", "associate", subscription.id, "hpc")
    for booking in [*series, subscription]:
        await_agreement(booking, 1)

    berth("cancel", series[0].id, "--series", "--yes")
    block.cancel()
    until(lambda: {name for name in site.slurm.reservations() if "fence" not in name} == {subscription.name})
    # A job for a booking that is gone must not turn into one that takes the queue's nodes.
    assert not site.slurm.runs()


def test_users_groups_and_accounts_get_in_and_nobody_else(slurm_site):
    site = slurm_site(3)
    grant = ("cluster", "grant", "hpc")
    by_group, by_account = site.server.account("by-group"), site.server.account("by-account")
    site.operator.berth(*grant, "group:vision", "by-group")
    site.operator.berth(*grant, "account:physics", "by-account")
    site.operator.berth(*grant, "user:left-last-year", "vision")
    site.operator.berth("cluster", "revoke", "hpc", "user:bob")
    site.start_controller(NO_LEASES)
    start = soon()
    users, group, account = (site.book(1, start, HOUR, one) for one in (site.vision, by_group, by_account))
    assert "left-last-year" in site.log

    def attempt(booking, user, *options):
        sbatch = ["sbatch", f"--reservation={booking.name}", "--time=1", *options, site.slurm.script, 0]
        site.slurm.attempt(*sbatch, user=user)

    def admitted():
        return {(run.reservation, run.user) for run in site.slurm.runs()}

    sleep_until(start)
    for booking, user in ((users, "bob"), (group, "cy"), (account, "ada")):
        attempt(booking, user)
    for booking, user in ((users, "ada"), (group, "ada"), (group, "bob")):
        attempt(booking, user)
    attempt(account, "dee", "--account=physics")
    expected = {(users.name, "ada"), (group.name, "ada"), (group.name, "bob"), (account.name, "dee")}
    until(lambda: admitted() >= expected)
    time.sleep(5)
    assert admitted() == expected

    site.operator.berth(*grant, "user:cy", "vision")
    until(lambda: "cy" in site.slurm.reservations()[users.name]["Users"])
    attempt(users, "cy")
    until(lambda: (users.name, "cy") in admitted())


def test_a_booking_in_which_a_job_ran_is_no_no_show(slurm_site):
    site = slurm_site(2, fleet(2, no_show_after="1m"))
    # Only a controller that was there at the start may say that nothing ran.
    start = int(time.time()) + 45
    used, unused = site.reserve(1, start, HOUR), site.reserve(1, start, HOUR)
    for booking in (used, unused):
        site.vision.berth("cluster", "associate", booking.id, "hpc")
    site.start_controller()
    released = expand(site.await_reservation(unused, 1)["Nodes"])
    site.await_reservation(used, 1)
    site.fill_queue()
    sleep_until(start + 5)
    # It is over between two of the controller's rounds.
    site.await_end(site.submit(used, "ada", seconds=0))

    sleep_until(start + 60)
    until(lambda: unused.view["state"] == "cancelled")
    assert unix(unused.view["finished_at"]) >= start + 60
    until(lambda: site.runs_on(released, start, time.time()))
    assert (used.view["state"], used.view["no_show_at"]) == ("active", None)
    assert {run.user for run in site.runs_on(used.nodes, 0, time.time())} == {"ada"}
