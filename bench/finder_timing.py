"""Run by bench/finder. Prints a table of medians, after checking that both programs give the same answer."""

import argparse
import gc
import json
import ssl
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from support.aws_accounts import MockOrganization
from support.mock_aws import REGIONS, MockAws, running
from support.runner import find_binary, scrubbed_environment

ROUND_TRIP_SECONDS = 0.1
ACCOUNTS = 10
SYSTEM_BUNDLE = Path("/etc/ssl/certs/ca-certificates.crt")
RESERVED_TYPES = ("p5.48xlarge", "g6.xlarge", "m7i.large")
QUERIES = [["capacity", "--gpu-only"], ["az", "g6.*", "--min-az-count", "3"]]


@dataclass(frozen=True)
class Run:
    seconds: float
    mebibytes: float
    requests: int
    output: str


def run_once(command: list[str], mock: MockAws, settings: dict[str, str]) -> Run:
    """Each run has an empty home, so that nothing on disk can help it."""
    accounts = list(mock.accounts.values()) if isinstance(mock, MockOrganization) else [mock]
    for account in accounts:
        account.calls.clear()
    with tempfile.TemporaryDirectory() as home:
        if isinstance(mock, MockOrganization):
            mock.write_profiles(home)
        env = scrubbed_environment(Path(home)) | {"AWS_ENDPOINT_URL": mock.url} | settings
        gc.freeze()  # Collecting botocore's models would stall the mock for two round trips.
        began = time.perf_counter()
        done = subprocess.run(
            ["/usr/bin/time", "-f", "%M", *command], env=env, capture_output=True, text=True, check=True
        )
        seconds = time.perf_counter() - began
    requests = sum(len(account.calls) for account in accounts)
    return Run(seconds, int(done.stderr.split()[-1]) / 1024, requests, done.stdout)


def measure(label: str, command: list[str], mock: MockAws, settings: dict[str, str], count: int) -> str:
    """Prints a row and gives the output. The first run only warms the mock."""
    runs = [run_once(command, mock, settings) for _ in range(count + 1)][1:]
    seconds = median(run.seconds for run in runs)
    round_trips = f"{seconds / ROUND_TRIP_SECONDS:.1f}" if runs[0].requests else "-"
    memory = max(run.mebibytes for run in runs)
    print(
        f"| {label} | {seconds * 1000:.0f} | {round_trips} | {runs[0].requests} | {memory:.0f} |", flush=True
    )
    return runs[0].output


def answer_in(output: str) -> list[tuple[str, str]]:
    return sorted((record["instance_type"], record["region"]) for record in json.loads(output))


def make_tls(folder: Path) -> tuple[ssl.SSLContext, Path]:
    """The bundle holds the system's authorities too, since reading them is what makes TLS slow."""
    key, certificate, bundle = folder / "key.pem", folder / "certificate.pem", folder / "bundle.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=mock -days 1"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", str(key), "-out", str(certificate)]
    subprocess.run(["openssl", *request.split(), *names], capture_output=True, check=True)
    bundle.write_text(SYSTEM_BUNDLE.read_text() + certificate.read_text())
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context, bundle


def compare(tls: ssl.SSLContext | None, settings: dict[str, str], count: int) -> None:
    berth, script = str(find_binary()), str(Path(__file__).with_name("finder_boto3.py"))
    with running(MockAws(latency=ROUND_TRIP_SECONDS), tls) as mock:
        for region in mock.regions:
            for instance_type in RESERVED_TYPES:
                mock.reserve(instance_type, region + "a")
        for query in QUERIES:
            label = f"`{' '.join(query)}` | {'TLS' if tls else 'HTTP'}"
            ours = measure(f"{label} | berth", [berth, *query, "-o", "json"], mock, settings, count)
            theirs = measure(f"{label} | boto3", [sys.executable, script, query[0]], mock, settings, count)
            assert answer_in(ours) == answer_in(theirs) != [], "the answers differ"
        if tls:
            measure("`--help` | - | berth", [berth, "--help"], mock, {}, 10 * count)


def many_accounts(tls: ssl.SSLContext | None, settings: dict[str, str], count: int) -> None:
    """Every account has what compare() gives its one, and shares its H100s with the next."""
    with running(organization := MockOrganization(list(REGIONS), latency=ROUND_TRIP_SECONDS), tls):
        accounts = [organization.add(f"team-{number}") for number in range(ACCOUNTS)]
        expected = []
        for account, guest in zip(accounts, accounts[1:] + accounts[:1], strict=True):
            for region in account.regions:
                shared, own, _ = (account.reserve(name, region + "a") for name in RESERVED_TYPES)
                organization.share(shared, guest)
                expected += [(held["CapacityReservationId"], account.account_id) for held in (shared, own)]
        query = ["capacity", "--gpu-only", "--profiles", ",".join(organization.accounts), "--strict"]
        label = f"`capacity --gpu-only`, {ACCOUNTS} accounts | {'TLS' if tls else 'HTTP'} | berth"
        output = measure(label, [str(find_binary()), *query, "-o", "json"], organization, settings, count)
        found = [(record["reservation_id"], record["account_id"]) for record in json.loads(output)]
        assert sorted(found) == sorted(expected), "the answer is wrong"


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/finder")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--only-accounts", action="store_true", help="time only the query of many accounts")
    options = parser.parse_args()
    print("| Query | Over | Program | Wall (ms) | Round trips | Requests | Peak memory (MiB) |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        context, bundle = make_tls(Path(folder))
        for part in [many_accounts] if options.only_accounts else [compare, many_accounts]:
            part(None, {}, options.runs)
            part(context, {"AWS_CA_BUNDLE": str(bundle)}, options.runs)


if __name__ == "__main__":
    main()
