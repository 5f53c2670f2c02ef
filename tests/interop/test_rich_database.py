"""A release's database, with every kind of record in every state, means to this version what it did then."""

import json
import random
import select
import shutil
import sqlite3
import time
from collections import Counter
from contextlib import closing

import pytest
from support.postgres import running_postgres
from support.rich import journal
from support.rich.answers import Reader, compare, spelled
from support.rich.corrections import corrected
from support.rich.fixture import Fixture
from support.rich.steps import take_steps
from test_storage import FORMATS

RICH = Fixture(FORMATS / "1" / "rich")
KILLS = 24


@pytest.fixture(scope="module", params=["SQLite", pytest.param("PostgreSQL", marks=pytest.mark.postgres)])
def postgres(request):
    if request.param == "SQLite":
        yield None
    else:
        with running_postgres() as server:
            yield server


@pytest.fixture(scope="module")
def released():
    return corrected(RICH)


def require_the_same(found, expected, when):
    wrong = [
        f"{spelled(place)}: was {before!r}, is {now!r}"
        for place, (before, now) in compare(found, expected).items()
    ]
    assert not wrong, "\n".join([f"{len(wrong)} answers differ {when}", *wrong[:60]])


def require_every_step(site, released):
    with site.serving():
        taken = []
        for step, answers in take_steps(site):
            require_the_same(answers, released[step], f"after the step {step}")
            taken.append(step)
    assert taken == list(released)
    verify(site)


def verify(site):
    database = site.server.args[-2:] if "--database" in site.server.args else []
    site.server.runner("admin", "verify", "--data", site.server.data, *database)


def test_every_answer_is_as_it_was(berth, tmp_path, postgres, released):
    site = RICH.site(berth, tmp_path, postgres)
    verify(site)
    require_every_step(site, released)


def stored_format(site, postgres):
    if postgres:
        return int(postgres.sql(site.server.args[-1], "SELECT version FROM berth.format"))
    # From a copy, so that it is the server that recovers from the kill.
    copy = shutil.copytree(site.server.data, site.home / "copy")
    with closing(sqlite3.connect(copy / "berth.db")) as database:
        return database.execute("SELECT version FROM format").fetchone()[0]


def kill_after(site, seconds, postgres):
    """Starts the server, kills it, and says how far it had come."""
    with site.server.launcher.start(*site.server.arguments()) as process:
        time.sleep(seconds)
        process.kill()
        process.wait()
        listened = select.select([process.stdout], [], [], 0)[0] and process.stdout.readline()
    if postgres:
        # Spares the wait for the dead server's lease.
        postgres.sql(site.server.args[-1], "UPDATE berth.lease SET expires_ms = 0")
    if stored_format(site, postgres) == 1:
        return "before the upgrade"
    return "once ready" if listened else "upgraded, and not ready"


def test_a_kill_during_the_first_start_loses_nothing(berth, tmp_path, postgres, released):
    site = RICH.site(berth, tmp_path / "timed", postgres)
    began = time.monotonic()
    with site.serving():
        whole = time.monotonic() - began

    # Every other kill falls anywhere in the start. The rest close in on the upgrade's commit.
    chance, aim, landed = random.Random(1), whole / 2, Counter()
    for number in range(KILLS):
        aimed = number % 2
        delay = aim * chance.uniform(0.95, 1.05) if aimed else whole * chance.random()
        site = RICH.site(berth, tmp_path / str(number), postgres)
        landed[when := kill_after(site, delay, postgres)] += 1
        if aimed:
            aim *= 1.2 if when == "before the upgrade" else 1 / 1.2
        if number == KILLS - 1:
            require_every_step(site, released)
            continue
        with site.serving():
            require_the_same(Reader(site).read(), released["opened"], f"after a kill at {delay:.4f}s, {when}")
        verify(site)
    print(f"Kills in a start of {whole:.3f}s: {dict(landed)}")
    assert landed["once ready"] < KILLS, "no kill landed before the server was ready, so this showed nothing"


def test_the_journal_of_orders_means_what_it_did(berth):
    RICH.restore_sqlite("journal.sql", journal.file_of(berth))
    require_the_same(journal.use(berth), json.loads(RICH.read("journal.json")), "about the journal")


def test_only_an_added_field_is_not_a_difference():
    was = {"one": {"open": True, "shares": [{"count": 1}], "end": None}}
    assert (
        compare({"one": {"open": True, "shares": [{"count": 1, "new": 2}], "end": None, "new": 3}}, was) == {}
    )
    wrong = compare({"one": {"open": 1, "shares": [{"count": 2}]}, "two": {}}, was)
    assert set(map(spelled, wrong)) == {"one.open", "one.shares.0.count", "one.end", "two"}
    assert set(compare({"one": was["one"] | {"shares": []}}, was)) == {("one", "shares")}
    assert set(compare({}, was)) == {("one",)}
