#!/usr/bin/env python3
"""Times `papillon report` on the region files of ever more ranks, and takes its peak memory."""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

REGIONS = 20
EVENTS = ["perf::TASK-CLOCK", "PAPI_TOT_INS", "PAPI_TOT_CYC", "PAPI_FP_INS", "PAPI_FP_OPS"]
LABEL = {"component": "perf_event", "type": "delta", "provenance": "hardware", "flags": []}
DEFINITIONS = {event: LABEL for event in EVENTS}
FORMS: dict[str, list[str]] = {"text": [], "CSV": ["--csv"], "JSON": ["--json"], "HTML": ["--html"]}
GOAL_RANKS, GOAL_SECONDS, GOAL_MEGABYTES = 10_000, 10, 200


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float
    megabytes: float

    def columns(self, items: int) -> str:
        return (f"{self.seconds:.2f} | {self.processor_seconds:.2f} | "
                f"{1e6 * self.processor_seconds / items:.0f} | {self.megabytes:.0f}")


def make_record(name: str, parent: int, values: random.Random) -> dict[str, str]:
    """One call, with the default events."""
    counts = {key: str(values.randrange(10**8, 10**10))
              for key in ["cycles", "real_time_nsec", *EVENTS]}
    return {"name": name, "parent_region_id": str(parent), **counts}


def write_rank(folder: Path, rank: int, values: random.Random) -> None:
    """Four outer regions with four inside each."""
    records = {
        number: make_record(f"region {number}", number - number % 5 if number % 5 else -1, values)
        for number in range(REGIONS)
    }
    report = {
        "papillon": {"format_version": 1, "run": "job-1", "rank": rank},
        "event_definitions": DEFINITIONS,
        "threads": {"0": {"regions": records}},
    }
    (folder / f"rank_{rank:06d}.json").write_text(json.dumps(report, indent=2))


def measure(command: list[str]) -> Cost:
    start = time.monotonic()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        sys.exit(f"{' '.join(command)} ended with status {child.returncode}")
    return Cost(time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def median_cost(command: list[str], runs: int) -> Cost:
    costs = sorted(measure(command) for _ in range(max(1, runs)))
    return costs[len(costs) // 2]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("papillon", help="the program")
    parser.add_argument("--ranks", type=int, nargs="+", default=[2_500, 5_000, GOAL_RANKS, 20_000])
    parser.add_argument("--runs", type=int, default=3, help="the median run of so many is shown")
    options = parser.parse_args()

    print("| Ranks | Form | Elapsed, s | Processor, s | For a rank, µs | Peak memory, MB |")
    print("| --- | --- | --- | --- | --- | --- |")
    values, written, misses_goal = random.Random(1), 0, False
    with tempfile.TemporaryDirectory() as folder:
        for ranks in sorted(options.ranks):
            for rank in range(written, ranks):
                write_rank(Path(folder), rank, values)
            written = ranks
            for form, flags in FORMS.items():
                cost = median_cost([options.papillon, "report", folder, *flags], options.runs)
                print(f"| {ranks:,} | {form} | {cost.columns(ranks)} |", flush=True)
                misses_goal |= ranks <= GOAL_RANKS and (cost.seconds >= GOAL_SECONDS or
                                                        cost.megabytes >= GOAL_MEGABYTES)
    if misses_goal:
        print(f"That misses the goal of {GOAL_SECONDS} s and {GOAL_MEGABYTES} MB.")
    return int(misses_goal)


if __name__ == "__main__":
    sys.exit(main())
