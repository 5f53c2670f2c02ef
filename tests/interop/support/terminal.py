"""Runs berth with its output on a real pseudo-terminal."""

import os
import pty
import select
import subprocess
import termios
from contextlib import suppress

from support.runner import TIMEOUT_SECONDS, Berth


def at_a_terminal(
    berth: Berth, *args: object, columns: int = 200, with_stderr: bool = True, status: int = 0
) -> str:
    """All that the terminal was sent."""
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, columns))
    shown = b""
    with berth.start(*args, stdout=terminal, stderr=terminal if with_stderr else subprocess.PIPE) as process:
        os.close(terminal)
        with suppress(OSError):  # Reading fails once the program has closed its end.
            while select.select([screen], [], [], TIMEOUT_SECONDS)[0] and (more := os.read(screen, 65536)):
                shown += more
        os.close(screen)
        errors = process.communicate(timeout=TIMEOUT_SECONDS)[1]
    assert process.returncode == status, (args, shown, errors)
    return shown.decode().replace("\r\n", "\n")


def on_screen(berth: Berth, *args: object, columns: int) -> str:
    """Standard output alone, with no bold."""
    return at_a_terminal(berth.with_env(NO_COLOR="1"), *args, columns=columns, with_stderr=False)
