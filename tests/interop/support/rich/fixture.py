"""The files of a rich database, and a server made from them."""

import gzip
import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from support.postgres import Postgres, programs
from support.rich.answers import Answers
from support.rich.site import Site
from support.runner import TIMEOUT_SECONDS, Berth
from support.server import START, Server


def _postgres_tool(program: str, *args: str, stdin: str = "") -> str:
    command = [str(programs() / program), *args]
    done = subprocess.run(
        command,
        env={},
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        timeout=TIMEOUT_SECONDS,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@dataclass(frozen=True)
class Fixture:
    folder: Path

    def read(self, name: str) -> str:
        return gzip.decompress((self.folder / f"{name}.gz").read_bytes()).decode()

    def write(self, name: str, text: str) -> None:
        (self.folder / f"{name}.gz").write_bytes(gzip.compress(text.encode(), mtime=0))

    def save_sqlite(self, name: str, file: Path) -> None:
        with closing(sqlite3.connect(file)) as database:
            [version] = database.execute("PRAGMA user_version").fetchone()
            self.write(name, "\n".join([*database.iterdump(), f"PRAGMA user_version = {version};\n"]))

    def restore_sqlite(self, name: str, file: Path) -> None:
        with closing(sqlite3.connect(file)) as database:
            database.executescript(self.read(name))

    def save_postgres(self, url: str) -> None:
        dump = _postgres_tool("pg_dump", "--no-owner", "--schema=berth", url).splitlines(keepends=True)
        # Without what only some versions of PostgreSQL understand.
        dropped = ("--", "SET ", "\\restrict", "\\unrestrict")
        self.write("postgres.sql", "".join(line for line in dump if not line.startswith(dropped)))

    def save_site(self, site: Site) -> None:
        facts = {name: getattr(site, name) for name in ("keys", "ids", "secrets", "offering")}
        (self.folder / "site.json").write_text(json.dumps(facts, indent=1, sort_keys=True) + "\n")
        shutil.copy(site.server.fleet_file, self.folder / "fleet.yaml")
        shutil.copy(site.server.data / "master.key", self.folder)
        self.save_sqlite("sqlite.sql", site.server.data / "berth.db")

    def site(self, berth: Berth, scratch: Path, postgres: Postgres | None = None) -> Site:
        """A copy of the database, and a server for it that has not started. Its driver is held."""
        server = Server(berth, scratch, self.folder / "fleet.yaml", START)
        server.data.mkdir(parents=True)
        shutil.copy(self.folder / "master.key", server.data)
        if postgres:
            url = postgres.new_database()
            server.args += ["--database", url]
            options = ["--no-psqlrc", "--single-transaction", "--set=ON_ERROR_STOP=1", "--file=-"]
            _postgres_tool("psql", *options, url, stdin=self.read("postgres.sql"))
        else:
            self.restore_sqlite("sqlite.sql", server.data / "berth.db")
        site = Site(server, **json.loads((self.folder / "site.json").read_text()))
        site.hold_driver()
        return site

    def save_answers(self, steps: dict[str, Answers]) -> None:
        """A line for each answer that a step changed: the step, the subject, and the answer unless it went."""
        lines: list[list[Any]] = []
        before: Answers = {}
        for step, answers in steps.items():
            lines += [[step, key] for key in before if key not in answers]
            lines += [[step, key, value] for key, value in answers.items() if before.get(key) != value]
            before = answers
        self.write("answers.jsonl", "".join(json.dumps(line) + "\n" for line in lines))

    def answers(self) -> dict[str, Answers]:
        steps: dict[str, Answers] = {}
        latest: Answers = {}
        for step, key, *value in map(json.loads, self.read("answers.jsonl").splitlines()):
            if step not in steps:
                latest = steps[step] = dict(latest)
            if value:
                latest[key] = value[0]
            else:
                del latest[key]
        return steps
