"""Clients that book through faults and write down what they were told, and the check of that history."""

import random
import re
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from http.client import HTTPException
from math import inf
from typing import Any
from urllib.parse import urlencode

from support.server import Account, Server

# Few enough that clients are often refused.
RESERVABLE_NODES = 16
BLOCK_NODES = 512
FLEET = f"""
prices: {{p5.48xlarge: 50}}
islands:
  - {{name: a, region: us-east-1, zone: us-east-1a, instance_type: p5.48xlarge, nodes: "a[1-{RESERVABLE_NODES}]", sells: [reservations]}}
  - {{name: b, region: us-east-1, zone: us-east-1b, instance_type: p5.48xlarge, nodes: "b[1-{BLOCK_NODES}]", sells: [blocks]}}
policy: {{requests_per_second: 0}}
"""
PATIENCE_SECONDS = 120


def eventually(condition: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def element(name: str, xml: str) -> str:
    found = re.search(f"<{name}>([^<]*)</{name}>", xml)
    return found[1] if found else ""


@dataclass
class Booking:
    """One request to book. Its times are the client's: it took effect between `asked` and `answered`."""

    count: int
    asked: float
    answered: float
    id: str = ""  # empty if it was refused
    cancel_asked: float = inf
    cancel_answered: float = inf
    block: tuple[str, str] | None = None
    fee: Decimal = Decimal(0)


@dataclass
class Client:
    """Sends each try to a replica at random, as a load balancer would, and repeats it until it is answered."""

    replicas: Sequence[Account]
    chance: random.Random
    bookings: list[Booking] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    retries: int = 0

    def call(self, action: str, **parameters: object) -> str:
        form = urlencode({"Action": action, "Version": "2016-11-15", **parameters}).encode()
        headers = {
            "Content-Type": "application/x-www-form-urlencoded",
            "amz-sdk-invocation-id": str(uuid.uuid4()),
        }

        def attempt() -> str:
            try:
                reply = self.chance.choice(self.replicas).request("POST", "/", form, headers, "ec2")
                if reply.status != 503:
                    return reply.body.decode()
            except (OSError, HTTPException):
                pass
            self.retries += 1
            return ""

        return str(eventually(attempt))

    def book(self, count: int, refusal: str, action: str, **parameters: object) -> Booking:
        asked = time.monotonic()
        reply = self.call(action, InstancePlatform="Linux/UNIX", **parameters)
        booking = Booking(count, asked, time.monotonic(), element("capacityReservationId", reply))
        assert booking.id or element("Code", reply) == refusal, reply
        if (
            booking.id
            and booking.id
            not in self.call(
                "DescribeCapacityReservations", **{"CapacityReservationId.1": booking.id}
            ).partition("<capacityReservationId>")[2]
        ):
            self.problems.append(f"lost: a read after the reply did not find {booking.id}")
        return booking

    def reserve(self) -> None:
        count = self.chance.randint(1, 4)
        where = {"InstanceType": "p5.48xlarge", "AvailabilityZone": "us-east-1a"}
        self.bookings.append(
            self.book(
                count,
                "InsufficientInstanceCapacity",
                "CreateCapacityReservation",
                InstanceCount=count,
                **where,
            )
        )

    def buy_block(self) -> None:
        count = self.chance.choice([1, 2, 4, 8])
        offer = self.call(
            "DescribeCapacityBlockOfferings",
            InstanceType="p5.48xlarge",
            InstanceCount=count,
            CapacityDurationHours=24,
        )
        assert not element("Code", offer), offer
        if offering := element("capacityBlockOfferingId", offer):
            booking = self.book(
                count,
                "InvalidCapacityBlockOfferingIdExpired",
                "PurchaseCapacityBlock",
                CapacityBlockOfferingId=offering,
            )
            booking.block = (element("startDate", offer), element("endDate", offer))
            booking.fee = Decimal(element("upfrontFee", offer))
            self.bookings.append(booking)

    def cancel(self, booking: Booking) -> None:
        booking.cancel_asked = time.monotonic()
        reply = self.call("CancelCapacityReservation", CapacityReservationId=booking.id)
        booking.cancel_answered = time.monotonic()
        if element("return", reply) != "true":
            self.problems.append(f"lost: {booking.id} could not be cancelled: {reply}")

    def run(self, stop: threading.Event) -> None:
        try:
            while not stop.is_set():
                held = [
                    one
                    for one in self.bookings[-200:]
                    if one.id and not one.block and one.cancel_asked == inf
                ]
                if held and self.chance.random() < 0.45:
                    self.cancel(held[0])
                elif self.chance.random() < 0.25:
                    self.buy_block()
                else:
                    self.reserve()
        except Exception as error:
            self.problems.append(f"a client gave up: {error!r}")


def peak(spans: Iterable[tuple[Any, Any, int]]) -> int:
    """The most that half-open spans hold at once."""
    most = held = 0
    for _, change in sorted(step for start, end, count in spans for step in ((start, count), (end, -count))):
        held += change
        most = max(most, held)
    return most


def check_capacity(bookings: Sequence[Booking]) -> Iterator[str]:
    reservations = [one for one in bookings if one.id and not one.block]
    if (most := peak((one.answered, one.cancel_asked, one.count) for one in reservations)) > RESERVABLE_NODES:
        yield f"oversold: {most} nodes were surely reserved at once"
    if (most := peak((*one.block, one.count) for one in bookings if one.id and one.block)) > BLOCK_NODES:
        yield f"oversold: {most} nodes are in blocks at once"
    for refused in (one for one in bookings if not one.id and not one.block):
        maybe_held = sum(
            one.count
            for one in reservations
            if one.asked < refused.answered and one.cancel_answered > refused.asked
        )
        if maybe_held + refused.count <= RESERVABLE_NODES:
            yield f"refused: {refused.count} nodes, when at most {maybe_held} were held"


def check_account(bookings: Sequence[Booking], states: dict[str, str], fees: Decimal) -> Iterator[str]:
    """Holds one client's history against the server's final word on its account."""
    told = [one for one in bookings if one.id]
    for one in told:
        if one.id not in states or (states[one.id] == "cancelled") != (one.cancel_asked != inf):
            yield f"lost: {one.id} is {states.get(one.id, 'missing')}"
    for extra in states.keys() - {one.id for one in told}:
        yield f"booked twice: nobody was told of {extra}"
    for id, times in Counter(one.id for one in told).items():
        if times > 1:
            yield f"oversold: {id} was given {times} times"
    if fees != (agreed := sum(one.fee for one in told)):
        yield f"charged wrongly: {fees}, not {agreed}"


class Load:
    def __init__(self, servers: Sequence[Server], clients: int = 6, seed: int = 1) -> None:
        accounts = [servers[0].account(f"client-{number}") for number in range(clients)]
        self.clients = [
            Client(
                [Account(server, one.access_key_id, one.secret_access_key) for server in servers],
                random.Random(f"{seed}/{number}"),
            )
            for number, one in enumerate(accounts)
        ]

    @property
    def bookings(self) -> list[Booking]:
        return [one for client in self.clients for one in client.bookings]

    @contextmanager
    def running(self) -> Iterator[None]:
        stop = threading.Event()
        threads = [threading.Thread(target=client.run, args=(stop,)) for client in self.clients]
        for thread in threads:
            thread.start()
        try:
            self.await_bookings()
            yield
            self.await_bookings()
        finally:
            stop.set()
            for thread in threads:
                thread.join()

    def await_bookings(self, count: int = 5) -> float:
        """Waits for so many that are asked for from now on to be acknowledged."""
        began = time.monotonic()

        def enough() -> list[float]:
            assert not (problems := [one for client in self.clients for one in client.problems]), problems
            recent = (one for client in self.clients for one in client.bookings[-4 * count :])
            times = [one.answered for one in recent if one.id and one.asked > began]
            return times if len(times) >= count else []

        return float(min(eventually(enough)) - began)

    def check(self, server: Server) -> str:
        """Asserts that the history was possible, and ends in what the server now says. Gives a summary."""
        problems = list(check_capacity(self.bookings))
        for client in self.clients:
            account = next(one for one in client.replicas if one.server is server)
            pages = account.ec2.get_paginator("describe_capacity_reservations").paginate()
            states = {
                one["CapacityReservationId"]: one["State"]
                for page in pages
                for one in page["CapacityReservations"]
            }
            fees = Decimal(account.api("GET", "/v1/bill")["total"]["fees"])
            problems += [*client.problems, *check_account(client.bookings, states, fees)]
        assert not problems, problems[:10]
        told = [one for one in self.bookings if one.id]
        blocks = sum(1 for one in told if one.block)
        return (
            f"{len(told)} bookings acknowledged ({blocks} of them blocks), {len(self.bookings) - len(told)} refused, "
            f"{sum(client.retries for client in self.clients)} tries repeated: none lost, oversold or charged twice"
        )
