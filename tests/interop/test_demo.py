"""scripts/demo, in a pipe and on a terminal."""

import os
import pty
import re
import select
import socket
import subprocess
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from support.runner import ROOT, TIMEOUT_SECONDS, Berth, dead_endpoint


@pytest.fixture
def demo(berth, tmp_path):
    # Neither the user's own profile nor a proxy may come between the demo and its server.
    env = berth.with_env(TMPDIR=str(tmp_path), AWS_PROFILE="production", http_proxy=dead_endpoint()).env
    return Berth(ROOT / "scripts/demo", env)


def assert_nothing_is_left(output, folder):
    assert list(folder.iterdir()) == []
    ports = re.findall(r"listening on http://127.0.0.1:(\d+)", output)
    assert len(ports) == 2
    for port in ports:
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", int(port)))


def test_shows_the_main_job_and_ends_by_itself(demo, berth, tmp_path):
    output = demo(berth.binary).stdout
    assert "Insufficient" in output
    alices, bobs = output.split("berth capacity --gpu-only")[1:]
    assert re.search(r"us-east-1b\b.* 12 ", alices)
    assert re.search(r"us-east-1a\b.* 32 ", bobs)
    afternoon = output.partition("berth book")[2]
    for part in ("h100.8x-2g", "These would fit", "14:00 to 20:00", "HostName 10.0.1.", "cancelled"):
        assert part in afternoon
    assert "serve --fleet examples/fleet.yaml" in output
    assert_nothing_is_left(output, tmp_path)


def read_until(terminal, text):
    output = b""
    while text.encode() not in output:
        assert select.select([terminal], [], [], TIMEOUT_SECONDS)[0], output
        output += os.read(terminal, 65536)
    return output.decode()


def test_on_a_terminal_it_stays_and_gives_a_link_that_works_once(demo, berth, tmp_path):
    terminal, its_end = pty.openpty()
    process = subprocess.Popen(
        demo.command(berth.binary), env=demo.env, stdin=its_end, stdout=its_end, stderr=its_end
    )
    os.close(its_end)
    try:
        output = read_until(terminal, "[y/N]")
        os.write(terminal, b"y\n")
        link = urlsplit(re.search(r"http://\S+#\S+", read_until(terminal, "Press Enter"))[0])

        def sign_in():
            connection = HTTPConnection(link.netloc, timeout=TIMEOUT_SECONDS)
            body = f'{{"link": "{link.fragment.rpartition("=")[2]}"}}'
            connection.request(
                "POST",
                "/v1/session",
                body,
                {"Content-Type": "application/json", "Origin": f"http://{link.netloc}"},
            )
            return connection.getresponse().status < 300

        assert [sign_in(), sign_in()] == [True, False]
        os.write(terminal, b"\n")
        assert process.wait(TIMEOUT_SECONDS) == 0
    finally:
        process.terminate()
        os.close(terminal)
    assert_nothing_is_left(output, tmp_path)
