"""Runs the built program, and other AWS tools, where they cannot reach a real account."""

import json
import os
import socket
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

ROOT = Path(__file__).resolve().parents[3]
TIMEOUT_SECONDS = 120


def find_binary() -> Path:
    binary = Path(os.environ.get("BERTH", ROOT / "build" / "berth")).resolve()
    if not binary.is_file():
        raise FileNotFoundError(f"{binary} is missing: run scripts/build, or set BERTH")
    return binary


@cache
def _unused_port() -> socket.socket:
    holder = socket.socket()
    holder.bind(("127.0.0.1", 0))
    return holder


def dead_endpoint() -> str:
    """An address that refuses connections: this process holds the port and never listens."""
    return f"http://127.0.0.1:{_unused_port().getsockname()[1]}"


def scrubbed_environment(home: Path) -> dict[str, str]:
    """Nothing of the caller's environment but PATH and the settings of sanitizers and coverage."""
    kept = ("PATH", "ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS", "LLVM_PROFILE_FILE")
    return {name: os.environ[name] for name in kept if name in os.environ} | {
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "AWS_ACCESS_KEY_ID": "AKIDEXAMPLE",
        "AWS_SECRET_ACCESS_KEY": "dummy-secret",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ENDPOINT_URL": dead_endpoint(),
    }


@dataclass(frozen=True)
class Berth:
    """berth("capacity", "-o", "json") runs the program and checks its exit status."""

    binary: Path
    env: dict[str, str]

    def __post_init__(self) -> None:
        host = urlsplit(self.env.get("AWS_ENDPOINT_URL", "")).hostname
        if host not in ("127.0.0.1", "localhost"):
            raise ValueError("tests must set AWS_ENDPOINT_URL to a loopback address")

    def with_env(self, **changes: str | None) -> "Berth":
        """A runner with these variables set, or removed where the value is None."""
        merged = self.env | changes
        return Berth(self.binary, {name: value for name, value in merged.items() if value is not None})

    def at(self, endpoint: str) -> "Berth":
        return self.with_env(AWS_ENDPOINT_URL=endpoint)

    def __call__(
        self, *args: object, status: int | None = 0, stdin: str = "", cwd: Path | None = None
    ) -> subprocess.CompletedProcess[str]:
        """Runs to the end. A status of None accepts any."""
        done = subprocess.run(
            self.command(*args),
            env=self.env,
            input=stdin,
            cwd=cwd,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
        if status is not None and done.returncode != status:
            raise AssertionError(
                f"{args} exited {done.returncode}, not {status}\n{done.stdout}\n{done.stderr}"
            )
        return done

    def json(self, *args: object, status: int | None = 0) -> Any:
        return json.loads(self(*args, "-o", "json", status=status).stdout)

    def start(self, *args: object, **options: Any) -> subprocess.Popen[str]:
        """Starts the program with its output piped. The caller must end it."""
        pipes: dict[str, Any] = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        }
        return subprocess.Popen(self.command(*args), env=self.env, text=True, **(pipes | options))

    def command(self, *args: object) -> list[str]:
        return [str(self.binary), *map(str, args)]
