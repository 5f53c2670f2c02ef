"""berth fleet import on Slurm's files. What Slurm makes of CONF, and each layout of its output, is as in 22.05."""

import pytest
import yaml

CONF = r"""ClusterName=Test
# NodeName=old1 Gres=gpu:8
nodename=default Sockets=2 CoresPerSocket=8 threadspercore=2 RealMemory=256000 Gres=gpu:a100:4
NodeName=a[1-2] # both in rack 1
NodeName = b1 CPUs = 16 \
   Gres="gpu:v100:2,mps:200"
NodeName=DEFAULT RealMemory=512000
NodeName=b3
NodeName=c1 Gres=""
NodeName=f1 State=FUTURE
DownNodes=a2 Reason="fan \# 2"
PartitionName=gpu Nodes=ALL
"""

# Name, GRES, CPUs, memory, state and partitions, as Slurm lists the nodes of CONF.
NODES = [
    ("a1", "gpu:a100:4(S:0,1)", 32, 256000, "idle", ["gpu", "two"]),
    ("a2", "gpu:a100:4(S:0,1)", 32, 256000, "down", ["gpu", "two"]),
    ("b1", "gpu:v100:2,mps:200", 16, 256000, "mixed", ["gpu", "two"]),
    ("b3", "gpu:a100:4", 32, 512000, "idle", ["gpu"]),
    ("c1", "(null)", 32, 512000, "idle", ["gpu"]),
]
FLEET = {"a[1-2]": ("A100", 4, 32, 250), "b1": ("V100", 2, 16, 250), "b3": ("A100", 4, 32, 500)}

TREE = """SwitchName=leaf_1 Nodes=n[1-2]
SwitchName=leaf2 Nodes=n[3-4],cpu[1-9] LinkSpeed=100
switchname=leaf3 nodes=n5
SwitchName=pod Switches=leaf_1,leaf2
SwitchName=core Switches=pod,leaf3
"""
FIVE = "NodeName=n[1-5] Gres=gpu:h100:8 CPUs=64 RealMemory=512000\n"


def scontrol(gap):
    return "".join(
        gap.join(
            [
                f"NodeName={name} Arch=x86_64 CoresPerSocket=8 ",
                f"CPUAlloc=0 CPUEfctv={cpus} CPUTot={cpus} CPULoad=1.15",
                f"Gres={gres}",
                f"NodeAddr={name} NodeHostName={name} Version=22.05.8",
                "OS=Linux 6.1.0 #1 SMP Tue Jan  1 00:00:00 UTC 1980 ",
                f"RealMemory={memory} AllocMem=0 FreeMem=21958 Sockets=2 Boards=1",
                f"State={state.upper()} ThreadsPerCore=2 TmpDisk=0 Weight=1 Owner=N/A MCS_label=N/A",
                f"Partitions={','.join(partitions)} ",
                "AllocTRES=",
                "Comment=was Gres=gpu:64\n",
            ]
        )
        for name, gres, cpus, memory, state, partitions in NODES
    )


def sinfo(layout):
    rows = [("PARTITION", "NODELIST", "GRES", "CPUS(A/I/O/T)", "MEMORY", "STATE", "REASON")]
    for name, gres, cpus, memory, state, partitions in NODES:
        reason = "fan # 2" if state == "down" else "none"
        rows += [(each, name, gres, f"0/0/{cpus}/{cpus}", memory, state, reason) for each in partitions]
    rows.append(("empty", "", "(null)", "0/0/0/0", 0, "n/a", "none"))
    return "".join(layout.format(*map(str, row)) + "\n" for row in rows)


@pytest.fixture
def imported(berth, tmp_path):
    """Imports `text`, which lies beside `files`."""

    def run(text, *options, status=0, files=None):
        for name, contents in {"slurm.conf": text, **(files or {})}.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(contents)
        return berth("fleet", "import", "slurm.conf", *options, status=status, cwd=tmp_path)

    return run


def hardware(done):
    fleet = yaml.safe_load(done.stdout)
    keys = ("accelerator", "accelerators", "vcpus", "memory_gib")
    types = {each["name"]: tuple(each.get(key) for key in keys) for each in fleet["instance_types"]}
    return {island["nodes"]: types[island["instance_type"]] for island in fleet["islands"]}


def islands(done, key="nodes"):
    return {island["name"]: island.get(key) for island in yaml.safe_load(done.stdout)["islands"]}


def warning(done, trait):
    (line,) = [line for line in done.stderr.splitlines() if line.startswith("warning: ") and trait in line]
    return line


