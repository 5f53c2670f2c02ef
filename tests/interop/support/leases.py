"""Stands in for `berth slurm run`, where a test needs leases and no real Slurm."""

from support.json_api import call, key_holder
from support.server import Account, Server

PAST = "2027-01-01T00:00:00Z"


def register_queue(server: Server, account: str) -> Account:
    """Registers the Slurm cluster hpc for the user ada of that account, and gives its controller's key."""
    register = ("cluster", "register", "hpc", "--scheduler", "slurm", "--grant", f"ada={account}")
    return key_holder(server, server.operator.berth.json(*register))


def report_queue(controller: Account, **lease_until: str) -> None:
    """Reports those nodes as empty and closed, each with the lease that it would like."""
    nodes = [{"name": name, "lease_until": until, "fenced_from": PAST} for name, until in lease_until.items()]
    call(controller, "PUT", "/v1/clusters/hpc/queue", {"nodes": nodes, "bookings": [], "watched_since": PAST})
