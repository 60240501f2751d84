#!/usr/bin/env python3
"""What `papillon stat -e PAPI_TOT_INS` costs short programs, tiny processes and idle threads."""
import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

INPUTS = Path(__file__).resolve().parent / "inputs"
MODULES = "argparse, asyncio, decimal, email.message, http.client, json, logging, unittest"
TINY_PROCESSES = 2000
THREADS = 200


def commands(scratch: str) -> dict[str, list[str]]:
    loop = f"i=0; while [ $i -lt {TINY_PROCESSES} ]; do /bin/true; i=$((i + 1)); done"
    if shutil.which("javac"):
        subprocess.run(["javac", "-d", scratch, INPUTS / "Words.java"], check=True)
    return {
        "gcc -O2 -c": ["gcc", "-O2", "-c", str(INPUTS / "unit.c"), "-o", f"{scratch}/unit.o"],
        "Python's imports": [sys.executable, "-c", f"import {MODULES}"],
        "Node": ["node", str(INPUTS / "words.js")],
        "Java": ["java" if shutil.which("javac") else "javac", "-cp", scratch, "Words"],
        "tiny processes": ["sh", "-c", loop],
    }


def run(command: list[str], counts: bool) -> tuple[float, bytes]:
    """Gives the processor seconds of the command and its descendants, and its output."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        child = subprocess.Popen(command, stdout=output, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = status
        output.seek(0)
        errors.seek(0)
        report = errors.read().decode(errors="replace")
        rows = [line.split()[1:] for line in report.splitlines()]
        if status or (counts and ["PAPI_TOT_INS", "counted"] not in rows):
            sys.exit(f"{' '.join(command)} failed, or was not counted whole:\n{report}")
        return usage.ru_utime + usage.ru_stime, output.read()


def report_time(name: str, command: list[str], stat: list[str], rounds: int) -> None:
    if not shutil.which(command[0]):
        print(f"{name:18} skipped: {command[0]} is not installed")
        return
    _, expected = run(command, False)
    natives, ratios = [], []
    for _ in range(rounds):
        native, _ = run(command, False)
        counted, output = run(stat + command, True)
        if output != expected:
            sys.exit(f"{name} gave another output when it was counted")
        natives.append(native)
        ratios.append(counted / native)
    print(f"{name:18} {statistics.median(natives) * 1000:7.0f} ms {statistics.median(ratios):10.2f}",
          flush=True)


def report_threads(program: str, stat: list[str]) -> None:
    command = [program, str(THREADS)]
    native, counted = run(command, False)[1].split(), run(stat + command, True)[1].split()
    mapped, resident = ((int(more) - int(less)) / 1024 for more, less in zip(counted, native))
    print(f"\nA thread that does little takes a further {mapped:.1f} MB of address space, "
          f"and {resident:.2f} MB resident")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("papillon")
    parser.add_argument("threads", help="the program built from inputs/threads.c")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    stat = [options.papillon, "stat", "-e", "PAPI_TOT_INS", "--"]
    print(f"\nProcessor time of whole runs against native, median of {options.rounds}")
    print(f"{'':18} {'native':>10} {'counted':>10}")
    with tempfile.TemporaryDirectory() as scratch:
        for name, command in commands(scratch).items():
            report_time(name, command, stat, options.rounds)
    report_threads(options.threads, stat)


if __name__ == "__main__":
    main()