@pytest.mark.parametrize(
    "text",
    [
        CONF,
        CONF.replace("\n", "\r\n"),
        scontrol(" "),
        scontrol("\n   "),
        "$ scontrol show nodes\n    " + scontrol("\n   ").replace("\n", "\n    "),
        sinfo("{} {} {} {} {} {} {}"),
        sinfo("{}|{}|{}|{}|{}|{}|{}"),
        "Fri Jan 01 10:09:52 2027\n" + sinfo("{:20}" * 7),
        sinfo("{:>10} {:>10} {:>20} {:>14} {:>7} {:>8} {}"),
        sinfo("\x1b[1;32m{}\x1b[0m {} \x1b[01;31m\x1b[K{}\x1b[m\x1b[K {} {} {} {}"),
        sinfo("{} {} {} {} {} {} {}") * 2,
    ],
    ids=[
        "conf",
        "crlf",
        "one-line",
        "many-lines",
        "pasted",
        "spaces",
        "bars",
        "padded",
        "right-aligned",
        "coloured",
        "twice",
    ],
)
def test_every_format_gives_the_same_fleet(imported, text):
    done = imported(text)
    assert hardware(done) == FLEET
    assert "'a2' ('down'" in warning(done, "takes no jobs, yet for sale").lower()
    assert "'c1'" in warning(done, "no GPUs")
    assert "'b1'" in warning(done, "shares were not counted")
    assert "addresses" not in done.stdout


def test_it_says_what_it_read_and_left(imported):
    done = imported(
        CONF + "NodeName=d1 Weight=3 Gres=gpu:t4:1,nic:2\nsee the wiki\nDownNodes=b3 State=FUTURE\n"
    )
    assert "'Gres'" in done.stderr
    assert "Ignored 'Weight'." in done.stderr
    assert "only 'gpu' was read, and not 'nic'" in done.stderr
    assert warning(done, "FUTURE").endswith("'b3', 'f1'")
    assert "fan # 2" in warning(done, "takes no jobs")
    assert "line 14: 'see the wiki'" in warning(done, "no setting")


@pytest.mark.parametrize(
    ("settings", "cpus"),
    [
        ("Procs=48", 48),
        ("CPUs=48 ThreadsPerCore=2", 48),
        ("Boards=2 SocketsPerBoard=4 CoresPerSocket=8 ThreadsPerCore=2", 128),
        ("Boards=2 Sockets=2 CoresPerSocket=8 ThreadsPerCore=2", 32),
        ("CPUs=24 Sockets=2 CoresPerSocket=8 ThreadsPerCore=2", 32),
    ],
)
def test_processors_are_counted_as_slurm_counts_them(imported, settings, cpus):
    assert hardware(imported(f"NodeName=n1 Gres=gpu:t4:1 {settings}\n"))["n1"][2] == cpus


@pytest.mark.parametrize(
    ("gres", "gpus", "said"),
    [
        ("gpu:8(S:0-3)", ("GPU", 8), "no GPU model"),
        ("gpu:t4", ("T4", 1), "no number of GPUs"),
        ("gpu:3090:4,gpu_mem:no_consume:24G", ("3090", 4), None),
        ("gpu:a100:2(S:0),gpu:a100:2(S:1),gpu:v100:0", ("A100", 4), None),
        ("shard:a100:64,gpu:a100_80gb:4", ("A100-80GB", 4), "not counted"),
        ("gpu:rtx_4000_ada_20gb:4", ("RTX-4000-ADA-20GB", 4), None),
        ("gpu:a100:28", ("A100", 28), "may be slices"),
        ("mps:400", None, "no GPUs"),
        ("gpu:a100:2,gpu:v100:2", None, "more than one model"),
        ("gpu:a100:3,gpu:1g.5gb:7", None, "sliced"),
        ("gpu:nvidia_a100_3g.39gb:8", None, "sliced"),
        ("gpu:a100_3g:8", None, "sliced"),
        ("gpu:a100-20gb:8", None, "sliced"),
        ("gpu:7 Features=a100,mig", None, "sliced"),
        ("gpu:a100:4 Features=no_mig,mps", ("A100", 4), None),
    ],
)
def test_only_whole_gpus_are_sold(imported, gres, gpus, said):
    done = imported(FIVE + f"NodeName=x CPUs=64 RealMemory=512000 Gres={gres}\n")
    assert hardware(done).get("x", ())[:2] == (gpus or ())
    assert "'x'" in warning(done, said) if said else "warning" not in done.stderr


