"""A real Prometheus on loopback, which scrapes a made-up DCGM exporter once a second."""

import json
import socket
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from support.runner import TIMEOUT_SECONDS


class Exporter(ThreadingHTTPServer):
    """`gpus` has each GPU's percentage, by its node's name. A value in `bursts` is scraped once."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Scrape)
        self.gpus: dict[str, list[float]] = {}
        self.bursts: dict[tuple[str, int], float] = {}
        self.pods: dict[tuple[str, int], str] = {}

    def page(self) -> str:
        lines = []
        for node, gpus in self.gpus.copy().items():
            for gpu, steady in enumerate(gpus):
                percent = self.bursts.pop((node, gpu), steady)
                labels = f'gpu="{gpu}",UUID="GPU-{node}-{gpu}",device="nvidia{gpu}",Hostname="{node}"'
                if pod := self.pods.get((node, gpu)):
                    labels += f',namespace="lab",pod="{pod}"'
                lines.append(f"DCGM_FI_DEV_GPU_UTIL{{{labels}}} {percent}\n")
                lines.append(f"DCGM_FI_PROF_GR_ENGINE_ACTIVE{{{labels}}} {percent / 100:f}\n")
                lines.append(f"DCGM_FI_DEV_GPU_TEMP{{{labels}}} 41\n")
        return "".join(sorted(lines))


class _Scrape(BaseHTTPRequestHandler):
    server: Exporter

    def do_GET(self) -> None:
        body = self.server.page().encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/plain; version=0.0.4")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


class Prometheus:
    """A restart keeps the port and the samples."""

    def __init__(self, folder: Path, exporter: Exporter, web_config: object) -> None:
        self.folder, self.exporter = folder, exporter
        # Prometheus reuses addresses, so it can listen on a port that this keeps from anyone else.
        self.holder = socket.socket()
        self.holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.holder.bind(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.holder.getsockname()[1]}"
        self.url = f"http://{self.address}"
        self.process: subprocess.Popen[bytes] | None = None
        # As under Kubernetes, the target's own labels displace the exporter's.
        own = {"namespace": "gpu-operator", "pod": "exporter"}
        target = {"targets": [f"127.0.0.1:{exporter.server_port}"], "labels": own}
        job = {"job_name": "dcgm", "static_configs": [target]}
        config = {"global": {"scrape_interval": "1s"}, "scrape_configs": [job]}
        (folder / "prometheus.yml").write_text(json.dumps(config))
        (folder / "web.yml").write_text(json.dumps(web_config))

    def start(self) -> None:
        command = [
            "prometheus",
            f"--config.file={self.folder}/prometheus.yml",
            f"--web.config.file={self.folder}/web.yml",
            f"--storage.tsdb.path={self.folder}/data",
            f"--web.listen-address={self.address}",
        ]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(command, stderr=log)

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait(TIMEOUT_SECONDS)
        self.process = None


@contextmanager
def running_prometheus(folder: Path, **web_config: object) -> Iterator[Prometheus]:
    with Exporter() as exporter:
        threading.Thread(target=exporter.serve_forever, daemon=True).start()
        prometheus = Prometheus(folder, exporter, web_config)
        try:
            prometheus.start()
            yield prometheus
        finally:
            prometheus.kill()
            prometheus.holder.close()
            exporter.shutdown()
