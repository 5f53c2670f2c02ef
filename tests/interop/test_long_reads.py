"""Reads that are too long for one turn of the writer: they are whole, and others go on meanwhile."""

import re
import resource
import select
from contextlib import ExitStack, closing, contextmanager
from urllib.parse import urlencode

from support.ec2 import IMAGE, P5, PUBLIC_KEY, one_island, refused, tagged
from support.json_api import call, reserve


def ok(account, action, form=None):
    reply = account.query(action, form or {})
    assert reply.status == 200, reply.body[:500]
    return reply.body.decode()


def found(name, xml):
    return re.findall(f"<{name}>(.*?)<", xml)


def numbered(prefix, values, suffix=""):
    return {f"{prefix}.{n + 1}{suffix}": value for n, value in enumerate(values)}


def launch(account, count, tags=None):
    form = {"ImageId": IMAGE, "InstanceType": P5, "MinCount": count, "MaxCount": count}
    if tags:
        form["TagSpecification.1.ResourceType"] = "instance"
        form |= numbered("TagSpecification.1.Tag", tags, ".Key")
        form |= numbered("TagSpecification.1.Tag", tags.values(), ".Value")
    return found("instanceId", ok(account, "RunInstances", form))


def pages(account, target, name):
    listed, after = [], "0"
    while after:
        page = account.api("GET", f"{target}&after={after}")
        listed.append(page[name])
        after = page["next"]
    return listed


# Only the last value matches, and each of the others is followed to the end of every tag.
LONG_TAGS = {f"key-{n}": "a" * 256 for n in range(49)} | {"last": "wanted"}
SLOW_FILTER = {"Filter.1.Name": "tag-value"} | numbered(
    "Filter.1.Value", ["*a" * 254 + "aaa"] * 20 + ["want*"]
)


@contextmanager
def describing(account, form):
    """Sends DescribeInstances, and gives the connection on which its answer will come."""
    body = urlencode({"Action": "DescribeInstances", "Version": "2016-11-15"} | form).encode()
    with closing(account.server.connect()) as connection:
        connection.request("POST", "/", body, account.sign("POST", "/", body, service="ec2"))
        yield connection


def is_answered(connection):
    return bool(select.select([connection.sock], [], [], 0)[0])


def test_an_unpaged_describe_gives_everything_once_and_in_order(serve):
    server = serve(one_island(11_000))
    ids = [each for _ in range(11) for each in launch(server.operator, 1000, {"team": "speech"})]
    for action, name in {"DescribeInstances": "instanceId", "DescribeTags": "resourceId"}.items():
        xml = ok(server.operator, action)
        assert (found(name, xml), found("nextToken", xml)) == (ids, [])
    named = ok(server.operator, "DescribeInstances", numbered("InstanceId", ids[:-1001:-1]))
    assert found("instanceId", named) == ids[-1000:]
    assert set(found("architecture", named)) == {"x86_64"}
    listed = pages(server.operator, "/v1/instances?all_accounts=true&limit=10000", "instances")
    assert [[each["id"] for each in page] for page in listed] == [ids[:10_000], ids[10_000:]]
    nodes = pages(server.operator, "/v1/admin/nodes?limit=7000", "nodes")
    assert [each["name"] for page in nodes for each in page] == [f"n{n:02}" for n in range(1, 11_001)]


def test_a_match_at_the_far_end_of_history_is_in_the_first_answer(serve):
    server = serve(one_island(1000))
    for count, team in [(1000, "vision")] * 3 + [(1, "speech")]:
        ids = launch(server.operator, count, {"team": team})
        ok(server.operator, "TerminateInstances", numbered("InstanceId", ids))
    server.advance("2d")
    form = numbered("Filter", ["instance-state-name", "tag:team"], ".Name")
    xml = ok(
        server.operator, "DescribeInstances", form | numbered("Filter", ["terminated", "speech"], ".Value.1")
    )
    assert (found("instanceId", xml), found("nextToken", xml)) == (ids, [])


def test_others_buy_during_a_slow_describe_which_lists_what_finishes_meanwhile_once(serve):
    server = serve(one_island(310))
    alice, bob = server.account("alice"), server.account("bob")
    ids = launch(alice, 300, LONG_TAGS)
    ok(alice, "TerminateInstances", numbered("InstanceId", ids))
    with describing(
        alice, SLOW_FILTER | {"Filter.2.Name": "instance-state-name", "Filter.2.Value.1": "*"}
    ) as slow:
        for _ in range(3):
            reserve(bob, 1)
        server.advance("2d")
        assert not found("instanceId", ok(alice, "DescribeInstances"))
        assert not is_answered(slow)
        assert sorted(found("instanceId", slow.getresponse().read().decode())) == sorted(ids)


def test_a_read_whose_key_is_revoked_halfway_gives_no_part_of_its_answer(serve):
    server = serve(one_island(300))
    alice = server.account("alice")
    launch(alice, 300, LONG_TAGS)
    with describing(
        alice, SLOW_FILTER | {"Filter.2.Name": "instance-state-name", "Filter.2.Value.1": "*"}
    ) as slow:
        call(alice, "GET", "/v1/whoami")
        call(server.operator, "DELETE", f"/v1/keys/{alice.access_key_id}")
        reply = slow.getresponse()
        assert (reply.status, found("Code", reply.read().decode())) == (401, ["AuthFailure"])


def test_a_read_is_whole_though_the_ledger_is_reloaded(serve):
    server = serve(one_island(301))
    ids = launch(server.operator, 300, LONG_TAGS)
    with describing(server.operator, SLOW_FILTER) as slow:
        # A change that finds the disk full makes the writer throw its memory away.
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (4096, resource.RLIM_INFINITY))
        server.operator.api("POST", "/v1/admin/accounts", {"name": "alice"}, status=503)
        reply = slow.getresponse()
        xml = reply.read().decode()
    # A turn that shared the failed batch fails the read, and then no part of it is given.
    assert (reply.status, found("instanceId", xml)) in [(200, ids), (503, [])]


