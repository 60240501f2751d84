#!/usr/bin/env python3
"""Prints region reports in the layouts of PAPI's script of this name. `papillon report` reads and
checks the files."""

# This must run on Python 3.6, which is RHEL 8's.

import argparse
import bisect
import itertools
import json
import math
import os
import stat
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any, Callable, Dict, List, NoReturn, Optional, Set, Tuple, Union

Json = Dict[str, Any]
Number = Union[int, float]

NAME = "papi_hl_output_writer.py"
REAL_TIME, CPU_TIME = "real_time_nsec", "perf::TASK-CLOCK"
INSTRUCTIONS, CYCLES = "PAPI_TOT_INS", "PAPI_TOT_CYC"
RATES = {
    "PAPI_FP_INS": "MFLIPS/s",
    "PAPI_VEC_SP": "Single precision vector/SIMD instructions rate in M/s",
    "PAPI_VEC_DP": "Double precision vector/SIMD instructions rate in M/s",
    "PAPI_FP_OPS": "MFLOPS/s",
    "PAPI_SP_OPS": "Single precision MFLOPS/s",
    "PAPI_DP_OPS": "Double precision MFLOPS/s",
}


def tell(text: str) -> None:
    line = f"{NAME}: {''.join(c if c.isprintable() else '?' for c in text)}\n"
    with suppress(OSError):
        os.write(2, line.encode())


def fail(text: str) -> NoReturn:
    tell(text)
    sys.exit(1)


def load(path: str) -> Json:
    program = Path(__file__).resolve().with_name("papillon")
    try:
        done = subprocess.run([str(program), "report", "--json=-", "--every-call", "--", path],
                              stdout=subprocess.PIPE, check=False)
    except OSError as error:
        fail(f"cannot run {program}: {error.strerror}")
    if done.returncode:
        sys.exit(1)
    report: Json = json.loads(done.stdout)
    if report["source"] != "regions":
        fail(f"{path} is a result of `papillon stat`; `papillon report` shows it")
    return report


def number(value: Any) -> Number:
    """What a region ended with. Integers are strings in the files."""
    if isinstance(value, dict):
        return number(value["region_value"])
    is_whole = isinstance(value, int) or str(value).strip().lstrip("-").isdecimal()
    return int(value) if is_whole else float(value)


def values_of(record: Json) -> Json:
    return {key: value for key, value in record.items() if key not in ("name", "parent_region_id")}


def seconds(nanoseconds: Number) -> float:
    return round(nanoseconds / 1e9, 2)


def derive(values: Json, work_out: Callable[..., Any], otherwise: Tuple[Any, Any]) -> Json:
    """Takes the events that PAPI derives something from out of `values`. `work_out` applies a
    function to some of them; `otherwise` has IPC and a rate for a divisor of zero."""
    def ipc(instructions: Number, cycles: Number) -> Any:
        return round(instructions / cycles, 2) if cycles else otherwise[0]

    def rate(count: Number, time: Number) -> Any:
        return round(count / 1e6 / seconds(time), 2) if seconds(time) else otherwise[1]

    formulas: List[Tuple[str, Callable[..., Any], List[str]]] = [
        ("Real time in s", seconds, [REAL_TIME]),
        ("CPU time in s", seconds, [CPU_TIME]),
        ("IPC", ipc, [INSTRUCTIONS, CYCLES]),
        *((title, rate, [event, REAL_TIME]) for event, title in RATES.items()),
    ]
    derived, used = {}, {"cycles"} if REAL_TIME in values else set()
    for title, formula, events in formulas:
        if all(event in values for event in events):
            derived[title] = work_out(formula, *(values[event] for event in events))
            used.update(events)
    for event in used:
        values.pop(event, None)
    return derived


def for_each_read(formula: Callable[..., Any], *values: Any) -> Any:
    if not all(isinstance(value, dict) for value in values):
        return formula(*map(number, values))
    return {read: formula(*(number(value[read]) for value in values))
            for read in values[0] if all(read in value for value in values)}


def derive_record(record: Json) -> Json:
    values = values_of(record)
    derived = derive(values, for_each_read, (0.0, 0))
    rest = {event: for_each_read(float, value) for event, value in values.items()}
    return {"name": record["name"], **derived, **rest}


def completeness(files: List[Json]) -> Json:
    """The flag must outlast stderr."""
    return {"incomplete": True} if any(file.get("incomplete") for file in files) else {}


def detail(report: Json, is_derived: bool) -> Json:
    def show(thread: Json) -> Json:
        return {**thread, "regions": {key: derive_record(record) if is_derived else record
                                      for key, record in thread["regions"].items()}}

    return {"ranks": {file["rank"]: {**completeness([file]),
                                     "threads": {key: show(thread)
                                                 for key, thread in file["threads"].items()}}
                      for file in report["files"]}}


