"""Nothing that has been released goes away. Anything may be added."""

import re
import shutil

import pytest
from support.released import declared, interface, library, snapshot
from support.released.snapshot import fields, from_text, lost, to_text
from support.runner import ROOT

INCLUDE = ROOT / "include"
DECLARATIONS = (snapshot.FOLDER / "library.txt").read_text()
# The released file allowed what the released program never sent: the total has no key.
MISDESCRIBED = ["openapi: GET /v1/bill gives: total.key:string"]


def test_the_program_has_all_that_was_released(berth, tmp_path):
    found = interface.collect(berth, ROOT, tmp_path)
    assert {file.stem for file in snapshot.FOLDER.glob("*.txt")} == {*found, "library"}
    gone = [f"{part}: {name}" for part in found for name in lost(snapshot.read(part), found[part])]
    assert gone == MISDESCRIBED, "\n".join(gone)


def test_the_headers_have_all_that_was_released():
    assert not (complaints := library.complaints(DECLARATIONS, INCLUDE)), complaints


def test_no_released_command_or_route_has_its_answer_left_out():
    print_no_records = {"berth guard", "berth kube run", "berth kube uninstall", "berth metadata"}
    printing = {command for command, options in snapshot.read("commands").items() if "-o=" in options}
    seen = {re.sub(r" (-|\().*", "", subject) for subject in snapshot.read("output")}
    assert printing - seen <= print_no_records
    # The stream's events are those of `berth events --follow`.
    not_json = {"GET /metrics", "GET /v1/events/stream"}
    assert snapshot.read("routes").keys() - snapshot.read("replies").keys() == not_json


@pytest.mark.parametrize(
    ("reply", "gone"),
    [
        ({"id": "a", "end": "soon", "rows": [{"count": 1, "new": 2}], "newer": 3}, []),
        ({"id": "a", "rows": [{"count": 1}]}, ["reply: end"]),
        ({"id": 1, "end": None, "rows": [{"count": 1}]}, ["reply: id:string"]),
        ({"id": "a", "end": None, "rows": [{"size": 1}]}, ["reply: rows[].count:number"]),
    ],
)
def test_a_field_may_be_added_but_not_dropped_or_retyped(reply, gone):
    released = from_text(to_text({"reply": set(fields({"id": "a", "end": None, "rows": [{"count": 1}]}))}))
    assert lost(released, {"reply": set(fields(reply))}) == gone
    assert lost(released, {}) == ["reply"]


def test_what_leaves_the_openapi_file_is_missed(tmp_path):
    text = (ROOT / "docs/openapi.yaml").read_text()
    for before, after in (("short_by:", "short:"), ("restoring", "mending"), ("name: pieces", "name: parts")):
        text = text.replace(before, after)
    (tmp_path / "openapi.yaml").write_text(text)
    assert {
        "GET /v1/reservations/{id} gives: short_by:integer",
        "GET /v1/admin/nodes takes: health=restoring",
        "GET /v1/split-quote takes: pieces:integer",
    } <= set(lost(snapshot.read("openapi"), declared.openapi(tmp_path / "openapi.yaml")))


def test_what_leaves_the_headers_is_missed(tmp_path):
    edits = {
        "Zone::state": (r"(struct Zone \{[^}]*) state;", r"\1 status;"),
        "BlockQuery::max_searches": ("int max_searches", "long max_searches"),
        "SearchPriority::if_spare": ("if_spare", "when_spare"),
        "an<const Region&>().zones()": (r"zones\(\) const", "zones()"),
        "Client::open()": (r"open\(Options options = \{\}\)", "open(Options options)"),
    }
    for header in (shutil.copytree(INCLUDE, tmp_path / "include") / "berth").glob("*.h"):
        for pattern, replacement in edits.values():
            header.write_text(re.sub(pattern, replacement, header.read_text()))
    complaints = library.complaints(DECLARATIONS, tmp_path / "include")
    assert [use for use in edits if f"expected {use} ->" not in complaints] == []
