"""The portable archive, used as docs/install.md says on systems that have nothing else. It needs root."""

import configparser
import os
import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from support.history import eventually
from support.pages import broken_links, code_block
from support.runner import ROOT, Berth
from test_package import run, use_library
from test_serve import make_certificate

BARE_ROOTS = Path(os.environ["BERTH_BARE_ROOTS"])
[ARCHIVE] = ROOT.glob(
    "build/" + re.search(r"berth-\S+-linux", code_block("install.md", "--strip"))[0] + "-*.gz"
)
NAME = ARCHIVE.name.removesuffix(".tar.gz")


def manual(marker):
    return code_block("install.md", marker).replace("x86_64", os.uname().machine)


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked")
    run("tar", "-xzf", ARCHIVE, "-C", folder)
    [top] = folder.iterdir()
    return top


@pytest.fixture(params=["11", "13", "glibc 2.28"])
def root(request, unpacked, tmp_path):
    """A system with Berth in /opt/berth. The last kind has no other file than glibc's, not even a shell."""
    root = tmp_path / "root"
    if request.param.isdigit():
        run("cp", "-a", BARE_ROOTS / request.param, root)
        shutil.copy(ARCHIVE, root)
        run("chroot", root, "sh", "-ec", manual("--strip"))
    else:
        shutil.copytree(unpacked, root / "opt/berth", symlinks=True)
        for folder in ("lib64", "proc", "tmp", "usr/local/bin"):
            (root / folder).mkdir(parents=True)
        (root / "tmp").chmod(0o1777)
        (root / "usr/local/bin/berth").symlink_to("/opt/berth/bin/berth")
        glibc = Path(os.environ["BERTH_OLD_GLIBC"], "lib64")
        assert (glibc / "libc-2.28.so").exists()
        for library in glibc.glob("*.so.[0-9]"):
            shutil.copy(library, root / "lib64")
    yield root
    run("rm", "-rf", "--one-file-system", root)


@pytest.fixture
def inside(root, berth, tmp_path):
    """Runs that system's berth, as an ordinary user."""
    enter = (
        f'mount -t proc proc {root}/proc && exec chroot --userspec=1000:1000 {root} /usr/local/bin/berth "$@"'
    )
    (tmp_path / "enter").write_text(f"#!/bin/sh\nexec unshare --mount sh -c '{enter}' sh \"$@\"\n")
    (tmp_path / "enter").chmod(0o755)
    return Berth(tmp_path / "enter", berth.env | {"HOME": "/tmp"})


@contextmanager
def started(berth, *args):
    with berth.start(*args) as process:
        try:
            yield process
        finally:
            process.terminate()
    assert process.returncode == 0


def as_operator(berth, url, credentials):
    keys = configparser.ConfigParser(interpolation=None)
    keys.read(credentials)
    return berth.at(url).with_env(**{name.upper(): value for name, value in keys["default"].items()})


def do_the_main_job(berth):
    made = berth("reserve", "--instance-type", "p5.48xlarge", "--count", 2, "--zone", "us-east-1a", "--yes")
    reservation = re.search(r"cr-\w+", made.stdout)[0]
    berth("launch", reservation, "--image-id", "ami-1", "--count", 1, "--yes")
    [held] = [row for row in berth.json("capacity") if row["reservation_id"] == reservation]
    assert (held["total_capacity"], held["available_capacity"]) == (2, 1)


def test_the_demo_takes_a_booking(root, inside):
    with started(inside, "demo") as demo:
        settings = next(match[1] for line in demo.stdout if (match := re.search(r" \. /(\S+/member)", line)))
        member = inside.with_env(
            **dict(re.findall(r"(AWS_\w+)=([^\s\\]+)(?=\s)", (root / settings).read_text()))
        )
        do_the_main_job(member)
        [booking] = member.json("book", "--gpus", 2, "--start", "tomorrow 14:00", "--for", "4h", "--yes")
        assert booking["state"] == "scheduled"
    assert not (root / settings).exists()


def test_a_server_and_its_client_speak_tls_with_the_hosts_certificates(root, inside, tmp_path):
    certificate, key = make_certificate(root / "tmp")
    key.chmod(0o644)
    serve = "serve --fleet /opt/berth/examples/fleet.yaml --data /tmp/data --listen 127.0.0.1:0"
    with started(inside, *serve.split(), "--tls-cert=/tmp/berth.pem", "--tls-key=/tmp/berth.key") as server:
        url = server.stdout.readline().split()[-1]
        assert url.startswith("https://")
        operator = as_operator(inside, url, root / "tmp/data/credentials")
        assert "install its ca-certificates" in operator("ls", status=1).stderr
        do_the_main_job(operator.with_env(AWS_CA_BUNDLE="/tmp/berth.pem"))

        red_hats = root / "etc/pki/tls/certs/ca-bundle.crt"
        red_hats.parent.mkdir(parents=True)
        shutil.copy(make_certificate(tmp_path)[0], red_hats)
        assert "self-signed certificate" in operator("ls", status=1).stderr
        shutil.copy(certificate, red_hats)
        do_the_main_job(operator)

        if (root / "usr/bin/apt-get").exists():
            red_hats.unlink()
            run("chroot", root, "apt-get", "install", "-y", "--no-install-recommends", "ca-certificates")
            assert "self-signed certificate" in operator("ls", status=1).stderr
            shutil.copy(certificate, root / "usr/local/share/ca-certificates/berth.crt")
            run("chroot", root, "update-ca-certificates")
            do_the_main_job(operator)


