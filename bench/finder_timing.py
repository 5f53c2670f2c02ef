"""Run by bench/finder. Prints a table of medians, after checking that both programs give the same answer."""

import argparse
import json
import ssl
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from support.mock_aws import MockAws, running
from support.runner import find_binary, scrubbed_environment

ROUND_TRIP_SECONDS = 0.1
SYSTEM_BUNDLE = Path("/etc/ssl/certs/ca-certificates.crt")
QUERIES = [["capacity", "--gpu-only"], ["az", "g6.*", "--min-az-count", "3"]]


@dataclass(frozen=True)
class Run:
    seconds: float
    mebibytes: float
    requests: int
    output: str


def run_once(command: list[str], mock: MockAws, settings: dict[str, str]) -> Run:
    """Each run has an empty home, so that nothing on disk can help it."""
    mock.calls.clear()
    with tempfile.TemporaryDirectory() as home:
        env = scrubbed_environment(Path(home)) | {"AWS_ENDPOINT_URL": mock.url} | settings
        began = time.perf_counter()
        done = subprocess.run(
            ["/usr/bin/time", "-f", "%M", *command], env=env, capture_output=True, text=True, check=True
        )
        seconds = time.perf_counter() - began
    return Run(seconds, int(done.stderr.split()[-1]) / 1024, len(mock.calls), done.stdout)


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
            for instance_type in ("p5.48xlarge", "g6.xlarge", "m7i.large"):
                mock.reserve(instance_type, region + "a")
        for query in QUERIES:
            label = f"`{' '.join(query)}` | {'TLS' if tls else 'HTTP'}"
            ours = measure(f"{label} | berth", [berth, *query, "-o", "json"], mock, settings, count)
            theirs = measure(f"{label} | boto3", [sys.executable, script, query[0]], mock, settings, count)
            assert answer_in(ours) == answer_in(theirs) != [], "the answers differ"
        if tls:
            measure("`--help` | - | berth", [berth, "--help"], mock, {}, 10 * count)


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/finder")
    parser.add_argument("--runs", type=int, default=5)
    count = parser.parse_args().runs
    print("| Query | Over | Program | Wall (ms) | Round trips | Requests | Peak memory (MiB) |")
    print("|---|---|---|---|---|---|---|")
    compare(None, {}, count)
    with tempfile.TemporaryDirectory() as folder:
        context, bundle = make_tls(Path(folder))
        compare(context, {"AWS_CA_BUNDLE": str(bundle)}, count)


if __name__ == "__main__":
    main()
