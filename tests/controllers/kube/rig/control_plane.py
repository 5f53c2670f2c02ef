"""etcd, kube-apiserver, kube-scheduler and kube-controller-manager, with every socket on 127.0.0.1."""

import json
import secrets
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

from rig.api import Api, eventually

CONTROLLERS = (
    "nodelifecycle,taint-eviction-controller,podgc,serviceaccount,namespace,garbagecollector,"
    "deployment,replicaset,job,disruption"
)
USERS = {
    "admin": ("admin", "system:masters"),
    "tenant": ("tenant", "tenants"),
    "scheduler": ("system:kube-scheduler", "components"),
    "manager": ("system:kube-controller-manager", "components"),
}


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


class ControlPlane:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self.port, self.etcd_port, self.peer_port = free_ports(3)
        self.url = f"https://127.0.0.1:{self.port}"
        self.tokens = {name: secrets.token_hex(16) for name in USERS}
        rows = [f"{self.tokens[name]},{user},{name},{group}\n" for name, (user, group) in USERS.items()]
        (folder / "tokens.csv").write_text("".join(rows))
        for command in (
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test"
            " -addext subjectAltName=IP:127.0.0.1 -keyout tls.key -out tls.crt",
            "ecparam -name prime256v1 -genkey -noout -out accounts.key",
        ):
            subprocess.run(["openssl", *command.split()], cwd=folder, check=True, capture_output=True)
        self.admin = self.api(self.tokens["admin"])
        self.tenant = self.api(self.tokens["tenant"])
        self.admin_kubeconfig = self.kubeconfig("admin", self.tokens["admin"])

    def api(self, token: str) -> Api:
        return Api(self.port, self.folder / "tls.crt", token)

    def kubeconfig(self, name: str, token: str) -> Path:
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [
                {"name": "test", "cluster": {"server": self.url, "certificate-authority": "tls.crt"}}
            ],
            "users": [{"name": name, "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": name}}],
        }
        path = self.folder / f"{name}.kubeconfig"
        path.write_text(json.dumps(config))
        return path

    def kubectl(self, *args: str, stdin: str = "") -> str:
        command = [
            "kubectl",
            f"--kubeconfig={self.admin_kubeconfig}",
            f"--cache-dir={self.folder}/cache",
            *args,
        ]
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=120, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def start(self) -> None:
        client, peer = f"http://127.0.0.1:{self.etcd_port}", f"http://127.0.0.1:{self.peer_port}"
        self.launch(
            "etcd",
            f"--data-dir=etcd --listen-client-urls={client} --advertise-client-urls={client}"
            f" --listen-peer-urls={peer} --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}",
        )
        self.start_api_server()
        for name in ("scheduler", "manager"):
            self.kubeconfig(name, self.tokens[name])
        self.launch(
            "kube-scheduler", "--secure-port=0 --kubeconfig=scheduler.kubeconfig --leader-elect=false"
        )
        self.launch(
            "kube-controller-manager",
            "--secure-port=0 --kubeconfig=manager.kubeconfig --leader-elect=false"
            " --use-service-account-credentials --node-monitor-period=1s --node-monitor-grace-period=15s"
            f" --controllers={CONTROLLERS}",
        )
        self.wait_for("/api/v1/namespaces/default/serviceaccounts/default")

    def start_api_server(self) -> None:
        self.launch(
            "kube-apiserver",
            f"--bind-address=127.0.0.1 --secure-port={self.port} --advertise-address=127.0.0.1"
            " --tls-cert-file=tls.crt --tls-private-key-file=tls.key --endpoint-reconciler-type=none"
            f" --etcd-servers=http://127.0.0.1:{self.etcd_port} --service-cluster-ip-range=10.96.0.0/24"
            f" --token-auth-file=tokens.csv --authorization-mode=RBAC --service-account-issuer={self.url}"
            " --service-account-key-file=accounts.key --service-account-signing-key-file=accounts.key",
        )
        self.wait_for("/readyz")

    def launch(self, program: str, arguments: str) -> None:
        with (self.folder / f"{program}.log").open("a") as log:
            self.processes[program] = subprocess.Popen(
                [program, *arguments.split()],
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def wait_for(self, path: str) -> None:
        def ready() -> bool:
            for program, process in self.processes.items():
                assert process.poll() is None, (self.folder / f"{program}.log").read_text()[-3000:]
            return self.admin.answers(path)

        eventually(ready, path)

    def kill(self, program: str) -> None:
        process = self.processes.pop(program)
        process.kill()
        process.wait()

    def stop(self) -> None:
        for program in reversed(list(self.processes)):
            self.kill(program)
