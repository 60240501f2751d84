#!/usr/bin/env python3
"""Times the same small programs on PAPI and on Papillon, in alternation."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent


class Operation(NamedTuple):
    title: str
    name: str
    floor: str | None = None
    goal: float | None = None
    # What PAPI is timed on, if it cannot do the same.
    peers_name: str | None = None


OPERATIONS = [
    Operation("PAPI_library_init and creating a set", "init", None, 10),
    Operation("PAPI_read of the task clock", "read-clock", "bare-clock", 15),
    Operation("PAPI_read of estimated cycles", "read-cycles", "bare-clock", 15, "read-clock"),
    Operation("PAPI_read of task clock and page faults", "read-two", "bare-read", 1),
    Operation("PAPI_start and PAPI_stop of the same two", "start-stop", "bare-reads", 2),
    Operation("PAPI_get_dmem_info", "memory", "bare-status", 2.5),
    Operation("PAPI_get_real_nsec", "real-time", "bare-clock", 12),
    Operation("  in a program with threads", "threaded-real-time", "bare-clock"),
    Operation("PAPI_get_virt_nsec", "virtual-time", "bare-clock", 12),
    Operation("A region's begin and end, task clock", "region", "bare-clocks", 15),
]


class Growth(NamedTuple):
    title: str
    name: str
    usual: int
    unit: str


GROWTHS = [
    Growth("A read and a region, by threads", "threads", 2, "ns"),
    Growth("Adding an event, by events in the set", "events", 38, "ns"),
    Growth("Finding a name, by events defined", "names", 400, "ns"),
    Growth("A region, by names in use", "regions", 100, "ns"),
    Growth("Peak memory, by calls of a region", "memory", 200_000, "kB"),
]


def succeeds(*command: str | Path, folder: Path | None = None) -> bool:
    return subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL).returncode == 0


def fetch_peer(folder: Path) -> Path:
    """PAPI 7.2.0 from conda-forge or else Debian's, unpacked in `folder` and not installed."""
    conda, debian = folder / "conda-forge", folder / "debian"
    for prefix in (conda, debian / "usr"):
        if (prefix / "include/papi.h").exists():
            return prefix
    print("Fetching PAPI", file=sys.stderr)
    if shutil.which("micromamba") and succeeds(
        "micromamba", "create", "-q", "-y", "-p", conda, "-c", "conda-forge", "papi=7.2.0"
    ):
        return conda
    debian.mkdir(parents=True, exist_ok=True)
    library = "?name(^libpapi[0-9]) ?not(?virtual)"
    if not succeeds("apt-get", "-qq", "download", "libpapi-dev", library, folder=debian):
        sys.exit("PAPI could not be fetched. Give an installation's prefix with --papi.")
    for package in debian.glob("*.deb"):
        subprocess.run(["dpkg", "-x", package, debian], check=True)
    return debian / "usr"


def find_library(prefix: Path) -> Path:
    found = sorted(prefix.glob("lib*/**/libpapi.so"))
    if not found:
        sys.exit(f"There is no libpapi.so under {prefix}.")
    return found[0]


def build(source: str, prefix: Path, program: Path) -> Path:
    library = find_library(prefix)
    subprocess.run(
        [os.environ.get("CC", "cc"), "-O2", "-D_GNU_SOURCE", "-pthread", HERE / source,
         "-o", program, f"-I{HERE.parent}", f"-I{prefix / 'include'}", library,
         f"-Wl,--disable-new-dtags,-rpath,{library.parent}"],
        check=True,
    )
    return program


def medians(commands: list[list[str | Path]], rounds: int, folder: Path) -> list[float]:
    """Runs the commands in turn, again and again."""
    figures: list[list[float]] = [[] for _ in commands]
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PAPI")}
    for _ in range(rounds):
        for command, own in zip(commands, figures):
            run = subprocess.run(command, cwd=folder, env=environment, capture_output=True,
                                 text=True)
            if run.returncode != 0:
                sys.exit(f"{' '.join(map(str, command))} failed: {run.stderr.strip()}")
            own.append(float(run.stdout))
    return [statistics.median(own) for own in figures]


def compare_calls(theirs: Path, ours: Path, rounds: int, folder: Path) -> None:
    print(f"{'Nanoseconds':42}{'PAPI':>11}{'Papillon':>11}{'Kernel':>9}{'Ratio':>8}{'Goal':>6}")
    for operation in OPERATIONS:
        commands: list[list[str | Path]] = [
            [theirs, operation.peers_name or operation.name],
            [ours, operation.name],
        ]
        commands += [[ours, operation.floor]] if operation.floor else []
        peer, own, *floor = medians(commands, rounds, folder)
        verdict = "  missed" if operation.goal and peer / own < operation.goal else ""
        kernel = f"{floor[0]:,.0f}" if floor else ""
        print(f"{operation.title:42}{peer:11,.0f}{own:11,.1f}{kernel:>9}"
              f"{peer / own:8.2f}{operation.goal or '':>6}{verdict}", flush=True)


def compare_sizes(program: Path, rounds: int, folder: Path) -> None:
    print(f"\n{'Papillon, as work grows':42}{'Size':>9}{'Cost':>12}{'At 10 times':>14}{'Ratio':>8}")
    for growth in GROWTHS:
        usual, large = medians(
            [[program, growth.name, str(growth.usual * times)] for times in (1, 10)], rounds, folder
        )
        print(f"{growth.title:42}{growth.usual:9,}{usual:9,.0f} {growth.unit}"
              f"{large:11,.0f} {growth.unit}{large / usual:8.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="where Papillon is installed")
    parser.add_argument("--papi", type=Path, help="where PAPI is; by default it is fetched")
    parser.add_argument("--rounds", type=int, default=11, choices=range(1, 100), metavar="1..99")
    arguments = parser.parse_args()
    prefix = arguments.prefix.resolve()
    peer = (arguments.papi or fetch_peer(prefix.parent / "papi")).resolve()
    print(f"PAPI is {find_library(peer).resolve().name}. Medians of {arguments.rounds} rounds.\n")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        theirs = build("operations.c", peer, folder / "on_papi")
        ours = build("operations.c", prefix, folder / "on_papillon")
        compare_calls(theirs, ours, arguments.rounds, folder)
        compare_sizes(build("growth.c", prefix, folder / "growth"), arguments.rounds, folder)
        # It waits for the last program's keeper, which may still be writing in the folder.
        subprocess.run([prefix / "bin/papillon", "report", folder], capture_output=True)


if __name__ == "__main__":
    main()
