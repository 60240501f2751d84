"""Section 1, from what each program prints for --help."""

import os
import re
import subprocess
from pathlib import Path
from typing import Dict, List, Tuple

from page import Page, escape, join_sections


def ask(*command: str) -> str:
    # argparse wraps its text to the terminal's width.
    return subprocess.run([*command, "--help"], check=True, stdout=subprocess.PIPE,
                          encoding="utf-8", env={**os.environ, "COLUMNS": "100"}).stdout


def prose(text: str) -> str:
    """A help text is plain, except for `code`."""
    parts = re.split(r"(`[^`]*`|(?<![\w-])--?[a-z][\w-]*)", " ".join(text.split()))
    return "".join(f"`{part.strip('`')}`" if i % 2 else escape(part)
                   for i, part in enumerate(parts))


def syntax(text: str) -> str:
    """What is typed as it stands is bold, and what is to be replaced is italic."""
    parts = re.split(r"([\w-]+(?:\.\w+)?)", " ".join(text.split()))
    return "".join(escape(part) if i % 2 == 0 else f"*{escape(part)}*"
                   if re.fullmatch("[A-Z][A-Z_]*", part) else f"`{part}`"
                   for i, part in enumerate(parts))


def rows(lines: List[str]) -> List[Tuple[str, str]]:
    """Terms and their texts, which two blanks separate. A line may hold several options."""
    found: List[Tuple[str, str]] = []
    for line in lines:
        cells = re.split(r"\s{2,}", line.strip())
        if found and line.startswith(" " * 7):
            found[-1] = (found[-1][0], f"{found[-1][1]} {line.strip()}")
        elif len(cells) % 2 == 0 and all(cell.startswith("-") for cell in cells[::2]):
            found += zip(cells[::2], cells[1::2])
        else:
            found.append((cells[0], " ".join(cells[1:])))
    return found


def parse(text: str) -> Dict[str, str]:
    usage, *paragraphs = text.strip().split("\n\n")
    usages = re.split(r"\n\s*or:", usage.partition(":")[2])
    sections = {"Synopsis": "\n\n".join(map(syntax, usages)), "Description": ""}
    heading = "Description"
    for paragraph in paragraphs:
        lines = paragraph.splitlines()
        if lines[0] == "Examples:":
            sections["Examples"] = "\n".join(["```", *(line[2:] for line in lines[1:]), "```\n\n"])
            heading = "Description"
            continue
        words = [line for line in lines if not line.startswith(" ") and line != "options:"]
        table = rows([line for line in lines if line.startswith(" ")])
        if table:
            heading = "Options" if table[0][0].startswith("-") else "Commands"
        sections[heading] = sections.get(heading, "") + prose(" ".join(words)) + "\n\n" + "".join(
            f"{syntax(term)}\n: {prose(meaning)}\n\n" for term, meaning in table)
    return sections


def is_about(guide: Page, name: str) -> bool:
    """Whether a guide is named for a command, has a section on it, or keeps returning to it."""
    return guide.section == 7 and (guide.name == name.replace(" ", "-") or
                                   f"## {name}\n" in guide.body or guide.body.count(name) > 1)


def command(name: str, summary: str, text: str, guides: Dict[Path, Page]) -> Page:
    page = Page(name.replace(" ", "-"), 1, summary, join_sections(parse(text)), Path())
    if name != "papillon":
        page.related = [guide for guide in guides.values() if is_about(guide, name)]
    return page


def read_all(programs: Path, docs: Path, guides: Dict[Path, Page]) -> List[Page]:
    papillon = str(programs / "papillon")
    text = ask(papillon)
    main = command("papillon", "Count events in programs, and report on them", text, guides)
    pages = [main]
    for name, summary in rows(text.split("\n\n")[1].splitlines()):
        page = command(f"papillon {name}", summary, ask(papillon, name), guides)
        main.related.append(page)
        page.related.append(main)
        pages.append(page)
    for utility in sorted(programs.glob("papi_*")):
        text = ask(str(utility))
        first_sentence = re.split(r"\.\s", " ".join(text.split("\n\n")[1].split()) + " ")[0]
        pages.append(command(utility.name, first_sentence, text, guides))
        pages[-1].related.append(guides[docs / "reference/utilities.md"])
    return pages
