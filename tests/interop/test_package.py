"""The .deb, `cmake --install` and FetchContent, each used away from the checkout."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from support.pages import broken_links
from support.runner import ROOT, Berth

pytestmark = pytest.mark.package


def run(*command, cwd=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done


@pytest.fixture(scope="module")
def deb(berth_binary):
    [file] = berth_binary.parent.glob("berth_*.deb")
    return file


@pytest.fixture(scope="module")
def usr(deb, tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    run("dpkg-deb", "--extract", deb, root)
    return root / "usr"


def test_the_package_names_the_libraries_that_it_needs(deb):
    depends = run("dpkg-deb", "--field", deb, "Depends").stdout
    # Debian 13 ends some of the names with t64.
    names = {name.removesuffix("t64") for name in depends.replace(",", " ").split()}
    assert {"ca-certificates", "libcurl4", "libpq5", "libsqlite3-0", "libssl3"} <= names
    run("dpkg", "--dry-run", "--force-not-root", "--log=/dev/null", "--install", deb)


def test_the_packaged_program_runs_the_main_job(usr, berth):
    assert "berth capacity --gpu-only" in Berth(ROOT / "scripts/demo", berth.env)(usr / "bin/berth").stdout


def test_the_man_page_and_completions_load(usr):
    page = run("man", "--warnings", "--local-file", usr / "share/man/man1/berth.1.gz")
    assert "berth fleet import FILE" in page.stdout and page.stderr == ""
    complete = 'source "$0"; COMP_WORDS=(berth fleet im); COMP_CWORD=2; _berth; echo "$COMPREPLY"'
    assert run("bash", "-c", complete, usr / "share/bash-completion/completions/berth").stdout == "import\n"
    run("zsh", "-n", usr / "share/zsh/vendor-completions/_berth")


def test_the_installed_manuals_links_lead_somewhere(usr):
    assert broken_links(usr / "share/doc/berth") == []


def test_the_unit_is_valid_and_confined(usr, tmp_path):
    unit = tmp_path / "berth.service"
    text = (usr / "lib/systemd/system/berth.service").read_text()
    unit.write_text(text.replace("ExecStart=berth", f"ExecStart={usr}/bin/berth"))
    assert "berth" not in run("systemd-analyze", "verify", "--man=no", unit).stderr
    run("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)


def test_the_units_command_serves(usr, berth, tmp_path):
    command = re.search(
        r"^ExecStart=berth (.*)", (usr / "lib/systemd/system/berth.service").read_text(), re.M
    )[1]
    command = command.replace("/etc/berth", f"{usr}/share/doc/berth/examples")
    command = command.replace("${STATE_DIRECTORY}", str(tmp_path)).replace(
        "$BERTH_OPTIONS", "--listen 127.0.0.1:0"
    )
    with Berth(usr / "bin/berth", berth.env).start(*command.split()) as process:
        try:
            assert process.stdout.readline().startswith("listening on ")
        finally:
            process.terminate()
    assert process.returncode == 0


CONSUMER = """\
#include <berth/client.h>
#include <iostream>

int main() {
  auto client = berth::client::Client::open({});
  if (!client) return 1;
  const auto identity = client->identity();
  if (!identity) return 1;
  std::cout << identity->account_id;
}
"""


def use_library(folder, server, finding, *options):
    """Builds a project that gets berth::client by `finding`, and has it call the server."""
    (folder / "main.cpp").write_text(CONSUMER)
    (folder / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.25)\nproject(consumer CXX)\n{finding}\n"
        "add_executable(consumer main.cpp)\ntarget_link_libraries(consumer PRIVATE berth::client)\n"
    )
    run("cmake", "-G", "Ninja", "-B", "build", *options, cwd=folder)
    run("cmake", "--build", "build", "--parallel", os.cpu_count(), cwd=folder)
    assert Berth(folder / "build/consumer", server.operator.berth.env)().stdout == server.operator.id


def test_a_project_links_the_packaged_library(usr, server, tmp_path):
    """It was written for the first release."""
    use_library(tmp_path, server, "find_package(berth 0.1 REQUIRED)", f"-DCMAKE_PREFIX_PATH={usr}")


def test_a_project_fetches_the_library(server, tmp_path):
    commit = run("git", "rev-parse", "HEAD", cwd=ROOT).stdout.strip()
    declare = f"FetchContent_Declare(berth GIT_REPOSITORY {ROOT.as_uri()} GIT_TAG {commit})"
    use_library(tmp_path, server, f"include(FetchContent)\n{declare}\nFetchContent_MakeAvailable(berth)")
    assert list(tmp_path.rglob("libberth_ledger.a")) == [], "it should build only what the library uses"


def test_a_clone_installs(berth, server, tmp_path):
    clone, prefix = tmp_path / "clone", tmp_path / "prefix"
    run("git", "clone", "--quiet", ROOT.as_uri(), clone)
    # The preset of the program under test, so that the compiler's cache has every file already.
    preset = os.environ.get("BERTH_PRESET", "release")
    run("cmake", "--preset", preset, "-DBERTH_TESTS=OFF", cwd=clone)
    run("cmake", "--build", "--preset", preset, "--parallel", os.cpu_count(), cwd=clone)
    run(
        "cmake",
        "--install",
        Path("build", "" if preset == "release" else preset),
        "--prefix",
        prefix,
        cwd=clone,
    )
    run("rm", "-rf", clone)
    assert "berth capacity --gpu-only" in Berth(ROOT / "scripts/demo", berth.env)(prefix / "bin/berth").stdout
    use_library(tmp_path, server, "find_package(berth REQUIRED)", f"-DCMAKE_PREFIX_PATH={prefix}")
