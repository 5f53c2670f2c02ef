"""berth fleet import and berth fleet check."""

import json
import os
from pathlib import Path

import pytest
import yaml
from support.runner import ROOT

CLEAN = """\
hostname,gpu_model,gpus,vcpus,memory_gib,rack
gpu01,H100,8,192,2048,r1
gpu02,H100,8,192,2048,r1
gpu03,H100,8,192,2048,r2
infer9,L4,1,16,64,r2
infer10,L4,1,16,64,r2
"""


@pytest.fixture
def run_import(berth, tmp_path):
    def run(contents, *options, status=0):
        (tmp_path / "nodes").write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return berth("fleet", "import", "nodes", *options, status=status, cwd=tmp_path)

    return run


def islands(done, *keys):
    return [tuple(island[key] for key in keys) for island in yaml.safe_load(done.stdout)["islands"]]


def types(done):
    return yaml.safe_load(done.stdout)["instance_types"]


def test_import_groups_identical_nodes(run_import):
    done = run_import(CLEAN)
    place = {"region": "us-east-1", "zone": "us-east-1a"}
    assert yaml.safe_load(done.stdout) == {
        "policy": {"term_discounts": {12: 0.25, 36: 0.4}},
        "instance_types": [
            {"name": "h100.8x", "accelerator": "H100", "accelerators": 8, "vcpus": 192, "memory_gib": 2048},
            {"name": "l4.1x", "accelerator": "L4", "accelerators": 1, "vcpus": 16, "memory_gib": 64},
        ],
        "prices": {"h100.8x": 16, "l4.1x": 2},
        "islands": [
            {"name": "h100-8x", **place, "instance_type": "h100.8x", "nodes": "gpu[01-03]"},
            {"name": "l4-1x", **place, "instance_type": "l4.1x", "nodes": "infer[9-10]"},
        ],
    }
    assert "Imported 5 nodes and 26 GPUs in 2 islands." in done.stderr
    assert "warning" not in done.stderr.lower()


def test_import_pipes_into_check(berth):
    fleet = berth(
        "fleet", "import", "-", "--zone", "eu-west-2b", "--price-per-gpu", "1.25", stdin=CLEAN
    ).stdout
    assert json.loads(berth("fleet", "check", "-", "-o", "json", stdin=fleet).stdout)[0] == {
        "island": "h100-8x",
        "region": "eu-west-2",
        "zone": "eu-west-2b",
        "instance_type": "h100.8x",
        "accelerator": "H100",
        "nodes": 3,
        "spares": 0,
        "accelerators": 24,
        "price": "10.00",
    }


def test_islands_follow_a_column(run_import):
    assert islands(run_import(CLEAN, "--island", "Rack", "--region", "lab"), "name", "zone", "nodes") == [
        ("r1", "laba", "gpu[01-02]"),
        ("r2-h100-8x", "laba", "gpu03"),
        ("r2-l4-1x", "laba", "infer[9-10]"),
    ]


def test_one_zone_for_all_does_not_join_fabrics(run_import):
    done = run_import("name,gpus,zone\na,8,dc1\nb,8,dc2\n", "--zone", "z")
    assert islands(done, "name", "zone", "nodes") == [("z-gpu-8x-1", "z", "a"), ("z-gpu-8x-2", "z", "b")]


HEADER, *ROWS = CLEAN.splitlines(keepends=True)
AS_SAVED = {
    "excel": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-be"),
    "latin-1 title": ("Übersicht\n" + CLEAN).encode("latin-1"),
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";").replace("2048", "2.048").replace(";64;", ";64,0;"),
    "titles and blanks": "Node list with GPUs\n,,,,,\n" + CLEAN.replace("\n", "\n\n,,,,,\n"),
    "powershell": '#TYPE Node\n"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"',
    "markdown": "".join(f"| {row.strip().replace(',', ' | ')} |\n" for row in [HEADER, "--,--", *ROWS]),
    "aligned": CLEAN.replace(",", "   "),
    "other headers": 'Node Name,GPU,# of GPUs,Cores,"RAM\n(GB)",Rack\n' + "".join(ROWS),
    "letter case": CLEAN.replace(HEADER, HEADER.upper()).replace("H100", "nvidia h100", 1),
    "units": CLEAN.replace("2048", "2 TB", 1).replace("2048", '"2,048"').replace(",16,", ",16000m,"),
    "count with model": CLEAN.replace("gpu_model,", "")
    .replace("H100,8", "8x H100")
    .replace("L4,1", "1 × L4"),
    "reordered, in two parts": HEADER + "".join(ROWS[:1:-1]) + HEADER + "".join(ROWS[:2]),
    "ranges": HEADER + "gpu[01-03],H100,8,192,2048\ninfer[9-10],L4,1,16,64\n",
}


