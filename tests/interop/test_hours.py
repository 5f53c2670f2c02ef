"""Free GPUs by the hour."""

import pytest
from support.json_api import call, refusal

FLEET = """
prices: {p5.48xlarge: 80}
islands:
  - {name: lab, region: us-east-1, zone: us-east-1a, instance_type: p5.48xlarge, nodes: h1, sizes: [1, 2, 4]}
policy: {block_step: 1h}
"""


@pytest.fixture
def server(serve):
    return serve(FLEET, clock="2027-01-04T09:30:00Z")


def test_a_size_takes_its_gpus_from_the_pool_of_its_nodes(server):
    alice = server.account("alice")
    call(alice, "POST", "/v1/bookings", {"gpus": 1, "start": "2027-01-04T11:00:00Z", "seconds": 3600})
    [pool] = call(alice, "GET", "/v1/calendar/hours?start=2027-01-04T08:00Z&end=2027-01-04T13:00Z")["pools"]
    assert (pool["instance_type"], pool["sellable_gpus"]) == ("p5.48xlarge", 8)
    free = [(hour["free_gpus"], hour["largest_size"]) for hour in pool["hours"]]
    assert free == [(0, 0), (8, 8), (8, 8), (7, 4), (8, 8)]


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("start=2027-01-04&end=2027-03-01", "31 days"),
        ("start=2027-01-04&end=2027-01-04", "after start"),
        ("start=2027-01-04&end=2027-01-05&accelerator=H10", "no GPU model"),
    ],
)
def test_a_bad_question_is_refused(server, query, words):
    assert words in refusal(server.operator, "GET", f"/v1/calendar/hours?{query}")
