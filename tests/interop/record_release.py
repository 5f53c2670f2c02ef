"""Writes down what a released program offers, for test_released_interface.py to hold later ones to.

BERTH=CHECKOUT/build/berth python tests/interop/record_release.py CHECKOUT
"""

import sys
import tempfile
from pathlib import Path

from support.released import interface, library, snapshot
from support.runner import Berth, find_binary, scrubbed_environment


def record(checkout: Path, scratch: Path) -> None:
    berth = Berth(find_binary(), scrubbed_environment(scratch))
    for part, names in interface.collect(berth, checkout, scratch).items():
        (snapshot.FOLDER / f"{part}.txt").write_text(snapshot.to_text(names))
    (snapshot.FOLDER / "library.txt").write_text(library.declarations(checkout / "include"))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory(prefix="berth-release-") as folder:
        record(Path(sys.argv[1]), Path(folder))