@pytest.mark.parametrize("name", AS_SAVED)
def test_files_as_people_save_them_give_the_same_fleet(run_import, name):
    assert run_import(AS_SAVED[name]).stdout == run_import(CLEAN).stdout


def test_columns_can_be_named(run_import):
    columns = ["name=Asset", "model=Karte", "gpus=Anzahl", "vcpus=Kerne", "memory_gib=内存"]
    done = run_import(
        "Asset,Karte,Anzahl,Kerne,内存,x\n" + "".join(ROWS), *(f"--column={c}" for c in columns)
    )
    assert done.stdout == run_import(CLEAN).stdout


def test_no_row_is_left_out_silently(run_import):
    done = run_import(CLEAN + "login,,0,8,32,r1\n#gpu04,H100,8,192,2048,r2\nTotal,,26,616,6304,\n")
    assert done.stdout == run_import(CLEAN).stdout
    assert "1 node with no GPUs, so left out: 'login'" in done.stderr
    assert "left out 2 lines with a comment or a total: 8, 9" in done.stderr


@pytest.mark.parametrize(
    ("value", "unit"), [(512, "GiB"), (512 << 10, "MiB"), (512 << 20, "KiB"), (512 << 30, "bytes")]
)
def test_a_guessed_unit_is_announced(run_import, value, unit):
    done = run_import(f"name,gpus,memory\nn1,8,{value}\n")
    assert types(done)[0]["memory_gib"] == 512
    assert f"column 'memory' names no unit, so it was read as {unit}" in done.stderr