def test_a_fleets_time_zone_is_known(inside):
    assert "time_zone: Europe/" in (ROOT / "examples/lab.yaml").read_text()
    assert "is valid" in inside("fleet", "check", "/opt/berth/examples/lab.yaml").stderr


def test_it_unpacks_anywhere_and_ignores_other_builds_of_its_libraries(berth, tmp_path):
    shutil.copy(ARCHIVE, tmp_path)
    (tmp_path / "libcrypto.so.3").write_text("not a library")
    script = manual("export PATH=$PWD/berth-").replace("berth --", f"LD_LIBRARY_PATH={tmp_path} berth --")
    assert run("sh", "-ec", script, cwd=tmp_path).stdout == berth("--version").stdout


def test_its_sqlite_is_past_the_checkpoint_fault(unpacked):
    loaded = Path(re.search(r"libsqlite3\S* => (\S+)", run("ldd", unpacked / "bin/berth").stdout)[1])
    assert loaded.resolve().parent == unpacked / "lib"
    version = re.search(r"^libsqlite (\S+)", (unpacked / "share/licenses/packages.txt").read_text(), re.M)[1]
    assert version.encode() in loaded.read_bytes()
    assert tuple(map(int, version.split("."))) >= (3, 51, 3)


def test_it_names_no_folder_of_the_machine_that_built_it(unpacked):
    builders = [bytes(BARE_ROOTS.parent), bytes(ROOT)]
    files = [file for file in unpacked.rglob("*") if file.is_file()]
    assert [file for file in files if any(path in file.read_bytes() for path in builders)] == []


def test_its_manual_is_whole(unpacked):
    assert broken_links(unpacked) == []
    assert "--keep-homes" in run(unpacked / "drivers/berth-ssh-driver", "--help").stdout


def test_a_project_links_its_library_with_another_compiler(unpacked, serve, tmp_path):
    use_library(tmp_path, serve(), "find_package(berth 0.1 REQUIRED)", f"-DCMAKE_PREFIX_PATH={unpacked}")


@pytest.fixture
def podman(tmp_path, monkeypatch):
    """With a store of its own, and this machine's loopback in place of a network of its own."""
    (tmp_path / "storage.conf").write_text(
        f'[storage]\ndriver = "vfs"\ngraphroot = "{tmp_path}/store"\nrunroot = "/run/berth-{os.getpid()}"\n'
    )
    (tmp_path / "containers.conf").write_text(
        '[containers]\nnetns = "host"\ndefault_ulimits = []\n'
        f'[engine]\nruntime = "runc"\ncgroup_manager = "cgroupfs"\nevents_logger = "none"\ntmp_dir = "{tmp_path}/engine"\n'
    )
    monkeypatch.setenv("CONTAINERS_STORAGE_CONF", str(tmp_path / "storage.conf"))
    monkeypatch.setenv("CONTAINERS_CONF", str(tmp_path / "containers.conf"))
    yield lambda script: run("sh", "-ec", script, cwd=tmp_path).stdout
    subprocess.run(["podman", "rm", "--all", "--force"], check=False, capture_output=True)
    run("rm", "-rf", "--one-file-system", tmp_path / "store", f"/run/berth-{os.getpid()}")


def test_the_image_is_built_and_serves(podman, unpacked, berth, tmp_path):
    shutil.copytree(unpacked, tmp_path / NAME, symlinks=True)
    (tmp_path / NAME / "data").mkdir()  # as the README's server leaves it, with keys inside
    # No registry is asked: the bare root stands in for Debian's own image.
    podman(f"tar -C {BARE_ROOTS / '13'} -c . | podman import - localhost/bare")
    build = manual("podman build").replace("build ", "build --pull=never --build-arg BASE=localhost/bare ")
    assert podman(build).endswith(berth("--version").stdout)
    # As the controller's Deployment runs it.
    confined = "podman run --rm --read-only --cap-drop=ALL --security-opt=no-new-privileges"
    assert "is valid" in podman(f"{confined} berth fleet check /opt/berth/examples/lab.yaml 2>&1")
    assert podman(f"{confined} --entrypoint=id berth -u") == "65532\n"
    assert "data" not in podman(f"{confined} --entrypoint=ls berth /opt/berth").split()

    config = tmp_path / "config"
    config.mkdir()
    shutil.copy(ROOT / "examples/fleet.yaml", config)
    for made, name in zip(make_certificate(config), ("tls.crt", "tls.key"), strict=True):
        made.rename(config / name).chmod(0o644)
    start, _, fetch_key = manual("berth-server").rstrip().rpartition("\n")
    start = start.replace("-p 8773:8773", "").replace("0.0.0.0:8773", "127.0.0.1:0")
    for held in (1, 2):
        podman(start)
        url = eventually(lambda: re.search(r"listening on (\S+)", podman("podman logs berth-server")))[1]
        podman(fetch_key)
        operator = as_operator(berth, url, tmp_path / "credentials").with_env(
            AWS_CA_BUNDLE=f"{config}/tls.crt"
        )
        do_the_main_job(operator)
        assert len(operator.json("capacity")) == held, "the volume keeps what an earlier container sold"
        assert podman("podman stop berth-server >/dev/null; podman wait berth-server") == "0\n"
        podman("podman rm berth-server")