@pytest.mark.parametrize(
    ("state", "is_named"),
    [("idle*", True), ("drng", True), ("IDLE+DRAIN", True), ("idle~", False), ("IDLE+POWERED_DOWN", False)],
)
def test_a_node_that_is_only_asleep_is_well(imported, state, is_named):
    done = imported(f"NODELIST|GRES|CPUS|MEMORY|STATE\nn1|gpu:t4:1|64|512000|{state}\n")
    assert ("takes no jobs" in done.stderr) == is_named


def test_addresses_follow_their_nodes(imported):
    text = (
        "NodeName=n[1-3] NodeAddr=10.0.0.[1-3] NodeHostname=h[1-3] Gres=gpu:t4:1\nDownNodes=n2 State=FUTURE\n"
    )
    assert islands(imported(text), "addresses") == {"t4-1x": "10.0.0.[1,3]"}
    assert islands(imported(text, "--column", "address=NodeHostname"), "addresses") == {"t4-1x": "h[1,3]"}


def test_any_field_can_give_the_islands_or_the_model(imported):
    done = imported(sinfo("{}|{}|{}|{}|{}|{}|{}"), "--island", "partition")
    assert islands(done) == {"gpu": "b3", "gpu-two-a100-4x-32c-250g": "a[1-2]", "gpu-two-v100-2x": "b1"}
    assert (
        hardware(imported("NodeName=n1 Gres=gpu:4 Feature=l40s\n", "--column", "model=Features"))["n1"][0]
        == "L40S"
    )
    assert "no node has a field 'rack'" in imported(CONF, "--island", "rack", status=1).stderr


def test_included_files_are_read_in_their_place(imported):
    text = "ClusterName=Lab\nNodeName=DEFAULT Gres=gpu:t4:2\nINCLUDE more/%c.conf\nNodeName=n3\n"
    files = {
        "more/lab.conf": "NodeName=n1\nInclude b.conf\n",
        "more/b.conf": "NodeName=DEFAULT Gres=gpu:l4:1\nNodeName=n2\n",
    }
    assert islands(imported(text, files=files)) == {"t4-2x": "n1", "l4-1x": "n[2-3]"}
    broken = imported(text, files={"more/b.conf": "\nNodeName=n[2\n"}, status=1)
    assert "in 'b.conf', line 2: " in broken.stderr


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (FIVE + "Include absent.conf\n", "may list nodes"),
        (FIVE + "Include slurm.conf\n", "include itself"),
        (FIVE + "NodeName=m1\n  Gres=gpu:8\n", "slurm.conf:3: 'Gres' belongs on a NodeName line"),
        (FIVE + 'NodeName=m1 Gres="gpu:8\n', "is not KEY=VALUE"),
        (FIVE + "NodeName=m1 NodeName=m2\n", "a line of its own"),
        (FIVE + "NodeName=n5 Gres=gpu:8\n", "listed twice"),
        ("NodeName=n[1-999999999] Gres=gpu:8\n", "limit"),
        ("NodeName=n1 Name=gpu File=/dev/nvidia[0-7]\n", "gres.conf"),
        (TREE, "--topology"),
        ("NodeName=n1 Arch=x86_64\n   CPUAlloc=0 CPUTot=16\n", "cut short"),
        ('{"meta": {"Slurm": {"release": "22.05.8"}}, "nodes": []}', "scontrol show nodes"),
        ("PARTITION AVAIL  TIMELIMIT  NODES  STATE NODELIST\ngpu* up infinite 3 idle n[1-3]\n", "-o '%N|%G"),
        ("PARTITION NODES GRES\ngpu 3 gpu:8\n", "does not name them"),
        ("NODELIST GRES     CPUS\nn[1-4]   gpu:h100 16\n", "'gpu:h100' is cut off"),
        ("NODELIST NODES GRES\nn1,n2,n3 4 gpu:8\n", "as NODES says"),
        ("NODELIST GRES      CPUS\nn1       gpu:h100:816\n", "run together"),
        ("NODELIST GRES\nnode-1 gpu:8\nnode-1 gpu:4\n", "may be cut off"),
    ],
)
def test_it_refuses_what_it_cannot_read_in_full(imported, text, said):
    assert said in imported(text, status=1).stderr


def test_one_run_names_every_problem(imported):
    done = imported("NodeName=a[2-1]\nNodeName=b CPUs=many\nNodeName=c Gres=gpu:a100:2x\n", status=1)
    assert all(f"slurm.conf:{line}: " in done.stderr for line in (1, 2, 3))


