"""What both benchmarks of Slurm run on."""

from collections.abc import Iterator
from contextlib import contextmanager

from support.runner import Berth, find_binary, scrubbed_environment
from support.server import Server
from support.slurm import Slurm
from support.slurm_site import Site


@contextmanager
def selling(slurm: Slurm, fleet: str) -> Iterator[Site]:
    """Starts a server for the cluster's nodes. The controller is the caller's to start."""
    folder = slurm.folder / "berth"
    folder.mkdir()
    server = Server(Berth(find_binary(), scrubbed_environment(folder)), folder, fleet, None)
    server.start()
    controllers = []
    try:
        site = Site(slurm, server)
        controllers = site.controllers
        yield site
        assert "broken invariant" not in server.log, server.log
    finally:
        for controller in controllers:
            controller.kill()
            controller.wait()
        server.stop()
