"""What the disk and SQLite allow with no server in the way."""

import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path

# What a booking adds to. A table's rows lie in the order of its first column here.
TABLES = {
    "records": "serial",
    "events": "serial",
    "charges": "serial",
    "audit": "serial",
    "documents": "expires_at",
}

SERVERS_SETTINGS = (
    "journal_mode = WAL",
    "synchronous = FULL",
    "cache_size = -16384",
    "wal_autocheckpoint = 4096",
)


def syncs_per_second(folder: Path, count: int = 2000) -> float:
    """Appends of 4 KiB, each followed by fdatasync."""
    with (folder / "syncs").open("wb", buffering=0) as file:
        began = time.perf_counter()
        for _ in range(count):
            file.write(bytes(4096))
            os.fdatasync(file.fileno())
        return count / (time.perf_counter() - began)


def drop_from_cache(folder: Path) -> None:
    """As a reboot would."""
    for path in folder.glob("berth.db*"):
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def row_counts(database: Path) -> dict[str, int]:
    with closing(sqlite3.connect(database)) as connection:
        return {table: connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in TABLES}


def bookings_per_second(database: Path, before: dict[str, int], bookings: int, group: int) -> float:
    """Takes the newest bookings' rows out of a copy of the database, and times putting them back.

    `before` is row_counts() from before those bookings. Each commit holds `group` of them. The rows are copied
    from memory by SQLite itself, so Python costs only a call for each table in each commit.
    """
    copy = database.with_name("copy.db")
    added = {table: count - before[table] for table, count in row_counts(database).items()}
    with (
        closing(sqlite3.connect(database)) as source,
        closing(sqlite3.connect(copy, isolation_level=None)) as raw,
    ):
        source.backup(raw)
        for setting in (*SERVERS_SETTINGS, "temp_store = MEMORY"):
            raw.execute(f"PRAGMA {setting}")
        for table, age in TABLES.items():
            key = "kind, name" if table == "documents" else "serial"
            raw.execute(
                f"CREATE TEMP TABLE new_{table} AS SELECT * FROM {table} ORDER BY {age} LIMIT -1 OFFSET {before[table]}"
            )
            raw.execute(f"DELETE FROM {table} WHERE ({key}) IN (SELECT {key} FROM new_{table})")
        raw.execute("PRAGMA wal_checkpoint(TRUNCATE)")

        began = time.perf_counter()
        for first in range(0, bookings, group):
            raw.execute("BEGIN IMMEDIATE")
            for table, rows in added.items():
                span = (rows * first // bookings, rows * (first + group) // bookings)
                raw.execute(
                    f"INSERT INTO {table} SELECT * FROM new_{table} WHERE rowid > ? AND rowid <= ?", span
                )
            raw.execute("COMMIT")
        seconds = time.perf_counter() - began
    assert row_counts(copy) == row_counts(database)
    copy.unlink()
    return bookings / seconds
