"""With Slurm's queue kept full, what was sold is delivered on time and to nobody else, whatever breaks."""

import time

import pytest
from support.slurm import until
from support.slurm_site import PROMPTLY, TURNAROUND, sleep_until, unix

pytestmark = pytest.mark.slurm

OUTSIDERS = {"cy", "dee"}


class Sale:
    """Of four busy nodes, two are booked in Slurm and one for a machine, which only the fence protects."""

    def __init__(self, site):
        self.site = site
        site.start_controller()
        site.fill_queue()
        until(site.slurm.runs)

    def make(self):
        self.start = self.site.after_leases()
        self.machines = self.site.reserve(1, self.start, 600)
        self.booking = self.site.book(2, self.start, 600)
        self.nodes = self.booking.nodes

    def submit(self):
        self.job = self.site.submit(self.booking, "ada", seconds=3)
        # An outsider is refused at once or left waiting, by the version of Slurm.
        self.site.slurm.attempt(
            "sbatch", f"--reservation={self.booking.name}", self.site.slurm.script, user="cy"
        )

    def check_booked_job(self):
        sleep_until(self.start)
        run = self.site.run_of(self.job)
        assert self.start <= run.start <= self.start + PROMPTLY
        assert (run.nodes, run.reservation) == (self.nodes, self.booking.name)
        self.site.await_end(self.job)

    def check_no_outsider(self):
        """The booked nodes stand idle for several of Slurm's rounds, while outsiders wait."""
        site = self.site
        sold = self.nodes | {site.node_of_new_machine(self.machines)}
        assert len(sold) == 3
        time.sleep(8)
        assert site.slurm.run("squeue", "--noheader", "--states=PENDING", "--user=cy")
        assert [run.job for run in site.runs_on(sold, self.start, time.time())] == [self.job]
        assert self.booking.nodes == self.nodes
        assert self.booking.view["short_by"] == 0

        # The queue had each of them before, and lost no job to the sale.
        assert all({run.user for run in site.runs_on({node}, 0, self.start)} & OUTSIDERS for node in sold)
        for job in site.slurm.jobs().values():
            assert job["JobState"] != "CANCELLED" and job["Restarts"] == "0", job
        [self.unsold] = set(site.slurm.nodes) - sold

    def check_queue_goes_on(self):
        since = time.time()
        until(lambda: self.site.runs_on({self.unsold}, since, time.time()))


@pytest.fixture
def sale(slurm_site):
    return Sale(slurm_site(4))


def test_a_booked_job_starts_on_time_and_the_queue_keeps_the_rest(sale):
    sale.make()
    sale.submit()
    sale.check_booked_job()
    sale.check_no_outsider()
    sale.check_queue_goes_on()


def test_with_the_controller_killed_before_the_start_and_left_dead(sale):
    sale.make()
    sale.site.kill_controller()
    leases = sale.site.leases()
    sale.submit()
    sale.check_booked_job()
    sale.check_no_outsider()

    # Leases stopped growing, so even the unsold node has come to its fence.
    held_until = unix(leases[sale.unsold]["held_until"])
    sleep_until(held_until + 2)
    assert not sale.site.runs_on({sale.unsold}, held_until, time.time())
    sale.site.start_controller()
    sale.check_queue_goes_on()


def test_with_the_server_away_over_the_start(sale):
    sale.make()
    sale.submit()
    sale.site.server.kill()
    sale.check_booked_job()
    sale.site.server.start()
    sale.check_no_outsider()
    sale.check_queue_goes_on()


@pytest.mark.parametrize("server_is_away", [False, True])
def test_when_slurmctld_is_killed_and_forgets_what_it_acknowledged(sale, server_is_away):
    site, saved = sale.site, sale.site.slurm.folder / "state/resv_state"
    before_the_sale = until(lambda: saved.exists() and saved.read_bytes())
    sale.make()
    sale.submit()
    site.await_rounds(2)
    # Slurm saves jobs and reservations apart, so it can keep a job and forget the reservation that it is for.
    until(lambda: sale.booking.name.encode() in saved.with_name("job_state").read_bytes())
    if server_is_away:
        site.server.kill()
    site.slurm.kill("slurmctld")
    assert sale.booking.name.encode() not in before_the_sale
    saved.write_bytes(before_the_sale)
    site.slurm.start("slurmctld")

    sale.check_booked_job()
    if server_is_away:
        site.server.start()
    sale.check_no_outsider()
    sale.check_queue_goes_on()


def test_a_job_whose_limit_is_raised_across_the_fence_runs_while_it_can_and_is_requeued(slurm_site):
    site = slurm_site(1)
    site.start_controller()
    outsider = site.slurm.submit("cy", "--time=1")
    site.run_of(outsider)
    start = site.after_leases()
    booking = site.book(1, start, 600)
    job = site.submit(booking, "ada")
    site.slurm.run("scontrol", "update", f"JobId={outsider}", "TimeLimit=60")

    sleep_until(start)
    assert start <= site.run_of(job).start <= start + PROMPTLY
    assert start - TURNAROUND - 2 <= site.run_of(outsider).last_alive < start
    assert site.slurm.jobs()[outsider]["JobState"] == "PENDING"
