"""A throwaway Slurm cluster on loopback: a real slurmctld, and a real slurmd for each node. GPUs are pretend.

with Slurm(nodes=4) as slurm:
    job = slurm.submit("ada", "--time=1", seconds=20)
    slurm.run("scontrol", "show", "job", job)
    slurm.runner(berth)("slurm", "check", ...)    # berth, where it sees the cluster and its users
    slurm.runs()                                  # who ran where and when, from the jobs' own logs

Its users and host name exist only in a namespace, so this machine's are not touched. That takes root,
which `need_slurm` in scripts/lib.sh checks as it provides the programs.
"""

import os
import re
import shlex
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

from support.runner import TIMEOUT_SECONDS, Berth

T = TypeVar("T")

USERS = {"ada": 61001, "bob": 61002, "cy": 61003, "dee": 61004}
GROUPS = {"vision": (61101, ["ada", "bob"])}
PROGRAMS = "munged slurmctld slurmd slurmstepd sbatch scancel scontrol sdiag sinfo squeue srun"

SETTINGS = {
    "ClusterName": "test",
    "SlurmctldHost": "localhost(127.0.0.1)",
    "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
    "SlurmUser": "root",
    "SlurmdParameters": "config_overrides",
    "SchedulerParameters": "sched_interval=1,bf_interval=1,batch_sched_delay=0",
    "MailProg": "/bin/true",
    "MpiDefault": "none",
    "ProctrackType": "proctrack/pgid",
    "TaskPlugin": "task/none",
    "SelectType": "select/cons_tres",
    "GresTypes": "gpu",
    "ReturnToService": "2",
    "KillWait": "2",
    "MinJobAge": "3600",
    "MessageTimeout": "30",
}

# It notes each second for which it lives, without starting a process, and each warning that it is sent.
JOB = r"""#!/bin/bash
exec >>"${SLURM_CONF%/*}/runs/$SLURM_JOB_ID.$EPOCHSECONDS" 3<>"${SLURM_CONF%/*}/silence"
echo "$UID $SLURM_JOB_NODELIST ${SLURM_JOB_RESERVATION:--}
alive $EPOCHREALTIME"
for signal in USR1 USR2; do trap 'echo "warned $EPOCHREALTIME"' $signal; done
while ((SECONDS < ${1:-3600})); do
  read -rt 1 -u 3
  echo "alive $EPOCHREALTIME"
done
"""

ENTER = """
mount --bind "$1/passwd" /etc/passwd && mount --bind "$1/group" /etc/group &&
  echo localhost >/proc/sys/kernel/hostname && echo ready && exec cat
"""


def until(condition: Callable[[], T | None], seconds: float = TIMEOUT_SECONDS) -> T:
    """Asks seldom, since each question to Slurm starts a process."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.5)
    return result


def expand(hostlist: str) -> set[str]:
    """Of this cluster's nodes, as in n[1-2,4]."""
    ranges = re.findall(r"(\d+)(?:-(\d+))?", hostlist)
    return {f"n{i}" for first, last in ranges for i in range(int(first), int(last or first) + 1)}


@dataclass(frozen=True)
class Run:
    """One run of a job, as the job itself logged it. Times are Unix times."""

    job: str
    user: str
    nodes: set[str]
    reservation: str | None
    start: float
    last_alive: float
    warnings: list[float]


