"""What bench/stalls measures with: a quick client, and a second one that only waits its turn."""

import ctypes
import json
import multiprocessing
import re
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.client import HTTPConnection
from multiprocessing.connection import Connection
from typing import Any
from urllib.parse import urlencode

from support.ec2 import IMAGE, P5
from support.server import Account, Server

PROBE_INTERVAL = 0.005
READS_ARE_REPEATED = 3
LONGEST_REQUEST = 300


class Client:
    """Keeps its connection, and leaves replies unparsed until they are needed."""

    def __init__(self, account: Account) -> None:
        self.account = account
        self.connection = HTTPConnection("127.0.0.1", account.server.port, timeout=LONGEST_REQUEST)

    def send(self, method: str, target: str, body: bytes = b"", service: str = "berth") -> bytes:
        self.connection.request(method, target, body, self.account.sign(method, target, body, None, service))
        response = self.connection.getresponse()
        reply = response.read()
        if response.status != 200:
            raise RuntimeError(f"{method} {target}: {response.status} {reply[:200]!r}")
        return reply

    def get(self, target: str) -> bytes:
        return self.send("GET", target)

    def api(self, method: str, target: str, body: object = None) -> Any:
        return json.loads(self.send(method, target, b"" if body is None else json.dumps(body).encode()))

    def ec2(self, action: str, parameters: Mapping[str, object] | None = None) -> bytes:
        form = {"Action": action, "Version": "2016-11-15", **(parameters or {})}
        return self.send("POST", "/", urlencode(form).encode(), "ec2")

    def launch(self, count: int, more: Mapping[str, object] | None = None) -> list[str]:
        wanted = {"ImageId": IMAGE, "InstanceType": P5, "MinCount": count, "MaxCount": count, **(more or {})}
        return re.findall("<instanceId>(.*?)<", self.ec2("RunInstances", wanted).decode())

    def advance(self, duration: str) -> None:
        self.api("POST", "/v1/admin/clock", {"advance": duration})

    def every_page(self, target: str) -> None:
        after: bytes | None = b"0"
        while after:
            found = re.search(rb'"next":"(\d+)"', self.get(f"{target}&after={after.decode()}")[-100:])
            after = found[1] if found else None

    def every_ec2_page(self, action: str, parameters: Mapping[str, object]) -> None:
        token: bytes | None = b""
        while token is not None:
            reply = self.ec2(action, {**parameters, "NextToken": token.decode()})
            found = re.search(b"<nextToken>(.*?)<", reply[-1000:])
            token = found[1] if found else None


def in_parallel(accounts: list[Account], count: int, task: Callable[[Client, int], object]) -> None:
    """Calls task(client, 0), task(client, 1)... for the accounts in turn, so that the calls share commits."""

    def work(first: int) -> None:
        client = Client(accounts[first])
        for index in range(first, count, len(accounts)):
            task(client, index)

    with ThreadPoolExecutor(len(accounts)) as pool:
        list(pool.map(work, range(len(accounts))))


def probe(account: Account, pipe: Connection) -> None:
    client = Client(account)
    client.get("/v1/whoami")
    pipe.send("ready")
    longest = 0.0
    while not pipe.poll(PROBE_INTERVAL):
        began = time.perf_counter()
        client.get("/v1/whoami")
        longest = max(longest, time.perf_counter() - began)
    pipe.send(longest)


@dataclass
class Cost:
    is_read: bool
    cpu_by_try: list[float] = field(default_factory=list)
    longest_wait: float = 0

    @property
    def cpu(self) -> float:
        """A read's tries differ only by noise. Each of a write's does something else."""
        return min(self.cpu_by_try) if self.is_read else max(self.cpu_by_try)


@dataclass
class Meter:
    """Measures the chosen cases on one server."""

    server: Server
    chosen: Callable[[str], bool]
    costs: dict[str, Cost] = field(default_factory=dict)

    def cpu_seconds(self) -> float:
        """Of all the server's threads, ended ones too."""
        assert self.server.process
        clock = ctypes.c_int()
        if ctypes.CDLL(None).clock_getcpuclockid(self.server.process.pid, ctypes.byref(clock)) != 0:
            raise RuntimeError(f"the server has gone: {self.server.log[-500:]}")
        return time.clock_gettime(clock.value)

    @contextmanager
    def measuring(self, cost: Cost) -> Iterator[None]:
        # A process of its own, so that this one's work does not count as waiting.
        ours, theirs = multiprocessing.Pipe()
        second = multiprocessing.get_context("fork").Process(
            target=probe, args=(self.server.operator, theirs)
        )
        second.start()
        theirs.close()
        try:
            ours.recv()
            before = self.cpu_seconds()
            yield
            cost.cpu_by_try.append(self.cpu_seconds() - before)
            ours.send("stop")
            cost.longest_wait = max(cost.longest_wait, ours.recv())
        finally:
            second.kill()
            second.join()

    def read(self, name: str, request: Callable[[], object]) -> None:
        """Keeps the least CPU and the longest wait of a few tries."""
        for _ in range(READS_ARE_REPEATED if self.chosen(name) else 0):
            with self.measuring(self.costs.setdefault(name, Cost(is_read=True))):
                request()

    def write(self, name: str, request: Callable[[], Any]) -> Any:
        """Done even if it was not chosen, since later cases build on it."""
        if not self.chosen(name):
            return request()
        with self.measuring(self.costs.setdefault(name, Cost(is_read=False))):
            return request()
