#!/usr/bin/env python3
"""Writes the manual into the folders man1, man3 and man7 of OUTPUT, in place of what they hold."""

import argparse
import os
import shutil
import time
from pathlib import Path

import commands
import documents
from typeset import typeset

ROOT = Path(__file__).resolve().parents[2]


def date() -> str:
    newest = max(path.stat().st_mtime for path in ROOT.glob("docs/**/*.md"))
    seconds = float(os.environ.get("SOURCE_DATE_EPOCH") or newest)
    return time.strftime("%Y-%m-%d", time.gmtime(seconds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", metavar="OUTPUT", type=Path)
    parser.add_argument("--version", required=True)
    parser.add_argument("--lowdown", default="lowdown")
    parser.add_argument("--programs", type=Path,
                        help="the folder of the built commands; without it there is no section 1")
    options = parser.parse_args()

    by_source = documents.read_all(ROOT / "docs")
    pages = list(by_source.values())
    if options.programs:
        pages += commands.read_all(options.programs.resolve(), ROOT / "docs", by_source)
    overview = documents.overview(ROOT, pages)
    for page in pages:
        page.related.append(overview)

    for section in (1, 3, 7):
        shutil.rmtree(options.output / f"man{section}", ignore_errors=True)
        (options.output / f"man{section}").mkdir(parents=True)
    footer = f'{date()} "Papillon {options.version}"'
    for page in [overview, *pages]:
        file = f"man{page.section}/{page.name}.{page.section}"
        (options.output / file).write_text(typeset(page, by_source, options.lowdown, footer))
        for name, section in page.aliases:
            (options.output / f"man{section}/{name}.{section}").write_text(f".so {file}\n")


if __name__ == "__main__":
    main()