class Slurm:
    """Nodes are n1, n2 and so on. `settings` and `partitions` go into slurm.conf."""

    def __init__(
        self,
        nodes: int = 4,
        partitions: Sequence[str] = ("gpu Nodes=ALL Default=YES MaxTime=1",),
        settings: Mapping[str, object] | None = None,
        with_slurmd: bool = True,
    ) -> None:
        self.nodes = [f"n{i}" for i in range(1, nodes + 1)]
        self._partitions, self._settings, self._with_slurmd = partitions, settings or {}, with_slurmd
        self._daemons: dict[str, subprocess.Popen[bytes]] = {}
        self._ports: dict[str, int] = {}

    def __enter__(self) -> Self:
        with ExitStack() as self._undo:
            self.folder = Path(self._undo.enter_context(tempfile.TemporaryDirectory(prefix="berth-slurm-")))
            self.env = {"SLURM_CONF": f"{self.folder}/slurm.conf", "PATH": f"{self.folder}/bin:{os.defpath}"}
            self._make_files()
            self._configure()
            self._make_namespace()
            self._undo.callback(lambda: [self.kill(name) for name in list(self._daemons)])
            self._boot()
            self._undo = self._undo.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()

    def _make_files(self) -> None:
        folder = self.folder
        folder.chmod(0o755)
        for name, mode in {
            "bin": 0o755,
            "state": 0o700,
            "spool": 0o755,
            "dev": 0o755,
            "runs": 0o1777,
        }.items():
            (folder / name).mkdir()
            (folder / name).chmod(mode)
        # Copied, since the users may not be able to reach where they were unpacked.
        for program in PROGRAMS.split():
            path = shutil.which(program)
            assert path, f"{program} is missing"
            shutil.copy(path, folder / "bin" / program)
        (folder / "munge.key").write_bytes(os.urandom(32))
        (folder / "munge.key").chmod(0o600)
        self.script = folder / "runs/job.sh"
        self.script.write_text(JOB)
        os.mkfifo(folder / "silence")
        (folder / "silence").chmod(0o666)

        users = [f"{name}:x:{uid}:{uid}::{folder}/runs:/bin/sh\n" for name, uid in USERS.items()]
        groups = [f"{name}:x:{uid}:\n" for name, uid in USERS.items()]
        groups += [f"{name}:x:{gid}:{','.join(members)}\n" for name, (gid, members) in GROUPS.items()]
        (folder / "passwd").write_text("root:x:0:0::/root:/bin/sh\n" + "".join(users))
        (folder / "group").write_text("root:x:0:\n" + "".join(groups))

    def _hold_port(self, name: str) -> int:
        """Bound but not listening, so that the daemon can take it, even after a restart, and nobody else."""
        holder = self._undo.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        self._ports[name] = holder.getsockname()[1]
        return self._ports[name]

    def _configure(self) -> None:
        folder = self.folder
        own = {
            "AuthInfo": f"socket={folder}/munge.socket",
            "SlurmctldPort": self._hold_port("slurmctld"),
            "StateSaveLocation": folder / "state",
            "SlurmdSpoolDir": folder / "spool/%n",
            "SlurmctldPidFile": folder / "slurmctld.pid",
            "SlurmdPidFile": folder / "%n.pid",
            "SlurmctldLogFile": "/dev/null",
            "SlurmdLogFile": "/dev/null",
        }
        lines = [f"{key}={value}" for key, value in {**SETTINGS, **own, **self._settings}.items()]
        lines.append("NodeName=DEFAULT CPUs=16 Gres=gpu:h100:8")
        # Every command reads this file, and a line for each of a thousand nodes would slow it.
        for name in self.nodes if self._with_slurmd else [f"n[1-{len(self.nodes)}]"]:
            port = self._hold_port(name)
            lines.append(f"NodeName={name} NodeHostname=localhost NodeAddr=127.0.0.1 Port={port}")
        lines += [f"PartitionName={partition}" for partition in self._partitions]
        (folder / "slurm.conf").write_text("\n".join(lines) + "\n")
        for gpu in range(8):
            (folder / f"dev/gpu{gpu}").symlink_to("/dev/null")
        (folder / "gres.conf").write_text(f"Name=gpu Type=h100 File={folder}/dev/gpu[0-7]\n")

    def _make_namespace(self) -> None:
        command = ["unshare", "--mount", "--uts", "sh", "-c", ENTER, "enter", str(self.folder)]
        holder = self._undo.enter_context(
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        )
        assert holder.stdout and holder.stdout.readline() == b"ready\n"
        self._enter = ["nsenter", f"--target={holder.pid}", "--mount", "--uts", f"--wd={self.folder}/runs"]

    def _boot(self) -> None:
        self.start("munged")
        until((self.folder / "munge.socket").exists)
        self.start("slurmctld")
        until(lambda: self._listens("slurmctld"))
        if self._with_slurmd:
            for node in self.nodes:
                self.start(node)
            until(lambda: set(self.node_states().values()) == {"idle"})

    def _listens(self, daemon: str) -> bool:
        address = f"0100007F:{self._ports[daemon]:04X} 00000000:0000 0A"
        return address in Path("/proc/net/tcp").read_text()

    def start(self, daemon: str) -> None:
        """Starts slurmctld, or a node's slurmd."""
        munge = f"{self.folder}/munge"
        command = {
            "munged": f"munged -F -f -S {munge}.socket --key-file={munge}.key --pid-file={munge}.pid "
            f"--seed-file={munge}.seed",
            "slurmctld": "slurmctld -D",
        }.get(daemon, f"slurmd -D -N {daemon} -d {self.folder}/bin/slurmstepd")
        # With a process table of its own, all that it starts ends with it, and it ends with this process.
        alone = "setpriv --pdeathsig KILL unshare --pid --fork --mount-proc --kill-child"
        with (self.folder / f"{daemon}.log").open("a") as log:
            self._daemons[daemon] = subprocess.Popen(
                [*self._enter, *alone.split(), "sh", "-c", f"{command} & wait"],
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def kill(self, daemon: str) -> None:
        """As a loss of power would: slurmctld saves nothing, and a node's jobs die with it."""
        process = self._daemons.pop(daemon)
        process.kill()
        process.wait()
        if daemon in self._ports:
            until(lambda: not self._listens(daemon))

    def log(self, daemon: str = "slurmctld") -> str:
        return (self.folder / f"{daemon}.log").read_text(errors="replace")

    def _as(self, user: str) -> list[str]:
        become = ["setpriv", f"--reuid={user}", f"--regid={user}", "--init-groups"]
        return self._enter if user == "root" else self._enter + become

    def attempt(self, *args: object, user: str = "root") -> subprocess.CompletedProcess[str]:
        """Runs a command on the cluster. Slurm's commands print Unix times, and read others as UTC."""
        return subprocess.run(
            [*self._as(user), *map(str, args)],
            env=self.env | {"TZ": "UTC", "SLURM_TIME_FORMAT": "%s"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
            check=False,
        )

    def run(self, *args: object, user: str = "root") -> str:
        """The same, for a command that must succeed."""
        done = self.attempt(*args, user=user)
        assert done.returncode == 0, f"{args}: {done.stdout}{done.stderr}"
        return done.stdout

    def runner(self, berth: Berth, user: str = "root") -> Berth:
        """Runs berth on the cluster, with the same keys."""
        binary = berth.binary if user == "root" else shutil.copy(berth.binary, self.folder / "bin")
        wrapper = self.folder / f"berth-as-{user}"
        if not wrapper.exists():
            wrapper.write_text(f'#!/bin/sh\nexec {shlex.join([*self._as(user), str(binary)])} "$@"\n')
            wrapper.chmod(0o755)
        return Berth(wrapper, berth.env | self.env | {"HOME": f"{self.folder}/runs"})

    def submit(self, user: str, *options: object, seconds: int = 3600) -> str:
        """Queues a job that logs its runs, and gives its id. It ends after `seconds`, if it is let."""
        sbatch = ["sbatch", "--parsable", "--output=/dev/null", *options, self.script, seconds]
        return self.run(*sbatch, user=user).strip()

    def runs(self) -> list[Run]:
        """In the order in which they began."""
        names = {str(uid): name for name, uid in USERS.items()} | {"0": "root"}
        runs = []
        for file in (self.folder / "runs").glob("[0-9]*"):
            lines = [line.split() for line in file.read_text().split("\n")[:-1]]
            if len(lines) < 2:
                continue
            (uid, nodes, reservation), *notes = lines
            times = [float(time) for _, time in notes]
            warnings = [float(time) for what, time in notes if what == "warned"]
            inside = None if reservation == "-" else reservation
            runs.append(Run(file.stem, names[uid], expand(nodes), inside, times[0], times[-1], warnings))
        return sorted(runs, key=lambda run: run.start)

    def _show(self, *what: str) -> list[dict[str, str]]:
        lines = self.run("scontrol", "--oneliner", "show", *what).splitlines()
        return [fields for line in lines if (fields := dict(re.findall(r"(?<!\S)(\w+)=(\S*)", line)))]

    def reservations(self) -> dict[str, dict[str, str]]:
        """By name, with the fields that scontrol shows."""
        return {one["ReservationName"]: one for one in self._show("reservations")}

    def jobs(self) -> dict[str, dict[str, str]]:
        """The same by id, ended ones too."""
        return {one["JobId"]: one for one in self._show("jobs")}

    def node_states(self) -> dict[str, str]:
        lines = self.run("sinfo", "--noheader", "--Node", "--format=%N %T").splitlines()
        return dict(map(str.split, lines))

    def calls(self) -> dict[str, int]:
        """How often slurmctld has been sent each kind of message, such as REQUEST_UPDATE_RESERVATION."""
        found = re.findall(r"^\s+([A-Z_]+)\s+\(\s*\d+\) count:(\d+)", self.run("sdiag"), re.MULTILINE)
        return {kind: int(count) for kind, count in found}
