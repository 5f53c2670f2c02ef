"""All of a program's interface, in the parts that tests/interop/released has."""

from pathlib import Path

from support.json_api import FLEET
from support.released import declared, tour
from support.released.snapshot import Names
from support.runner import Berth
from support.server import START, Server


def collect(berth: Berth, source: Path, scratch: Path) -> dict[str, Names]:
    """`source` is the checkout that the program was built from."""
    commands = declared.commands(berth)
    server = Server(berth, scratch, FLEET, START)
    server.start()
    try:
        seen = tour.take(server, commands)
        return {
            "commands": commands,
            "output": dict(seen.output),
            "routes": declared.routes(server),
            "replies": dict(seen.replies),
            "openapi": declared.openapi(source / "docs" / "openapi.yaml"),
            "ec2": declared.ec2_actions(server),
            "metrics": declared.metrics(
                server.send("GET", "/metrics").body.decode() + seen.controller_metrics
            ),
        }
    finally:
        server.stop()
