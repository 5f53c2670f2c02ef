"""berth fleet import on untidy inventories: what it reads, what it warns of and what it refuses."""

import json

import pytest
import yaml


@pytest.fixture
def imported(berth):
    def run(text, *options, status=0):
        return berth("fleet", "import", "-", *options, stdin=text, status=status)

    return run


def sold(done):
    """The model and number of GPUs of each island's nodes."""
    fleet = yaml.safe_load(done.stdout)
    described = {t["name"]: (t["accelerator"], t["accelerators"]) for t in fleet.get("instance_types", [])}
    return {
        str(island["nodes"]): described.get(island["instance_type"], island["instance_type"])
        for island in fleet["islands"]
    }


def listed(done, *keys):
    return [tuple(island[key] for key in keys) for island in yaml.safe_load(done.stdout)["islands"]]


def warnings(done):
    return "\n".join(line for line in done.stderr.splitlines() if line.startswith("warning: "))


def sheet(*rows, more=""):
    """Rows of name, gpus and model, then `more` columns, with nothing else to warn of."""
    header = f"vcpus\tmemory_gib\tname\tgpus\tmodel\t{more}".replace("\tmodel", "\tgpu model")
    return "\n".join([header.strip(), *("64\t512\t" + "\t".join(map(str, row)) for row in rows)]) + "\n"


def test_it_says_which_columns_it_used_and_ignored(imported):
    done = imported(
        "Host,Owner,cf_gpu_count,GPU type,Cores/node,RAM per node (GB),Rack\nn1,ada,8,H100,64,512,r1\n"
    )
    assert (
        "read name from 'Host', gpus from 'cf_gpu_count', model from 'GPU type', vcpus from 'Cores/node', "
        "memory from 'RAM per node (GB)'. Ignored 'Owner', 'Rack'." in done.stderr
    )
    assert warnings(done) == ""


def test_one_run_names_every_problem(imported):
    done = imported(
        "name,gpus,memory_gib\nn1,many,8.192\nn2,8\nn3,8,64\nN3,8,64\nn 4,8,64\nlogin,0,64\n", status=1
    )
    found = [line.removeprefix("error: ").split(": ")[0] for line in done.stderr.splitlines()]
    assert found[:5] == [f"standard input:{line}" for line in (2, 2, 3, 5, 6)]
    assert "Ignored no column" in done.stderr and "left out: 'login'" in warnings(done)
    assert done.stderr.endswith("Nothing was imported: mend the 5 problems above.\n")
    header = imported("a,b\n1,2\n", "--island", "rack", status=1).stderr
    assert all(words in header for words in ("no column 'rack'", "the nodes' names", "the number of GPUs"))
    assert "stopped after the 200 problems" in imported("name,gpus\n" + "n,x\n" * 500, status=1).stderr


@pytest.mark.parametrize(
    "name",
    [
        "n08-n11",
        "n08 - n11",
        "n08–11",
        "n08..11",
        "n08 to n11",
        "n{08..11}",
        "n[08:11]",
        "n[08–11]",
        "n08,09,10,11",
        "n08; n09-n11",
    ],
)
def test_a_range_is_read_however_it_is_written(imported, name):
    assert sold(imported(sheet((name, 8, "H100")))) == {"n[08-11]": ("H100", 8)}


@pytest.mark.parametrize(
    ("name", "count", "nodes"),
    [
        ("n1301-1304", 4, "n[1301-1304]"),
        ("n1301-04", "4 nodes", "n[1301-1304]"),
        ("r1-n1-2,5", 3, "r1-n[1-2,5]"),
        ("n1-4.example.org", 4, "n[1-4].example.org"),
        ("n1-4", 1, "n1-4"),
    ],
)
def test_a_count_of_nodes_settles_a_dash(imported, name, count, nodes):
    done = imported(sheet((name, 8, "H100", count), more="Node count"))
    assert list(sold(done)) == [nodes]
    assert "may be a range" not in done.stderr


def test_a_dash_that_may_be_a_range_is_named(imported):
    done = imported(sheet(("n1301-1304", 8, "H100")))
    assert list(sold(done)) == ["n1301-1304"]
    assert "may be a range (write one as gpu[01-04]): 'n1301-1304'" in warnings(done)
    assert warnings(imported(sheet(("compute-0-1", 8, "H100"), ("compute-0-2", 8, "H100")))) == ""