def test_a_stop_cuts_short_the_reads_that_would_outlast_it(serve):
    server = serve(one_island(300))
    launch(server.operator, 300, LONG_TAGS)
    slowest = {"Filter.1.Name": "tag-value"} | numbered("Filter.1.Value", ["*a" * 254 + "aaa"] * 200)
    with ExitStack() as stack:
        # More than run at once, so that some are still queued.
        for _ in range(6):
            stack.enter_context(describing(server.operator, slowest))
        call(server.operator, "GET", "/v1/whoami")
        assert server.stop() == 0


def test_each_of_a_burst_of_long_reads_is_whole(serve):
    server = serve(one_island(1000))
    ids = launch(server.operator, 1000)
    with ExitStack() as stack:
        burst = [stack.enter_context(describing(server.operator, {})) for _ in range(24)]
        for connection in burst:
            assert found("instanceId", connection.getresponse().read().decode()) == ids


def test_reservations_are_found_among_thousands_of_past_instances(serve):
    server = serve(one_island(1010))
    operator, ids = server.operator, []
    for _ in range(3):
        ok(operator, "TerminateInstances", numbered("InstanceId", launch(operator, 1000)))
        ids += [reserve(operator, 1, open=False) for _ in range(2)]
        operator.api("POST", f"/v1/reservations/{ids[-1]}/cancel", {})
    server.advance("40d")
    for limit in (1, 1000):
        listed = pages(
            operator, f"/v1/reservations?all_accounts=true&history=true&limit={limit}", "reservations"
        )
        assert [each["id"] for page in listed for each in page] == ids


def test_a_page_ends_before_it_is_too_large_for_berths_own_client(serve):
    server = serve(one_island(800))
    # Each of these takes five bytes in XML.
    ids = [
        each
        for _ in range(8)
        for each in launch(server.operator, 100, {f"k{n}": "&" * 256 for n in range(50)})
    ]
    first = ok(server.operator, "DescribeInstances")
    assert 48 << 20 <= len(first) < 49 << 20
    rest = ok(server.operator, "DescribeInstances", {"NextToken": found("nextToken", first[-200:])[0]})
    assert found("instanceId", first + rest) == ids


def test_every_accounts_reservations_are_merged_with_history_by_age(serve):
    server = serve(one_island(300))
    teams = [server.account(name) for name in ("alice", "bob", "carol")]
    ids = [reserve(teams[n % 3], 1) for n in range(240)]
    call(teams[0], "POST", f"/v1/reservations/{ids[0]}/share", {"add": [teams[1].id]})
    for n in range(1, 240, 2):
        teams[n % 3].api("POST", f"/v1/reservations/{ids[n]}/cancel", {})
    server.advance("40d")

    def listed(query):
        every = pages(server.operator, f"/v1/reservations?all_accounts=true&{query}", "reservations")
        return [[each["id"] for each in page] for page in every]

    assert listed("history=true") == [ids]
    assert listed("history=true&limit=120") == [ids[:120], ids[120:]]
    assert listed("limit=100") == [ids[:200:2], ids[200::2]]
    assert listed("history=true&form=pods") == [[]]


def test_a_wide_fleet_is_searched_and_charted_to_its_last_pool(serve):
    def island(n):
        place = f"region: us-east-1, zone: us-east-1-z{n:03}, instance_type: {P5}"
        return f'  - {{name: i{n}, {place}, nodes: "i{n}-[1-{8 if n == 599 else 2}]"}}\n'

    operator = serve(f"prices: {{{P5}: 50}}\nislands:\n" + "".join(map(island, range(600)))).operator
    offerings = call(operator, "GET", "/v1/block-offerings?count=8&days=1")["offerings"]
    assert {(each["region"], each["zone"]) for each in offerings} == {("us-east-1", "us-east-1-z599")}
    pools = operator.api("GET", "/v1/calendar?days=20")["pools"]
    assert [[day["free"] for day in pool["days"]] for pool in pools] == [[2] * 20] * 599 + [[8] * 20]
    assert len({tuple(day["start"] for day in pool["days"]) for pool in pools}) == 1
    assert "fewer days" in call(operator, "GET", "/v1/calendar?days=366", status=400)["error"]["message"]
    assert len(operator.api("GET", "/v1/catalog")["pools"]) == 600
    assert len(operator.api("GET", "/v1/admin/islands")["islands"]) == 600
    assert operator.server.send("GET", "/metrics").body.count(b"berth_nodes_sold{") == 600


def test_streams_that_catch_up_together_each_get_every_event(serve):
    server = serve(one_island(600))
    launch(server.operator, 600)
    events = [each for page in pages(server.operator, "/v1/events?limit=10000", "events") for each in page]
    assert len(events) >= 600
    target = "/v1/events/stream?after=0"
    connections = [server.connect() for _ in range(8)]
    for connection in connections:
        connection.request("GET", target, headers=server.operator.sign("GET", target))
    for connection in connections:
        with closing(connection):
            lines = (line.decode() for line in connection.getresponse() if line.startswith(b"data:"))
            assert all(event["id"] in line for event, line in zip(events, lines, strict=False))


def test_a_key_pairs_tags_have_the_usual_limits(server):
    with refused("TagLimitExceeded"):
        tags = tagged("key-pair", {f"k{n}": "" for n in range(51)})
        server.ec2.import_key_pair(KeyName="k", PublicKeyMaterial=PUBLIC_KEY, TagSpecifications=tags)