def test_sinfo_may_have_cut_or_merged_what_it_shows(imported):
    done = imported("NODELIST   GRES       CPUS MEMORY\nn[1-2]     gpu:a100:4 32   256000+\n")
    assert hardware(done) == {"n[1-2]": ("A100", 4, 32, 250)}
    assert "'gpu:a100:4'" in warning(done, "may be cut off")
    assert "'256000+'" in warning(done, "given the least")


def test_the_nodes_of_two_clusters_are_not_merged(imported):
    one = "CLUSTER: {}\nNODELIST GRES\nn[1-2] gpu:t4:4\n\n"
    assert list(hardware(imported(one.format("a")))) == ["n[1-2]"]
    assert ":5: another cluster begins" in imported(one.format("a") + one.format("b"), status=1).stderr


def test_an_amount_with_a_plus_inside_it_is_read_whole(imported):
    assert hardware(imported("NODELIST|GRES|CPUS|MEMORY\nn1|gpu:t4:1|32|2.56E+05\n")) == {
        "n1": ("T4", 1, 32, 250)
    }


def test_a_spreadsheet_with_the_headings_of_sinfo_is_still_a_spreadsheet(imported):
    done = imported("NODELIST,PARTITION,TIMELIMIT,GPUs,GPU type\nn1,a,1:00,8,H100\n")
    assert hardware(done)["n1"][:2] == ("H100", 8)


@pytest.mark.parametrize(
    ("level", "expected"),
    [
        (0, {"leaf-1": "n[1-2]", "leaf2": "n[3-4]", "leaf3": "n5"}),
        (1, {"pod": "n[1-4]", "core": "n5"}),
        (2, {"core": "n[1-5]"}),
    ],
)
def test_switches_give_the_islands(imported, level, expected):
    done = imported(FIVE, "--topology", "tree", "--switch-level", level, files={"tree": TREE})
    assert islands(done) == expected
    assert (f"--switch-level {level + 1}" in done.stderr) == (level < 2)


@pytest.mark.parametrize(
    "topology",
    [
        "BlockName=x Nodes=n[1-2]\nBlockName=y Nodes=n[3-4]\nBlockSizes=2,4\n",
        "BlockName=x BlockIndex=0 Nodes=n[1-2] BlockSize=2\nBlockName=y BlockIndex=1 Nodes=n[3-4] BlockSize=2\n"
        "BlockName=z BlockIndex=2 BlockSize=2\nAggregatedBlock=x,y BlockIndex=3 Nodes=n[1-4] BlockSize=4\n",
        "SwitchName=x Level=0 LinkSpeed=1 Nodes=n[1-2]\nSwitchName=y Level=0 LinkSpeed=1 Nodes=n[3-4]\n"
        "SwitchName=top Level=1 LinkSpeed=1 Nodes=n[1-4] Switches=x,y\n",
        "SwitchName=ethernet Nodes=n[1-4]\nSwitchName=x Nodes=n[1-2]\nSwitchName=y Nodes=n[3-4]\n",
    ],
    ids=["blocks", "shown-blocks", "shown-switches", "two-networks"],
)
def test_a_topology_places_the_nodes_of_any_inventory(imported, topology):
    done = imported("name,gpus,gpu model\nn[1-5],8,H100\n", "--topology", "t", files={"t": topology})
    assert islands(done) == {"x": "n[1-2]", "y": "n[3-4]", "h100-8x": "n5"}
    assert warning(done, "no place in the topology").endswith("'n5'")


def test_switches_with_like_names_stay_apart(imported):
    done = imported(FIVE + "SwitchName=s_1 Nodes=n[1-2]\nSwitchName=s.1 Nodes=n[3-5]\n")
    assert sorted(islands(done).values()) == ["n[1-2]", "n[3-5]"]


def test_the_topology_beside_slurm_conf_is_used_if_slurm_would_use_it(imported):
    plugin = FIVE + "TopologyPlugin=topology/tree\n"
    assert "--topology" in warning(imported(plugin), "TopologyPlugin")
    assert len(islands(imported(plugin, files={"topology.conf": TREE}))) == 3
    assert len(islands(imported(FIVE))) == 1
    assert len(islands(imported(plugin, files={"topology.yaml": "- topology: a\n"}))) == 1
    assert "scontrol show topology" in imported(FIVE, "--topology", "topology.yaml", status=1).stderr


def test_options_for_islands_must_agree(imported):
    assert "pass one" in imported(FIVE, "--topology", "t", "--island", "Features", status=1).stderr
    assert "needs switches" in imported(FIVE, "--switch-level", 1, status=1).stderr
