"""A wall clock of one server's own, by libfaketime. Its monotonic clocks stay true."""

import shutil
import subprocess
import sys
from itertools import chain
from pathlib import Path

from support.server import Server

HOUR = 3600
DAY = 24 * HOUR
YEAR = 365 * DAY


def faked_clock(file: Path) -> dict[str, str]:
    """The variables with which a process takes its wall clock's offset, in seconds, from this file."""
    prefix = Path(shutil.which("faketime") or "/usr/bin/faketime").parents[1]
    libraries = (prefix.glob(f"{folder}/faketime/libfaketimeMT.so.1") for folder in ("lib", "lib/*"))
    return {
        "LD_PRELOAD": str(next(chain(*libraries))),
        "FAKETIME_TIMESTAMP_FILE": str(file),
        "FAKETIME_NO_CACHE": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "FAKETIME_FORCE_MONOTONIC_FIX": "0",
    }


class WallClock:
    """Takes effect at the server's next start, and leaves its clients' clocks alone."""

    def __init__(self, server: Server) -> None:
        self.file = server.log_file.with_name("clock")
        self.set_ahead(0)
        self.variables = faked_clock(self.file)
        server.launcher = server.runner.with_env(**self.variables)

    def leaves_uptime_alone(self) -> bool:
        """libfaketime 0.9.8 moves the boot-time clock too, so to a server the time has really passed."""
        probe = self.file.with_name("probe")
        probe.write_text(f"+{100 * YEAR}\n")
        script = "import time; print(time.clock_gettime(time.CLOCK_BOOTTIME))"
        uptime = subprocess.check_output([sys.executable, "-c", script], env=faked_clock(probe))
        return float(uptime) < 100 * YEAR

    def set_ahead(self, seconds: int) -> None:
        draft = self.file.with_suffix(".new")
        draft.write_text(f"{seconds:+d}\n")
        draft.replace(self.file)