def test_a_count_that_the_names_do_not_bear_out_is_refused(imported):
    text = sheet(("n[1-3]", 8, "H100", 4), more="Qty")
    assert "names 3 nodes, but the row counts 4" in imported(text, status=1).stderr
    assert list(sold(imported(text, "--column", "count=-"))) == ["n[1-3]"]
    assert "'16' counts nodes" in imported("Nodes,GPUs\n16,8\n", status=1).stderr


def test_a_row_for_each_gpu_is_not_taken_for_a_count(imported):
    assert "'n1' has no GPUs here and some on line 3" in imported("host,gpu\nn1,0\nn1,1\n", status=1).stderr


def test_a_total_is_not_given_to_each_node(imported):
    done = imported("name,gpu,total gpus\nn[1-4],H100,32\n")
    assert sold(done) == {"n[1-4]": ("H100", 8)} and "read as the sum for the row" in warnings(done)
    assert sold(imported("name,total gpus,gpus\nn[1-4],32,8\n")) == {"n[1-4]": ("GPU", 8)}
    assert "cannot be shared evenly" in imported("name,total gpus\nn[1-3],8\n", status=1).stderr


@pytest.mark.parametrize(
    "cell",
    [
        "4x RTX 4090",
        "4 RTX 4090",
        "4 * RTX 4090",
        "RTX 4090 x4",
        "NVIDIA RTX 4090 (×4)",
        "gpu:rtx_4090:4(S:0)",
    ],
)
def test_a_count_may_stand_beside_the_model(imported, cell):
    done = imported(sheet(("n1", cell, "")))
    assert sold(done) == {"n1": ("RTX-4090", 4)} and warnings(done) == ""


@pytest.mark.parametrize(
    ("gpus", "model"),
    [
        ("2x4", ""),
        ("RTX 4", ""),
        ("A100 (40)", ""),
        ("A100 PCIe x16", ""),
        ("4 or 8", "A100"),
        (8, "4x A100"),
    ],
)
def test_a_count_that_could_be_two_is_refused(imported, gpus, model):
    assert "standard input:2: " in imported(sheet(("n1", gpus, model)), status=1).stderr


