#!/usr/bin/env python3
"""Times `papillon report` and `papillon diff` on one file with ever more region names, and takes
their peak memory."""

import argparse
import json
import random
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from merge import DEFINITIONS, FORMS, make_record, median_cost

GOAL_NAMES, GOAL_SECONDS, GOAL_MEGABYTES = 100_000, 10, 300


class Shape(NamedTuple):
    levels: int  # of each chain of regions
    names_in_a_thread: int  # 0 for all


SHAPES = {"flat": Shape(1, 0), "nested": Shape(10, 0), "threads": Shape(1, 10)}


def write_file(path: Path, names: int, shape: Shape) -> None:
    """A record at a time, since a child's peak memory starts as this process's."""
    values, step = random.Random(1), shape.names_in_a_thread or names
    with path.open("w") as file:
        file.write(f'{{"event_definitions": {json.dumps(DEFINITIONS)}, "threads": {{')
        for first in range(0, names, step):
            file.write(f'{"," if first else ""}"{first // step}": {{"regions": {{')
            for number in range(min(step, names - first)):
                parent = number - 1 if number % shape.levels else -1
                record = make_record(f"region {first + number}", parent, values)
                file.write(f'{"," if number else ""}"{number}": {json.dumps(record, indent=6)}')
            file.write("}}")
        file.write("}}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("papillon", help="the program")
    parser.add_argument("--names", type=int, nargs="+", default=[10_000, GOAL_NAMES])
    parser.add_argument("--shapes", choices=SHAPES, nargs="+", default=list(SHAPES))
    parser.add_argument("--runs", type=int, default=3, help="the median run of so many is shown")
    options = parser.parse_args()

    print("| Names | Shape | Form | Elapsed, s | Processor, s | For a name, µs | Peak memory, MB |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    misses_goal = False
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder) / "rank_000000.json")
        commands = {form: ["report", path, *flags] for form, flags in FORMS.items()}
        commands["diff"] = ["diff", path, path]
        for shape in options.shapes:
            for names in sorted(options.names):
                write_file(Path(path), names, SHAPES[shape])
                for form, arguments in commands.items():
                    cost = median_cost([options.papillon, *arguments], options.runs)
                    print(f"| {names:,} | {shape} | {form} | {cost.columns(names)} |", flush=True)
                    misses_goal |= names <= GOAL_NAMES and (cost.seconds >= GOAL_SECONDS or
                                                            cost.megabytes >= GOAL_MEGABYTES)
    if misses_goal:
        print(f"That misses the goal of {GOAL_SECONDS} s and {GOAL_MEGABYTES} MB.")
    return int(misses_goal)


if __name__ == "__main__":
    sys.exit(main())