class Series:
    """One event over the calls of a region. A folded call counts as its record's mean."""

    def __init__(self) -> None:
        self.has_total = True
        self.total: Number = 0
        self.calls_by_value: "Counter[Number]" = Counter()

    def add(self, value: Number, calls: int, definition: Json) -> None:
        is_level = definition.get("type") in ("instant", "region-average")
        is_of_thread = definition.get("component", "perf_event") == "perf_event"
        self.has_total &= is_of_thread and not is_level
        self.total += value
        self.calls_by_value[value if is_level or calls == 1 else value / calls] += calls

    def show(self) -> Any:
        values = sorted(self.calls_by_value)
        ends = list(itertools.accumulate(self.calls_by_value[value] for value in values))
        if ends[-1] == 1:
            return values[0]
        low, high = (values[bisect.bisect(ends, (ends[-1] - step) // 2)] for step in (1, 0))
        return {**({"total": self.total} if self.has_total else {}), "min": values[0],
                "median": low if ends[-1] % 2 else (low + high) / 2, "max": values[-1]}


class Region:
    def __init__(self) -> None:
        self.calls = 0
        self.threads: Set[Tuple[int, str]] = set()
        self.events: Dict[str, Series] = defaultdict(Series)

    def show(self, is_derived: bool) -> Json:
        shown: Json = {"Region count" if is_derived else "region_count": self.calls}
        events = dict(self.events)
        if is_derived:
            totals = {event: series.total for event, series in events.items()
                      if series.has_total or self.calls == 1}
            offered = set(totals)
            shown.update(derive(totals, for_each_read, ("n/a", "n/a")))
            if "Real time in s" in shown:
                shown["Real time in s"] = seconds(max(events[REAL_TIME].calls_by_value))
            for event in offered - set(totals):
                del events[event]
        shown.update({event: series.show() for event, series in events.items()})
        if len(self.threads) > 1:
            ranks = len({rank for rank, _ in self.threads})
            shown["Number of ranks"] = ranks
            shown["Number of threads per rank"] = len(self.threads) // ranks
        return shown


def summary(report: Json, is_derived: bool) -> Json:
    regions: Dict[str, Region] = defaultdict(Region)
    for file in report["files"]:
        definitions = file.get("event_definitions", {})
        for thread_key, thread in file["threads"].items():
            for key, record in thread["regions"].items():
                calls = int(number(thread.get("folded_calls", {}).get(key, 1)))
                region = regions[record["name"]]
                region.calls += calls
                region.threads.add((file["rank"], thread_key))
                for event, value in values_of(record).items():
                    if math.isfinite(number(value)):
                        region.events[event].add(number(value), calls, definitions.get(event, {}))
    flags = completeness(report["files"])
    return {name: {**region.show(is_derived), **flags} for name, region in regions.items()}


def tell_provenance(report: Json) -> None:
    """PAPI's layouts have no place for it."""
    events: Dict[str, Dict[str, None]] = defaultdict(dict)
    for region in report["regions"]:
        for value in region["values"]:
            if value["provenance"] != "unknown" or value["flags"]:
                events[", ".join([value["provenance"], *value["flags"]])][value["name"]] = None
    for label, names in events.items():
        tell(f"{label}: {', '.join(names)}")


def replace_file(name: str, content: bytes) -> None:
    """Whole or not at all. A link stays one, and a device or a pipe is simply written to."""
    path = os.path.realpath(name)
    try:
        mode = os.stat(path).st_mode
    except FileNotFoundError:
        mask = os.umask(0)
        os.umask(mask)
        mode = stat.S_IFREG | (0o666 & ~mask)
    else:
        with open(path, "ab") as existing:  # which one may not write, one may not replace
            if not stat.S_ISREG(mode):
                existing.write(content)
                return
    descriptor, hidden = tempfile.mkstemp(prefix=".papillon-", dir=os.path.dirname(path))
    try:
        with open(descriptor, "wb") as file:
            with suppress(OSError):  # not every file system has modes
                os.fchmod(descriptor, stat.S_IMODE(mode))
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        os.replace(hidden, path)
    except BaseException:
        os.unlink(hidden)
        raise


def write_all(descriptor: int, content: bytes) -> None:
    """Leaves nothing in a buffer, to fail again as Python exits."""
    rest = memoryview(content)
    while rest:
        rest = rest[os.write(descriptor, rest):]


def deliver(text: str, copy: str) -> None:
    """The file comes first, since the reader of stdout may have gone."""
    unstored: Optional[OSError] = None
    try:
        replace_file(copy, text.encode())
    except OSError as error:
        unstored = error
    try:
        write_all(1, f"{text}\n".encode())
    except BrokenPipeError:
        pass
    except OSError as error:
        tell(f"cannot write the output: {error.strerror}")
        if not unstored:
            sys.exit(1)
    if unstored:
        tell(f"cannot write {copy}: {unstored.strerror}")
        if not os.isatty(1):
            write_all(2, f"{text}\n".encode())
        sys.exit(1)


def parse_arguments() -> argparse.Namespace:
    def word(text: str) -> str:
        return text.strip().lower()

    parser = argparse.ArgumentParser(prog=NAME, description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--source_dir", "--source",
                        help="a directory of ranks' files, such as papi_hl_output")
    source.add_argument("--source_file", help="one rank's file")
    parser.add_argument("--format", type=word, choices=["json"], default="json",
                        help="the only format")
    parser.add_argument("--type", type=word, choices=["detail", "summary"], default="summary",
                        help="each call, also written to papi.json; or each name (the default), "
                        "also written to papi_sum.json")
    parser.add_argument("--notation", type=word, choices=["raw", "derived"], default="derived",
                        help="the counts; or seconds, IPC and rates (the default)")
    return parser.parse_args()


def main() -> None:
    options = parse_arguments()
    report = load(options.source_file if options.source_dir is None else options.source_dir)
    layout, copy = (detail, "papi.json") if options.type == "detail" else (summary, "papi_sum.json")
    try:
        shown = layout(report, options.notation == "derived")
    except (ArithmeticError, AttributeError, TypeError, ValueError) as error:
        fail(f"{report['title']} has a damaged read or definition: {error}")
    text = json.dumps(shown, indent=4, ensure_ascii=False)
    if os.environ.get("PAPILLON_QUIET", "").strip().lower() in ("", "0", "no", "false", "off"):
        tell_provenance(report)
    if layout is summary and any(thread.get("folded_calls") for file in report["files"]
                                 for thread in file["threads"].values()):
        tell("some calls were folded; each counts as their mean in min, median, max and real time")
    deliver(text, copy)


if __name__ == "__main__":
    main()