@pytest.mark.parametrize(
    ("gpus", "model", "why"),
    [
        (28, "A100 1g.10gb", "sliced"),
        ("7x A100 MIG", "", "sliced"),
        ("gpu:a100_3g.20gb:8", "", "sliced"),
        (4, "Tesla-T4-SHARED", "sliced"),
        (1, "NVIDIA A10-4Q", "sliced"),
        (8, "T4 (time-sliced)", "sliced"),
        ("4x A100 + 2x V100", "", "more than one model"),
        (4, "A100/V100", "more than one model"),
    ],
)
def test_only_whole_gpus_of_one_model_are_sold(imported, gpus, model, why):
    done = imported(sheet(("a", 8, "H100 80GB, SXM5"), ("b[1-2]", gpus, model)))
    assert list(sold(done)) == ["a"]
    [warning] = warnings(done).splitlines()
    assert "2 nodes with" in warning and why in warning and "left out: 'b[1-2]'" in warning


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (sheet(("n1", 8, "A100", "yes"), more="MIG"), "under 'MIG' that was not acted on: 'n1' ('yes')"),
        (sheet(("n1", 8, "A100", "to be retired"), more="Notes"), "'n1' ('to be retired')"),
        (sheet(("n1", 8, "A100", "ppc64le"), more="arch"), "listed as x86_64: 'n1' ('ppc64le')"),
        (sheet(("n1", 8, "A100", "640 GB"), more="VRAM"), "may be their sum: 'n1'"),
        (sheet(("n1", "8x H100", "A100")), "so given the first: 'n1' ('A100')"),
        (sheet((17, 8, "A100"), (18, 8, "A100")), "only a number"),
        ("name,model,gpus\nn1,PowerEdge R760,4\n", "may be the server's"),
        ("name,gpus,memory\nn1,4,80 GB\n", "may be a GPU's"),
        ("name,gpus,gpu count\nn1,4,8\n", "'gpus' was not read, but may count GPUs too"),
        ("name,gpus,Price/h\nn1,4,3\n", "give prices with --price-per-gpu"),
        ("name,gpus\nn1,4x A100 (2 broken)\n", "read as part of the GPU's model"),
        ("name,gpus\nn01-04.example.org,4\n", "may be a range"),
        ("name,gpus\nn1,4\nTotal GPUs,4\n", "a comment or a total: 3"),
        ("name,gpus,cpus\nn1,4,2\n", "may be sockets"),
        ("host,cards\nm1,4\n\nname,gpus\nn1,4\n", "a table above the header, on lines 1, 2"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_doubt_is_named_in_a_warning(imported, text, words):
    assert words in warnings(imported(text))


WIKI = """\
## Our nodes

| Node | Model | CPU | GPUs | RAM |
|:-----|-------|-----|-----:|-----|
| `a[1-3]` | Tower 9 | 2x Xeon 6338 (32 cores) | 2x Tesla V100 | 192 GB DDR4 |
| **b\\[1-2\\]** | Rack 7 | 64 | 4 × A40 | 256 or 512 GB |
| login | Rack 1 | 16 | — | 64 GB |

Ask the helpdesk, who know more.
"""


def test_prose_in_or_around_a_table_is_not_fatal(imported):
    done = imported(WIKI)
    assert sold(done) == {"a[1-3]": ("V100", 2), "b[1-2]": ("A40", 4)}
    assert [(t.get("vcpus"), t.get("memory_gib")) for t in yaml.safe_load(done.stdout)["instance_types"]] == [
        (64, None),
        (None, 192),
    ]
    assert "3 nodes with no plain amount under 'CPU'" in warnings(done)
    assert "2 nodes with no plain amount under 'RAM'" in warnings(done)
    assert "no part in the table: 9" in warnings(done)
    storage = imported(
        WIKI + "\n| Server | Model | CPU | Disks | RAM |\n|-|-|-|-|-|\n| s1 | Box | 8 | 24 | 64 GB |\n"
    )
    assert storage.stdout == done.stdout and "no part in the table: 9, 11, 13" in warnings(storage)
    second = imported(WIKI + "\n| Node | GPUs | RAM | CPU | Model |\n| c | 1 | 8 | 2 | L4 |\n", status=1)
    assert "standard input:11: a table with other columns begins here" in second.stderr


def test_aligned_cells_may_hold_spaces_and_commas(imported):
    done = imported("Node      GPU model      GPUs\nn[1,3]    NVIDIA A100    4\nn2        RTX 6000 Ada   2\n")
    assert sold(done) == {"n[1,3]": ("A100", 4), "n2": ("RTX-6000-ADA", 2)}


RACKS = sheet(
    ("a1", 8, "H100", "Active", "North", "Hall 1", "R1"),
    ("a2", 8, "H100", "Offline", "North", "Hall 1", "R1"),
    ("a3", 8, "H100", "Decommissioning", "North", "Hall 1", "R1"),
    ("a4", 8, "H100", "Planned", "North", "Hall 1", "R1"),
    ("b1", 8, "H100", "Active", "South", "Hall 1", "R1"),
    ("b2", 8, "H100", "Active", "South", "Hall 2", "R2"),
    ("", "", "", "Active", "South", "Hall 2", "R2"),
    more="Status\tSite\tLocation\tRack",
)


def test_a_fabric_stops_at_its_site_and_a_status_is_heeded(imported):
    done = imported(RACKS, "--island", "Rack")
    assert listed(done, "name", "nodes") == [("north-r1", "a[1-2]"), ("south-r1", "b1"), ("r2", "b2")]
    assert "so left out: 'a3' ('Decommissioning'), 'a4' ('Planned')" in warnings(done)
    assert "yet for sale: 'a2' ('Offline')" in warnings(done)
    assert "has nodes in both 'hall 1' and 'hall 2'" in warnings(imported(RACKS))
    assert listed(imported(RACKS, "--island", "Site"), "name") == [("north",), ("south",)]
    assert list(sold(imported(RACKS, "--column", "site=-", "--column", "status=-"))) == [
        "['a[1-4]', 'b[1-2]']"
    ]


@pytest.mark.parametrize(
    ("zone", "region"),
    [
        ("eu-west-2b", "eu-west-2"),
        ("us-gov-west-1a", "us-gov-west-1"),
        ("us-west-2-lax-1a", "us-west-2"),
        ("us-east-2-wl1-cmh-wlz-1", "us-east-2"),
        ("apne1-az2", "ap-northeast-1"),
        ("europe-west4-a", "europe-west4"),
        ("westeurope-2", "westeurope"),
        ("eastus2-1", "eastus2"),
    ],
)
def test_a_zone_lies_in_the_region_that_it_spells(imported, zone, region):
    for done in (
        imported(sheet(("n1", 8, "H100", zone), more="zone")),
        imported(sheet(("n1", 8, "H100")), "--zone", zone),
    ):
        assert listed(done, "region", "zone") == [(region, zone)] and warnings(done) == ""


def test_a_zone_is_never_put_in_another_region(imported):
    zoned = sheet(("n1", 8, "H100", "us-west-2b"), more="zone")
    moved = imported(zoned, "--region", "eu-west-1")
    assert listed(moved, "region", "zone") == [
        ("eu-west-1", "eu-west-1b")
    ] and "became 'eu-west-1b'" in warnings(moved)
    assert (
        "lies in us-west-2, not in"
        in imported(zoned, "--region", "eu-west-1", "--zone", "us-west-2b", status=1).stderr
    )
    torn = sheet(("n1", 8, "H100", "us-west-2b", "eu-west-1"), more="zone\tregion")
    assert "lies in 'us-west-2', not in 'eu-west-1'" in imported(torn, status=1).stderr
    assert listed(imported(torn, "--column", "region=-"), "region") == [("us-west-2",)]
    assert "nothing gives the region of zone 'dc1'" in warnings(imported(zoned.replace("us-west-2b", "dc1")))


def test_prices_can_differ_by_model(imported):
    models = sheet(
        ("a", 8, "A100 40GB"), ("b", 8, "A100 80GB"), ("c", 2, "A10"), ("d", 4, "GeForce RTX 3090")
    )

    def priced(*prices, status=0):
        return imported(models, *(f"--price-per-gpu={price}" for price in prices), status=status)

    done = priced("nvidia a100=3", "0.25", "A100-80GB=4", "3090=0.5")
    assert yaml.safe_load(done.stdout)["prices"] == {
        "a100-40gb.8x": 24,
        "a100-80gb.8x": 32,
        "a10.2x": 0.5,
        "geforce-rtx-3090.4x": 2,
    }
    assert "at $0.25 to $4.00 for each GPU-hour" in done.stdout and "No price names A10" in done.stderr
    assert yaml.safe_load(priced("A100=3").stdout)["prices"]["a10.2x"] == 4
    assert "no node has the model 'H100'" in priced("H100=3", status=1).stderr
    assert "'80GB' and 'A100' both fit 'A100-80GB'" in priced("A100=3", "80GB=4", status=1).stderr
    assert "write USD or MODEL=USD" in priced("=3", status=1).stderr


@pytest.mark.parametrize(
    ("text", "name", "remedy"),
    [
        ("<table>\n<tr><th>Node</th><th>GPUs</th></tr>\n</table>", "HTML", "save that as CSV"),
        ('{| class="wikitable"\n! Node !! GPUs\n|-\n| n1 || 8\n|}', "MediaWiki", "save that as CSV"),
        ("||Node||GPUs||\n|n1|8|\n", "a wiki's markup", "save that as CSV"),
        (
            "NAME   STATUS   ROLES    AGE   VERSION\nn1     Ready    <none>   9d    v1.31.0\n",
            "kubectl's table",
            "-o json",
        ),
        ("Name:   n1\nRoles:  <none>\nCreationTimestamp:  Mon\n", "kubectl describe", "-o json"),
        ('$ kubectl get nodes -o json\n{\n "apiVersion": "v1"\n}', "text before it", "remove the lines"),
        ("[gpu]\nn1 ansible_host=10.0.0.1\n", "Ansible", "make a CSV"),
        ("nodes:\n  - name: n1\n    gpus: 8\n", "YAML that is not kubectl's", "make a CSV"),
        ("index, name, memory.total [MiB]\n0, NVIDIA L4, 23034 MiB\n", "nvidia-smi", "make a CSV"),
        ('{"count": 1, "results": [{"name": "n1"}]}', "no other JSON", "export a CSV"),
    ],
    ids=lambda value: value[:12],
)
def test_a_format_that_is_not_read_is_named_with_a_way_out(imported, text, name, remedy):
    said = imported(text, status=1).stderr
    assert name in said and remedy in said and "--column" not in said


def node(name, resources, labels, **more):
    capacity = {"cpu": "96", "memory": "512Gi"} | {key: str(count) for key, count in resources.items()}
    status = {
        "capacity": capacity,
        "allocatable": capacity,
        "conditions": [{"type": "Ready", "status": "True"}],
    }
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels},
        "status": status,
    } | more


