"""Turns a page into roff. lowdown converts; this adapts links and tables to a terminal."""

import re
import subprocess
from pathlib import Path
from typing import Dict, List, Match

from page import FENCED, Page, escape

LINK = re.compile(r"(!?)\[([^\]\[]*)\]\(([^)#\s]*)(#[^)]*)?\)")
TABLE = re.compile(r"(?:^\|.*\n)+", re.M)
WIDEST_GRID = 72
# A paragraph needs no such word to be understood.
IDLE_HEADINGS = {"", "Arguments", "Case", "Cause", "Content", "Effect", "Meaning", "Note",
                 "Notes", "Page", "Result", "Topic", "What it does"}

# In the order that they apply.
REPAIRS = [
    # A terminal has no typewriter font to set code apart, and newer groffs warn of it.
    (r"\\f(C|\(C[RB]|\[C[RB]\])", r"\\fB"),
    (r"\\f(\(CI|\[CI\])", r"\\fI"),
    # lowdown closes up lists by moving back a line, which not every formatter can.
    (r'^\.[LP]P\n(.*)\n\.if n \\\n.*\n\.if t \\\n.*\n\.IP "" \d+n\n', r".TP 4\n\1\n"),
    (r"^\.if n \\\n\.sp -.*\n\.if t \\\n\.sp -.*\n", ""),
    (r"^\.(S[HS])\n(.*)\n(\.[LP]P\n)?", r".\1 \2\n"),
    (r"^\.LP$", ".PP"),
    # Else an option that is copied from the page may have a hyphen in place of its minus.
    (r"(?<!\\)-", r"\\-"),
    (r"[ \t]+$", ""),
]


def label(heading: str, cell: str) -> str:
    return cell if heading in IDLE_HEADINGS else f"*{escape(heading.replace('`', ''))}:* {cell}"


def lay_out_table(table: Match[str]) -> str:
    """Aligned columns if they fit a terminal, or else a paragraph for each row."""
    heads, _, *rows = [[cell.strip().replace("\\|", "|")
                        for cell in re.split(r"(?<!\\)\|", line.strip())[1:-1]]
                       for line in table[0].splitlines()]
    plain = [[re.sub(r"`|\*\*|\\(?=_)", "", cell) for cell in row] for row in [heads, *rows]]
    widths = [max(map(len, column)) for column in zip(*plain)]
    if len(heads) > 2 and sum(widths) + 2 * len(widths) <= WIDEST_GRID:
        plain.insert(1, ["-" * width for width in widths])
        lines = ["  ".join(map(str.ljust, row, widths)) for row in plain]
        return "\n".join(["```", *lines, "```\n"])
    text, term = "", ""
    for first, *cells in rows:
        if first:
            term = first if first.startswith("`") else label(heads[0], first)
        cells = [label(head, cell) for head, cell in zip(heads[1:], cells) if cell]
        text += f"{term}\n: " + "\\\n".join(cells) + "\n\n"
    return text


def adapt(page: Page, by_source: Dict[Path, Page]) -> str:
    """Markdown whose links name pages, the first time and under SEE ALSO."""
    linked: List[Page] = []

    def name_page(link: Match[str]) -> str:
        target = by_source.get((page.folder / link[3]).resolve())
        if not target or target is page or any(target is seen for seen in linked):
            return "" if link[1] else link[2]
        linked.append(target)
        return f"{link[2]} ({target.reference})"

    parts = FENCED.split(page.body)
    parts[::2] = [TABLE.sub(lay_out_table, LINK.sub(name_page, part)) for part in parts[::2]]
    text = "".join(parts)
    others = sorted({(other.section, other.reference) for other in linked + page.related})
    text += "## See also\n\n" + ", ".join(reference for _, reference in others) + "\n"
    parts = FENCED.split(text)
    parts[::2] = [re.sub(r"^#(#+ .*)", raise_heading, part, flags=re.M) for part in parts[::2]]
    return "".join(parts)


def raise_heading(heading: Match[str]) -> str:
    if heading[1].startswith("##"):
        return heading[1].replace("`", "").replace("_", "\\_")
    return re.sub(r"\w+", lambda word: word[0].replace("_", "\\_") if "_" in word[0]
                  else word[0].upper(), heading[1].replace("`", ""))


def typeset(page: Page, by_source: Dict[Path, Page], lowdown: str, footer: str) -> str:
    """`footer` is the date and the source, as .TH takes them."""
    body = subprocess.run(
        [lowdown, "-Tman", "--out-no-smarty", "--parse-no-super", "--parse-no-metadata",
         "--parse-no-autolink"],
        input=adapt(page, by_source), stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout
    for pattern, replacement in REPAIRS:
        body = re.sub(pattern, replacement, body, flags=re.M)
    names = ", ".join([page.name, *(name for name, _ in page.aliases)])
    # Names and options must not be hyphenated, and lines full of them stretch badly.
    text = (f'.TH {page.name.upper()} {page.section} {footer} "Papillon Manual"\n'
            f".nr HY 0\n.nh\n.ds AD l\n.ad l\n.SH NAME\n{names} \\- {page.summary}\n{body}")
    return re.sub(r"[^\0-\x7f]", lambda letter: f"\\[u{ord(letter[0]):04X}]", text)
