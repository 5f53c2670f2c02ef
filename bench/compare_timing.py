"""Run by bench/compare. Both servers stay up and take short turns, so a host's slow spells fall on both alike."""

import argparse
from contextlib import nullcontext
from pathlib import Path
from statistics import median

from server_timing import CONNECTIONS, Bench, bench_on
from support.postgres import running_postgres
from support.runner import find_binary
from support.server import Account

NODES = 65_536
HELD = 20_000
TURNS = 40
SERVER_PAIRS = 5

# What berth_load does, over how many connections, and how many times in a turn.
CASES = [("book", 1, 200), ("book", CONNECTIONS, 640), ("search", 1, 1000), ("describe", 8, 2000)]


def take_turns(benches: list[Bench]) -> list[list[list[float]]]:
    """Gives the rates of each case, by turn and then by server."""
    readers = [bench.new_reader() for bench in benches]
    for bench in benches:
        bench.measure("book", HELD, bench.accounts)

    def rate(side: int, work: str, connections: int, successes: int) -> float:
        bench = benches[side]
        accounts: list[Account] = (
            bench.accounts[:connections] if work == "book" else [readers[side]] * connections
        )
        return successes / bench.measure(work, successes, accounts)["seconds"]

    def turn(number: int, case: tuple[str, int, int]) -> list[float]:
        rates = {side: rate(side, *case) for side in ([0, 1] if number % 2 else [1, 0])}
        return [rates[0], rates[1]]

    return [[turn(number, case) for number in range(TURNS)] for case in CASES]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="another build of berth, such as a release")
    parser.add_argument(
        "--postgres", action="store_true", help="start PostgreSQL, and use it in place of SQLite"
    )
    options = parser.parse_args()
    folder = find_binary().parent
    # One process can be a few percent luckier than the next in where its memory lies.
    runs = []
    with running_postgres() if options.postgres else nullcontext() as postgres:
        for _ in range(SERVER_PAIRS):
            databases = [postgres.new_database() if postgres else None for _ in range(2)]
            with (
                bench_on(NODES, folder, databases[0], options.other.resolve()) as theirs,
                bench_on(NODES, folder, databases[1]) as ours,
            ):
                runs.append(take_turns([theirs, ours]))
    print("| Work | Connections | The other, a second | This build | Ratio | Range of the ratio |")
    print("|---|---|---|---|---|---|")
    for index, (work, connections, _) in enumerate(CASES):
        rates = [median(turn[side] for run in runs for turn in run[index]) for side in (0, 1)]
        ratios = [median(this / that for that, this in run[index]) for run in runs]
        print(
            f"| {work} | {connections} | {rates[0]:,.0f} | {rates[1]:,.0f} | {median(ratios):.2f} "
            f"| {min(ratios):.2f} to {max(ratios):.2f} |"
        )


if __name__ == "__main__":
    main()
