"""Races, crashes and lost replies."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from botocore.exceptions import BotoCoreError, ClientError
from support.ec2 import instances, launch, offering, one_island, purchase, reservations, reserve
from support.proxy import proxy

RACERS = 64


def race(attempts):
    """Starts them all at once, and counts how they end."""
    line = threading.Barrier(len(attempts))

    def run(attempt):
        line.wait(timeout=120)
        try:
            attempt()
        except ClientError as error:
            return error.response["Error"]["Code"]
        return "won"

    with ThreadPoolExecutor(len(attempts)) as pool:
        return Counter(pool.map(run, attempts))


def test_of_64_accounts_racing_for_the_last_block_one_gets_it(serve):
    server = serve(one_island(16))
    clients = [server.account(f"racer-{n}").ec2 for n in range(RACERS)]
    offers = [offering(ec2, 16) for ec2 in clients]
    assert len({each["StartDate"] for each in offers}) == 1
    outcomes = race(
        [
            lambda ec2=ec2, offered=offered: purchase(ec2, offered)
            for ec2, offered in zip(clients, offers, strict=True)
        ]
    )
    assert outcomes == {"won": 1, "InvalidCapacityBlockOfferingIdExpired": RACERS - 1}
    assert sum(len(reservations(ec2)) for ec2 in clients) == 1


def test_racing_launches_and_reservations_share_out_exactly_the_fleet(serve):
    ec2 = serve(one_island(10)).ec2
    attempts = [lambda: launch(ec2), lambda: reserve(ec2, InstanceMatchCriteria="targeted")] * (RACERS // 2)
    assert race(attempts) == {"won": 10, "InsufficientInstanceCapacity": RACERS - 10}
    assert len({each["PrivateDnsName"] for each in instances(ec2)}) + len(reservations(ec2)) == 10


def test_racing_repeats_of_one_token_act_once(serve):
    ec2 = serve(one_island(10)).ec2
    assert race([lambda: reserve(ec2, ClientToken="same")] * RACERS) == {"won": RACERS}
    assert len(reservations(ec2)) == 1


def test_kill_9_right_after_an_acknowledgement_loses_nothing(serve):
    server = serve(one_island(10))
    bought = []
    for _ in range(10):
        bought.append(purchase(server.ec2, offering(server.ec2)))
        server.kill()
        server.start()
        assert reservations(server.ec2) == bought


def test_kill_9_among_many_writers_loses_nothing_and_retries_act_once(serve):
    server = serve(one_island(400))
    ec2, acknowledged, enough = server.ec2, {}, threading.Event()

    def book(token):
        try:
            acknowledged[token] = reserve(ec2, ClientToken=token)
        except BotoCoreError:
            return
        if len(acknowledged) >= 50:
            enough.set()

    tokens = [f"booking-{n}" for n in range(400)]
    with ThreadPoolExecutor(16) as pool:
        pool.map(book, tokens)
        assert enough.wait(timeout=120)
        server.kill()
    assert len(acknowledged) < len(tokens)
    server.start()
    assert set(acknowledged.values()) <= {each["CapacityReservationId"] for each in reservations(ec2)}
    retried = {token: reserve(ec2, ClientToken=token) for token in tokens}
    assert acknowledged.items() <= retried.items()
    assert len(reservations(ec2)) == len(tokens)


@pytest.mark.parametrize("crash", [False, True])
def test_a_purchase_whose_reply_is_lost_buys_once(serve, crash):
    server = serve(one_island(4))
    offered, lost = offering(server.ec2), []

    def lose_the_first(exchange):
        if exchange.action in lost:
            return False
        lost.append(exchange.action)
        if crash:
            server.kill()
            server.start()
        return True

    with proxy(server.port, lose_the_first) as unreliable:
        ec2 = server.operator.client(url=unreliable.url, attempts=3)
        made = [purchase(ec2, offered)["CapacityReservationId"], reserve(ec2)]
    assert [exchange.status for exchange in unreliable.exchanges] == [200] * 4
    assert [each["CapacityReservationId"] for each in reservations(server.ec2)] == made
