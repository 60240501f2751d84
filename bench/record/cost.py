#!/usr/bin/env python3
"""Measures what `papillon record` adds to commands at its default rate, by alternating runs."""

import argparse
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

GOAL = 1.05
PROGRAMS = 200
QUERY = ("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3000000) "
         "SELECT count(DISTINCT i * 7919 % 100003) FROM n")
# Each level of this goes through the interpreter's C functions, so the stack is really deep.
DESCENT = ("def f(n): return sum(map(f, [n - 1])) if n else sum(i % 7 for i in range(40000000))\n"
           "f(40)")
THREADS = ("import threading\nfor _ in range(300):\n"
           "    t = threading.Thread(target=sum, args=[range(200000)]); t.start(); t.join()")
COMMANDS = {
    "SQLite query": ["sqlite3", ":memory:", QUERY],
    "xz, two threads": ["sh", "-c", "seq 1200000 | xz -T2 --block-size=500k"],
    "Python, deep stack": [sys.executable, "-c", DESCENT],
    "dd, in the kernel": ["dd", "if=/dev/zero", "of=/dev/null", "bs=256k", "count=150000"],
    "Python, short threads": [sys.executable, "-c", THREADS],
}


class Cost(NamedTuple):
    elapsed: float
    processor: float


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(command: list[str]) -> Cost:
    start = Cost(time.monotonic(), processor_seconds())
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return Cost(time.monotonic() - start.elapsed, processor_seconds() - start.processor)


def alternate(command: list[str], prefix: list[str], pairs: int) -> list[tuple[Cost, Cost]]:
    """Each pair is the run alone and the recorded one, which take turns to go first."""
    results = []
    for pair in range(pairs):
        order = [False, True] if pair % 2 else [True, False]
        costs = {is_recorded: measure(prefix * is_recorded + command) for is_recorded in order}
        results.append((costs[False], costs[True]))
    return results


def added_ms(command: list[str], prefix: list[str], pairs: int) -> float:
    return 1000 * statistics.median(recorded.elapsed - alone.elapsed
                                    for alone, recorded in alternate(command, prefix, pairs))


def summary(ratios: list[float]) -> str:
    low, middle, high = statistics.quantiles(ratios, n=4)
    return f"{middle:.3f} ({low:.2f} to {high:.2f})"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("papillon", help="the program")
    parser.add_argument("--pairs", type=int, default=21, help="of runs, for each command")
    options = parser.parse_args()
    pairs, misses_goal = max(2, options.pairs), False

    print("| Command | Alone, s | Elapsed time | Processor time |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        prefix = [options.papillon, "record", "-o", f"{folder}/run.rec", "--"]
        for name, command in COMMANDS.items():
            results = alternate(command, prefix, pairs)
            elapsed = [recorded.elapsed / alone.elapsed for alone, recorded in results]
            processor = [recorded.processor / alone.processor for alone, recorded in results]
            seconds = statistics.median(alone.elapsed for alone, _ in results)
            print(f"| {name} | {seconds:.1f} | {summary(elapsed)} | {summary(processor)} |",
                  flush=True)
            misses_goal |= statistics.median(elapsed) > GOAL
        fixed = added_ms(["true"], prefix, pairs)
        loop = ["sh", "-c", f"for i in $(seq {PROGRAMS}); do /bin/true; done"]
        each = (added_ms(loop, prefix, pairs) - fixed) / PROGRAMS
    print(f"Starting and ending take {fixed:.0f} ms, and each further program {each:.1f} ms.")
    if misses_goal:
        print(f"That misses the goal of {GOAL}.")
    return int(misses_goal)


if __name__ == "__main__":
    sys.exit(main())
