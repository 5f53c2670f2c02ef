"""bundle_libraries.py FOLDER ENVIRONMENT: makes the Berth that is installed in FOLDER need nothing but glibc.

It copies in the libraries that Berth loads from the conda environment, with their licences, and the time zones.
"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

OLDEST_GLIBC = (2, 28)
GLIBC = re.compile(r"(ld-linux.*|lib(c|dl|m|pthread|resolv|rt|util))\.so\.\d+")
# Their code is compiled into the program, or their data is copied, so no library leads to them.
BUILT_IN = {"cpp-expected", "libboost-headers", "tzdata"}
# OpenSSL and Kerberos read settings and plugins from the folder that they were installed in. On another machine
# the builder's folder could be anyone's, so they are pointed at one that only root can make.
SAFE_PREFIX = b"/opt/berth"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def libraries_needed(programs: list[Path], environment: Path) -> dict[str, Path]:
    """By the name that the loader asks for, with whatever each needs in its turn."""
    found: dict[str, Path] = {}
    unread = list(programs)
    while unread:
        for name in output_of("patchelf", "--print-needed", unread.pop()).split():
            if name not in found and not GLIBC.fullmatch(name):
                found[name] = (environment / "lib" / name).resolve(strict=True)
                unread.append(found[name])
    return found


def relocated(library: bytes, environment: Path) -> bytes:
    """Each C string keeps its place and its size."""
    prefix = bytes(environment)
    return re.sub(
        re.escape(prefix) + rb"[^\0]*",
        lambda text: text[0].replace(prefix, SAFE_PREFIX).ljust(len(text[0]), b"\0"),
        library,
    )


def check_glibc(file: Path) -> None:
    versions = re.findall(r"GLIBC_(\d+)\.(\d+)", output_of("readelf", "--dyn-syms", "--wide", file))
    newest = max(((int(major), int(minor)) for major, minor in versions), default=OLDEST_GLIBC)
    if newest > OLDEST_GLIBC:
        sys.exit(f"error: {file.name} needs glibc {newest[0]}.{newest[1]}")


def copy_licences(libraries: set[Path], environment: Path, folder: Path) -> None:
    files = {str(library.relative_to(environment.resolve())) for library in libraries}
    packages: list[dict[str, Any]] = [
        json.loads(record.read_text()) for record in sorted((environment / "conda-meta").glob("*.json"))
    ]
    folder.mkdir(parents=True)
    with (folder / "packages.txt").open("w") as listing:
        print(
            "The archive carries parts of these packages of conda-forge, which publishes their sources.\n",
            file=listing,
        )
        for package in packages:
            if package["name"] in BUILT_IN or not files.isdisjoint(package["files"]):
                print(*(package[key] for key in ("name", "version", "build", "license")), file=listing)
                texts = Path(package["extracted_package_dir"], "info/licenses")
                if texts.is_dir():
                    shutil.copytree(texts, folder / package["name"])


def main(folder: Path, environment: Path) -> None:
    program = folder / "bin/berth"
    own = [program, (folder / "lib/libberth.so").resolve()]
    libraries = libraries_needed(own, environment)
    for name, source in libraries.items():
        (folder / "lib" / name).write_bytes(relocated(source.read_bytes(), environment))
    for file in own + [folder / "lib" / name for name in libraries]:
        check_glibc(file)
        # An RPATH, unlike a RUNPATH, outranks LD_LIBRARY_PATH, which on GPU servers is often full of other builds.
        path = "$ORIGIN/../lib" if file == program else "$ORIGIN"
        output_of("patchelf", "--force-rpath", "--set-rpath", path, file)
    shutil.copytree(environment / "share/zoneinfo", folder / "share/zoneinfo")
    copy_licences(set(libraries.values()), environment, folder / "share/licenses")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