@pytest.mark.parametrize(
    ("contents", "options", "message"),
    [
        ("", [], "nodes: it is empty"),
        (HEADER, [], "nodes: it lists no nodes"),
        (b"PK\x03\x04\x14\0", [], "save the sheet as CSV"),
        (
            "asset;cards\nn1;8\n",
            [],
            "nodes:1: no column is known to hold the nodes' names; pass --column name=HEADER, and for HEADER use one of 'asset', 'cards'",
        ),
        ("name,gpus,GPUs\nn1,8,4\n", [], "nodes:1: two columns are headed 'gpus'"),
        (CLEAN + "GPU02,L4,1,16,64,r2\n", [], "nodes:7: 'GPU02' is listed twice, here and on line 3"),
        (CLEAN + "x,L4,1\n", [], "nodes:7: this row has 3 cells and the header on line 1 has 6"),
        (CLEAN + "x,H100,8,192,2,048,r1\n", [], "nodes:7: this row has 7 cells"),
        (CLEAN + '"x,L4,1,16,64,r2\n' + ROWS[0], [], "nodes:7: a quotation mark is never closed"),
        (CLEAN + ",L4,1,16,64,r2\n", [], "nodes:7: there is no name under 'hostname'"),
        (CLEAN + "$(reboot),L4,1,16,64,r2\n", [], "nodes:7: '$(reboot)' is not a valid name"),
        (CLEAN + "x,L4,,16,64,r2\n", [], "nodes:7: the number of 'L4' GPUs is missing"),
        (CLEAN + "x,L4,-1,16,64,r2\n", [], "nodes:7: under 'gpus', '-1' is not a valid number of GPUs"),
        (CLEAN + "x,L4,1.5,16,64,r2\n", [], "nodes:7: under 'gpus', '1.5' is not a possible number of GPUs"),
        (CLEAN + "x,L4,1,1e999,64,r2\n", [], "nodes:7: under 'vcpus', '1e999' is not a possible"),
        (CLEAN + "x,L4,1,16,8.192,r2\n", [], "'8.192' could have thousands or decimal places"),
        (CLEAN + "x[1-99999999],L4,1,16,64,r2\n", [], "past the limit of 262144 nodes"),
        (CLEAN + "x,L4,1,16,64,r2'\n", ["--island", "rack"], "'r2' and 'r2'' would both be named 'r2'"),
        (CLEAN, ["--island", "rak"], "there is no column 'rak'; did you mean 'rack'?"),
        (CLEAN, ["--column", "modle=rack"], "there is no field 'modle'; did you mean 'model'?"),
        (CLEAN, ["--region", "US East"], "--region: 'US East' is not a valid name"),
        (CLEAN, ["--price-per-gpu", "5000"], "lower --price-per-gpu"),
        ('{"items": [\n{"metadata":', [], "nodes:2: this is not valid JSON"),
        ('{"items": [{"kind": "Pod", "metadata": {"name": "p"}}]}', [], "item 1 is not a Kubernetes node"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_import_refuses_with_the_cause(run_import, contents, options, message):
    done = run_import(contents, *options, status=1)
    assert message in done.stderr
    assert done.stdout == ""


def kube_node(name, capacity, labels):
    capacity = {"cpu": "128", "memory": "1056467092Ki"} | capacity
    return {"kind": "Node", "metadata": {"name": name, "labels": labels}, "status": {"capacity": capacity}}


A100 = {"nvidia.com/gpu.product": "NVIDIA-A100-SXM4-80GB", "nvidia.com/gpu.memory": "81920"}
SLICED = A100 | {"nvidia.com/gpu.product": "NVIDIA-A100-SXM4-80GB-SHARED", "nvidia.com/gpu.count": "8"}
ON_EC2 = {"node.kubernetes.io/instance-type": "trn1.32xlarge", "topology.kubernetes.io/zone": "us-west-2d"}
CLUSTER = json.dumps(
    {
        "kind": "List",
        "items": [
            kube_node("control", {}, {}),
            kube_node("a1", {"nvidia.com/gpu": "8"}, A100 | {"example.com/spine": "s1"}),
            kube_node(
                "a2", {"nvidia.com/gpu": "8", "memory": "1056400000Ki"}, A100 | {"example.com/spine": "s2"}
            ),
            kube_node("a3", {"nvidia.com/gpu": "32"}, SLICED | {"example.com/spine": "s2"}),
            kube_node(
                "m1", {"amd.com/gpu": "4", "cpu": "63500m", "memory": "512G"}, {"kubernetes.io/arch": "arm64"}
            ),
            kube_node("t1", {"aws.amazon.com/neuron": "16"}, ON_EC2),
        ],
    }
)


def test_import_reads_kubectl(run_import):
    done = run_import(CLUSTER.encode("utf-16"))
    assert islands(done, "instance_type", "region", "nodes") == [
        ("a100-sxm4-80gb.8x", "us-east-1", "a[1-3]"),
        ("gpu.4x", "us-east-1", "m1"),
        ("trn1.32xlarge", "us-west-2", "t1"),
    ]
    a100, amd = types(done)
    assert (a100["accelerator_memory_gib"], round(a100["memory_gib"] * 1024)) == (80, 1056400000 // 1024)
    assert (amd["manufacturer"], amd["vcpus"], int(amd["memory_gib"]), amd["architecture"]) == (
        "AMD",
        63,
        476,
        "arm64",
    )
    assert "no GPUs, so left out: 'control'" in done.stderr


def test_islands_follow_a_label(run_import):
    done = run_import(CLUSTER, "--island", "example.com/spine")
    assert {("s1", "a1"), ("s2", "a[2-3]")} < set(islands(done, "name", "nodes"))
    assert "2 nodes with no island, so grouped by hardware alone: 'm1', 't1'" in done.stderr
    assert (
        "did you mean 'example.com/spine'?"
        in run_import(CLUSTER, "--island", "example.com/spin", status=1).stderr
    )


def with_column(header, cells):
    return "".join(
        f"{row.strip()},{cell}\n" for row, cell in zip([HEADER, *ROWS], [header, *cells], strict=True)
    )


IPS = ["10.0.1.1", "10.0.1.2/24", "10.0.1.3", "fd00::9", "infer10.example.org"]


def test_import_takes_addresses_in_the_order_of_the_nodes(run_import):
    done = run_import(with_column("IP Address", IPS))
    assert islands(done, "addresses") == [("10.0.1.[1-3]",), (["fd00::9", "infer10.example.org"],)]
    assert "warning" not in done.stderr.lower()
    assert run_import(with_column("eth0", IPS), "--column", "address=eth0").stdout == done.stdout
    ranges = run_import('name,gpus,ip\nn9,8,10.0.0.9\nn[1-2],8,"10.0.0.[7,5]"\n')
    assert islands(ranges, "nodes", "addresses") == [("n[1-2,9]", "10.0.0.[7,5,9]")]


@pytest.mark.parametrize("cell", ["", "1 Main Street", "10.0.1.300", "10.0.1.1"])
def test_an_island_has_every_address_or_none(run_import, cell):
    done = run_import(with_column("address", [IPS[0], cell, *IPS[2:]]))
    assert ["addresses" in island for island in yaml.safe_load(done.stdout)["islands"]] == [False, True]
    assert "island 'h100-8x' was given no addresses, since there is none for 'gpu02'" in done.stderr


@pytest.mark.parametrize("more", [",ip", ",ip,IP"])
def test_an_unused_address_column_changes_nothing(run_import, more):
    assert run_import(CLEAN.replace("rack", "rack" + more)).stdout == run_import(CLEAN).stdout


def test_import_takes_a_kubernetes_nodes_internal_ip(run_import):
    node = kube_node("a1", {"nvidia.com/gpu": "8"}, A100)
    node["status"]["addresses"] = [
        {"type": "ExternalIP", "address": "203.0.113.7"},
        {"type": "InternalIP", "address": "10.0.0.7"},
    ]
    assert islands(run_import(json.dumps(node)), "addresses") == [("10.0.0.7",)]


def test_check_lists_sizes_and_warns_of_a_timetable_that_wastes_hours(berth):
    lab = (ROOT / "examples" / "lab.yaml").read_text()
    done = berth("fleet", "check", "-", "-o", "json", stdin=lab)
    assert [island["sizes"] for island in json.loads(done.stdout)] == [[1, 2, 4], [1, 2]]
    assert "16 nodes and 80 GPUs" in done.stderr and "warning" not in done.stderr.lower()
    slow = lab.partition("policy:")[0] + "policy: {block_step: 1h, turnaround: 1h}"
    warnings = berth("fleet", "check", "-", stdin=slow).stderr
    assert "gives only 30m of work" in warnings and "the hour after it" in warnings


def test_check_counts_the_example_however_it_was_saved(berth, tmp_path):
    example = ROOT / "examples" / "fleet.yaml"
    clean = berth.json("fleet", "check", example)
    assert sum(island["nodes"] for island in clean) == 334
    (tmp_path / "fleet.yaml").write_bytes(example.read_text().replace("\n", "\r\n").encode("utf-16"))
    assert berth.json("fleet", "check", tmp_path / "fleet.yaml") == clean


def test_check_names_the_file_and_line(berth, tmp_path):
    (tmp_path / "f.yaml").write_text("prices: {}\nilands: []\n")
    done = berth("fleet", "check", "f.yaml", status=1, cwd=tmp_path)
    assert "f.yaml:2: unknown key 'ilands'; did you mean 'islands'?" in done.stderr
    assert "absent.yaml" in berth("fleet", "check", "absent.yaml", status=1, cwd=tmp_path).stderr


def test_check_warns_of_a_driver_that_cannot_run(berth, tmp_path):
    fleet = tmp_path / "fleet.yaml"
    fleet.write_text((ROOT / "examples" / "fleet.yaml").read_text() + "driver: pxe\n")
    assert "cannot be run" in berth("fleet", "check", fleet).stderr
    (tmp_path / "pxe").touch(mode=0o755)
    assert "cannot be run" not in berth("fleet", "check", fleet).stderr


@pytest.mark.data
def test_alibabas_cluster_imports_whole(berth):
    inventory = Path(os.environ["BERTH_SHARED"]) / "data/alibaba-gpu-2023/openb_node_list_gpu_node.csv"
    fleet = berth("fleet", "import", inventory).stdout
    listed = json.loads(berth("fleet", "check", "-", "-o", "json", stdin=fleet).stdout)
    assert sum(island["nodes"] for island in listed) == 1213
    assert sum(island["accelerators"] for island in listed) == 6212
    assert len(listed) == 15


def test_check_points_out_a_commitment_that_costs_more_than_a_block(berth):
    def notes(fleet):
        said = berth("fleet", "check", "-", stdin=fleet).stderr.splitlines()
        return [line for line in said if "subscription" in line]

    island = "{name: a, region: us-east-1, zone: us-east-1a, instance_type: p5.48xlarge, nodes: [n1]}"
    fleet = f"prices: {{p5.48xlarge: 50}}\nislands: [{island}]\n"
    [note] = notes(fleet)
    assert "12 months" in note
    assert "$42.50 against $40.00 for p5.48xlarge" in note
    assert "above 0.2, or policy.price_floor above 0.85" in note
    assert len(notes(fleet + "policy: {price_floor: 0.5}")) == 2
    for other in (
        fleet + "policy: {term_discounts: {12: 0.2}}",
        fleet.replace(": 50", ": 0"),
        fleet.replace("[n1]", "[n1], sells: [blocks]"),
        fleet.replace("[n1]", "[n1], sells: [subscriptions]"),
        berth("fleet", "import", ROOT / "examples/nodes.csv").stdout,
        (ROOT / "examples/fleet.yaml").read_text(),
    ):
        assert notes(other) == []
