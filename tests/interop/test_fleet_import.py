"""berth fleet import on untidy inventories: what it reads, what it warns of and what it refuses."""

import pytest
import yaml
from support.inventories import listed, sold, warnings


@pytest.fixture
def imported(berth):
    def run(text, *options, status=0):
        return berth("fleet", "import", "-", *options, stdin=text, status=status)

    return run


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


def test_it_says_when_the_price_is_invented(imported):
    nodes = sheet(("n1", 8, "H100"), ("n2", 4, "L4"))
    assert "an invented one: it sells at $2.00 for each GPU-hour" in imported(nodes).stderr
    assert "invented" not in imported(nodes, "--price-per-gpu", 2).stderr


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
        ("2 x 4 A100", ""),
        ("4x A100 x2", ""),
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
        (1, "A16-2B", "sliced"),
        (7, "a100_1g10gb", "sliced"),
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
        (sheet(("n1", 8, "A100", "yes"), more="MIG capable"), "that was not acted on: 'n1' ('yes')"),
        (sheet(("n1", 8, "A100", "supports MIG"), more="Notes"), "under 'Notes' that was not acted on"),
        (sheet(("n[1-3]", 8, "A100", "MPS"), more="Division"), "3 nodes with a remark under 'Division'"),
        (sheet(("n1", 28, "A100")), "may be slices, yet sold as whole: 'n1' (28)"),
        (sheet(("n[1-4]", 16, "A100")), "may be the row's sum"),
        ("name,gpus\nn1,4\nH100 subtotal,4\n", "a comment or a total: 3"),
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


def test_links_and_line_breaks_are_read_as_displayed(imported):
    done = imported(
        "| Node | GPUs |\n|-|-|\n| [a1](/wiki/a1), [a[2-3]](/wiki/a) | 8x [H100](/wiki/h100) |\n| b1<br>b2 | 4090 x 2 |\n"
    )
    assert sold(done) == {"a[1-3]": ("H100", 8), "b[1-2]": ("4090", 2)}


@pytest.mark.parametrize(
    ("heading", "remark"),
    [("MIG", "yes"), ("MIG profile", "1g.5gb"), ("Notes", "time-sliced 4x"), ("GPU sharing", "MPS")],
)
def test_a_remark_that_gpus_are_sliced_is_heeded(imported, heading, remark):
    done = imported(sheet(("a", 8, "A100", "no"), ("b[1-2]", 7, "A100", remark), more=heading))
    assert list(sold(done)) == ["a"]
    [warning] = warnings(done).splitlines()
    assert "2 nodes with shared or sliced GPUs" in warning and f"remark under '{heading}'" in warning


def test_a_size_with_a_part_of_a_gpu_is_left_out(imported):
    rows = [("a", 1, "A10", "Standard_NV36ads_A10_v5"), ("b", 1, "A10", "Standard_NV6ads_A10_v5")]
    assert list(sold(imported(sheet(*rows, more="Instance type")))) == ["a"]


@pytest.mark.parametrize(
    "text",
    [
        "## Retired\n\nAsk first.\n\n| name | gpus |\n|-|-|\n| old | 4 |\n\n## Now\n\n| name | gpus |\n|-|-|\n| new | 4 |\n",
        "| name | gpus |\n|-|-|\n| new | 4 |\n\n## Retired\n\n| name | gpus |\n|-|-|\n| old | 4 |\n",
        "name,gpus\nRetired,\nold,4\nCurrent,\nnew,4\n",
    ],
    ids=["first", "second", "rows"],
)
def test_the_title_of_a_section_is_not_passed_over(imported, text):
    [warning] = [line for line in warnings(imported(text)).splitlines() if "a remark above it" in line]
    assert "'old'" in warning and "'new'" not in warning


def test_a_machine_that_is_gone_is_not_sold(imported):
    done = imported(sheet(("a", 8, "A100", "In production"), ("b", 8, "A100", "terminated"), more="State"))
    assert list(sold(done)) == ["a"] and "'a'" not in warnings(done)


def test_the_advice_about_a_header_can_be_followed(imported):
    assert "no header above it" in imported("g1 gpu:a100:4 64\ng2 gpu:a100:4 64\n", status=1).stderr
    aligned = "Rechner  Karten\ng1       4\n"
    assert "'Rechner', 'Karten'; if none does, add one headed 'name'" in imported(aligned, status=1).stderr
    assert sold(imported(aligned, "--column", "name=Rechner", "--column", "gpus=Karten")) == {
        "g1": ("GPU", 4)
    }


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


def test_regions_may_number_their_zones_alike(imported):
    rows = [("a", 8, "H100", "eastus", 1), ("b", 8, "H100", "westus", 1), ("c", 8, "H100", "westus", 2)]
    done = imported(sheet(*rows, more="region\tzone"))
    assert listed(done, "region", "zone") == [("eastus", "eastus-1"), ("westus", "westus-1"), ("westus", "2")]
    assert "zone '1' is in several regions" in warnings(done)


def test_a_zone_that_moves_nodes_to_another_region_says_so(imported):
    done = imported(sheet(("a", 8, "H100", "eu-west-1"), more="region"), "--zone", "us-west-2c")
    assert "moved the nodes of region 'eu-west-1' to 'us-west-2'" in warnings(done)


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
