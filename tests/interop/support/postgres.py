"""A PostgreSQL server of the test's own, on loopback.

As a program, runs its arguments with BERTH_TEST_POSTGRES set to an empty database on one.
"""

import itertools
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SETTINGS = "-c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c shared_buffers=64MB"


def programs() -> Path:
    """Debian keeps the server's programs off PATH."""
    if initdb := shutil.which("initdb"):
        return Path(initdb).resolve().parent
    return max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3])
    ).parent


class Postgres:
    def __init__(self, folder: Path, standby_of: "Postgres | None" = None) -> None:
        self.folder = folder
        self.names = (f"berth_{number}" for number in itertools.count())
        # PostgreSQL refuses to run as root.
        self.user = "postgres" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(folder, self.user)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.running = False
        if standby_of:
            copy = ["--pgdata=data", "--write-recovery-conf", "--checkpoint=fast", "--no-sync"]
            self._run("pg_basebackup", *copy, "--dbname", standby_of.url("postgres"))
            return
        self._run("initdb", "--no-sync", "--auth=trust", "--username=berth", "--encoding=UTF8", "--no-locale")

    def _run(self, program: str, *args: str) -> str:
        environment = {"PGDATA": str(self.folder / "data"), "PATH": os.defpath}
        done = subprocess.run(
            [programs() / program, *args],
            env=environment,
            user=self.user,
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=180,
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def start(self) -> None:
        self._run("pg_ctl", "start", "--wait", "--log=server.log", f"--options={SETTINGS} -p {self.port}")
        self.running = True

    def crash(self) -> None:
        """Stops it with no checkpoint, so that it must recover."""
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")
        self.running = False

    def url(self, name: str) -> str:
        return f"postgresql://berth@127.0.0.1:{self.port}/{name}"

    def sql(self, url: str, statement: str) -> str:
        return self._run(
            "psql", "--no-psqlrc", "--no-align", "--tuples-only", "--command", statement, url
        ).strip()

    @contextmanager
    def locking(self, url: str, table: str) -> Iterator[None]:
        """Nobody else can read or write the table meanwhile."""
        command = [str(programs() / "psql"), "--no-psqlrc", "--quiet", "--no-align", "--tuples-only", url]
        with subprocess.Popen(
            command, env={}, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as psql:
            assert psql.stdin and psql.stdout
            print(f"BEGIN; LOCK {table}; SELECT 'locked';", file=psql.stdin, flush=True)
            assert psql.stdout.readline() == "locked\n"
            yield

    def new_database(self) -> str:
        name = next(self.names)
        self.sql(self.url("postgres"), f"CREATE DATABASE {name}")
        return self.url(name)


@contextmanager
def running_postgres(standby_of: Postgres | None = None) -> Iterator[Postgres]:
    with tempfile.TemporaryDirectory(prefix="berth-postgres-") as folder:
        server = Postgres(Path(folder), standby_of)
        server.start()
        try:
            yield server
        finally:
            if server.running:
                server.crash()


if __name__ == "__main__":
    with running_postgres() as postgres:
        with_database = os.environ | {"BERTH_TEST_POSTGRES": postgres.new_database()}
        sys.exit(subprocess.run(sys.argv[1:], env=with_database, check=False).returncode)