def cluster(*nodes):
    return {"apiVersion": "v1", "kind": "List", "items": list(nodes)}


def nvidia(product, **labels):
    return {f"nvidia.com/gpu.{key}": str(value) for key, value in ({"product": product} | labels).items()}


GPU = "nvidia.com/gpu"
TYPE = "node.kubernetes.io/instance-type"
GKE = {"cloud.google.com/gke-accelerator": "nvidia-tesla-a100"}
GKE_SHARED = GKE | {"cloud.google.com/gke-gpu-sharing-strategy": "mps"}
WHOLE = node("whole", {GPU: 8}, nvidia("NVIDIA-H100", count=8))


@pytest.mark.parametrize(
    ("resources", "labels", "hardware", "words"),
    [
        (
            {GPU: 6},
            GKE_SHARED | {"cloud.google.com/gke-max-shared-clients-per-gpu": "3"},
            ("A100", 2),
            "2 GPUs offered as 6",
        ),
        ({GPU: 8}, nvidia("Tesla-T4-SHARED", replicas=4), ("T4", 2), "2 GPUs offered as 8"),
        ({GPU + ".shared": 8}, nvidia("Tesla-T4", replicas=4, count=2), ("T4", 2), "2 GPUs offered as 8"),
        ({GPU: 20}, nvidia("Tesla-T4", count=2), ("T4", 2), "2 GPUs offered as 20"),
        ({GPU: 4}, {TYPE: "g4dn.xlarge"}, "g4dn.xlarge", "taken to be shares"),
        ({GPU: 6, "nvidia.com/mig-1g.5gb": 14}, nvidia("A100", count=8), ("A100", 6), "only the whole ones"),
        ({GPU: 2}, {TYPE: "Standard_NC48ads_A100_v4"}, ("A100", 2), "no label that counts its GPUs"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_shared_gpu_is_sold_once(imported, resources, labels, hardware, words):
    done = imported(json.dumps(node("n1", resources, labels)))
    assert sold(done) == {"n1": hardware} and words in warnings(done)


@pytest.mark.parametrize(
    ("resources", "labels"),
    [
        ({GPU: 56}, nvidia("A100-SXM4-40GB-MIG-1g.5gb", count=56) | {TYPE: "p4d.24xlarge"}),
        ({GPU: 28}, nvidia("A100-MIG-1g.5gb-SHARED", count=7, replicas=4)),
        ({GPU: 0, "nvidia.com/mig-3g.20gb": 16}, nvidia("A100", count=8)),
        ({GPU: 8}, nvidia("A100", count=8) | {"nvidia.com/mig.config": "all-1g.5gb"}),
        ({GPU: 7}, GKE | {"cloud.google.com/gke-gpu-partition-size": "1g.5gb"}),
        ({GPU: 4}, GKE_SHARED),
        ({GPU: 4}, nvidia("Tesla-T4-SHARED")),
        ({GPU: 1}, nvidia("GRID-A100D-20C", count=1)),
        ({GPU: 1}, {TYPE: "Standard_NV6ads_A10_v5"}),
        ({"amd.com/gpu": 64}, {"amd.com/compute-memory-partition": "cpx_nps4"}),
        ({GPU: 100}, {"type": "virtual-kubelet"}),
    ],
)
def test_a_node_with_no_known_whole_gpu_is_left_out(imported, resources, labels):
    done = imported(json.dumps(cluster(WHOLE, node("cut", resources, labels))))
    assert list(sold(done)) == ["whole"]
    [warning] = warnings(done).splitlines()
    assert "left out" in warning and "'cut'" in warning


@pytest.mark.parametrize("dump", [json.dumps, yaml.safe_dump])
def test_unwell_nodes_are_named(imported, dump):
    h100 = nvidia("NVIDIA-H100", count=8) | {"example.com/rack": "r1"}
    nodes = [node(f"w{n}", {GPU: 0 if n == 1 else 8}, h100, spec={"unschedulable": n == 2}) for n in range(5)]
    nodes[3]["status"]["conditions"][0]["status"] = "Unknown"
    nodes[4]["status"]["allocatable"] = {GPU: "7"}
    done = imported(dump(cluster(*nodes)))
    assert sold(done) == {"w[0-4]": ("H100", 8)}
    assert warnings(done).endswith(
        "yet for sale: 'w1' ('0 of 8 GPUs usable'), 'w2' ('cordoned'), 'w3' ('not ready'), 'w4' ('7 of 8 GPUs usable')"
    )
    assert "gpus from 'nvidia.com/gpu.count'" in done.stderr
    assert "Ignored 1 other label, among which --island might take 'example.com/rack'" in done.stderr


def test_kubectls_yaml_gives_the_same_as_its_json(imported):
    from_json, from_yaml = imported(json.dumps(cluster(WHOLE))), imported(yaml.safe_dump(cluster(WHOLE)))
    assert (from_yaml.stdout, from_yaml.stderr, warnings(from_yaml)) == (
        from_json.stdout,
        from_json.stderr,
        "",
    )
    assert "-o json" in imported("apiVersion: v1\nitems: [\n", status=1).stderr
