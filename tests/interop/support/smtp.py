"""A real SMTP server on loopback, and what it has received."""

import email
import email.policy
import json
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from support.background import wait_until


@dataclass
class Received:
    sender: str
    recipients: list[str]
    content: str
    encrypted: bool
    signed_in: bool

    @cached_property
    def message(self) -> Any:
        return email.message_from_string(self.content, policy=email.policy.strict)

    @property
    def subject(self) -> str:
        return str(self.message["Subject"])

    @property
    def text(self) -> str:
        return str(self.message.get_content()).replace("\r\n", "\n")


class SmtpServer:
    """It takes the options of smtp_daemon.py. A restart keeps the port."""

    def __init__(self, folder: Path, *options: object) -> None:
        self.output = folder / "smtp.out"
        self.options = [str(option) for option in options]
        self.port = 0
        self.taken = 0

    def __enter__(self) -> "SmtpServer":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def url(self) -> str:
        return f"smtp://127.0.0.1:{self.port}"

    def start(self) -> None:
        script = Path(__file__).with_name("smtp_daemon.py")
        with self.output.open("w") as output:
            command = ["/usr/bin/python3", "-I", str(script), "--port", str(self.port), *self.options]
            self.process = subprocess.Popen(command, stdout=output)
        wait_until(lambda: self._lines() or self.process.poll() is not None)
        assert self._lines(), "the SMTP server did not start"
        self.port, self.taken = int(self._lines()[0]), 0

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()

    def _lines(self) -> list[str]:
        return self.output.read_text().split("\n")[:-1]

    def take(self) -> list[Received]:
        """What has come since the last call."""
        fresh = self._lines()[1 + self.taken :]
        self.taken += len(fresh)
        return [Received(**json.loads(line)) for line in fresh]
