"""Has a released program write a rich database, and records what it answers about it.

BERTH=CHECKOUT/build/berth python tests/interop/record_database.py tests/interop/formats/N/rich

That needs PostgreSQL and libfaketime. With --corrections after the folder, it instead notes where this
version's answers differ, each of which needs a reason in support/rich/corrections.py.
"""

import json
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest.mock import patch

from support.postgres import Postgres, running_postgres
from support.rich import corrections, journal, story
from support.rich.answers import Answers, compare
from support.rich.fixture import Fixture
from support.rich.site import Site
from support.rich.steps import take_steps
from support.runner import Berth, find_binary, scrubbed_environment
from support.server import START, Server
from support.wall_clock import WallClock


def write_sqlite(fixture: Fixture, berth: Berth, scratch: Path) -> None:
    scratch.mkdir()
    server = Server(berth, scratch, story.FLEET, START)
    ahead = story.WRITTEN_AT + timedelta(hours=1) - datetime.now(UTC)
    WallClock(server).set_ahead(int(ahead.total_seconds()))
    site = Site(server)
    with patch("botocore.auth.get_current_datetime", lambda: datetime.now(UTC) + ahead), site.serving():
        story.tell(site)
    fixture.save_site(site)


def write_postgres(fixture: Fixture, berth: Berth, scratch: Path, postgres: Postgres) -> None:
    """The same ledger, so that one set of answers serves for both."""
    site, url = fixture.site(berth, scratch), postgres.new_database()
    berth("admin", "migrate", "--data", site.server.data, "--database", url)
    site.server.args += ["--database", url]
    with site.serving():
        pass
    fixture.save_postgres(url)


def answers_of(site: Site) -> dict[str, Answers]:
    with site.serving():
        return dict(take_steps(site))


def record_corrections(fixture: Fixture, berth: Berth, scratch: Path) -> None:
    corrections.save(fixture, answers_of(fixture.site(berth, scratch / "sqlite")))


def record(fixture: Fixture, berth: Berth, scratch: Path) -> None:
    write_sqlite(fixture, berth, scratch / "story")
    steps = answers_of(fixture.site(berth, scratch / "sqlite"))
    fixture.save_answers(steps)
    with running_postgres() as postgres:
        write_postgres(fixture, berth, scratch / "move", postgres)
        for step, answers in answers_of(fixture.site(berth, scratch / "postgres", postgres)).items():
            assert answers == steps[step], (step, compare(answers, steps[step]))

    journal.write(berth)
    fixture.save_sqlite("journal.sql", journal.file_of(berth))
    fixture.write("journal.json", json.dumps(journal.use(berth), indent=1) + "\n")


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[2:] not in ([], ["--corrections"]):
        sys.exit(__doc__)
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="berth-database-") as folder:
        runner = Berth(find_binary(), scrubbed_environment(Path(folder)))
        job = record_corrections if sys.argv[2:] else record
        job(Fixture(Path(sys.argv[1]).resolve()), runner, Path(folder))
