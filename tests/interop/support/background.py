"""For commands that go on running."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from support.runner import TIMEOUT_SECONDS, Berth


def wait_until(condition: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


class Background:
    """A running berth, and the lines that it has written so far."""

    def __init__(self, berth: Berth, args: tuple[object, ...]) -> None:
        self.process = berth.start(*args)
        self.out: list[str] = []
        self.err: list[str] = []
        self._readers = [
            threading.Thread(target=self._collect, args=pair, daemon=True)
            for pair in ((self.process.stdout, self.out), (self.process.stderr, self.err))
        ]
        for reader in self._readers:
            reader.start()

    @staticmethod
    def _collect(pipe: IO[str], lines: list[str]) -> None:
        with pipe:
            for line in pipe:
                lines.append(line.rstrip("\n"))

    def await_line(self, part: str) -> str:
        """Waits for a line on stdout or stderr that holds `part`."""

        def found() -> str | None:
            ended = not any(reader.is_alive() for reader in self._readers)
            line = next((line for line in self.out + self.err if part in line), None)
            assert line or not ended, f"it ended without saying {part!r}: {self.out} {self.err}"
            return line

        return str(wait_until(found))

    def wait(self) -> int:
        status = self.process.wait(TIMEOUT_SECONDS)
        for reader in self._readers:
            reader.join(TIMEOUT_SECONDS)
        return status


@contextmanager
def background(berth: Berth, *args: object) -> Iterator[Background]:
    running = Background(berth, args)
    try:
        yield running
    finally:
        # A guard passes this on to its job.
        running.process.terminate()
        try:
            running.process.wait(30)
        finally:
            running.process.kill()
