"""A manual page before it is typeset, and the Markdown files that pages are made from."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Dict, List, Tuple

FENCED = re.compile(r"(^ *```.*?^ *```$)", re.M | re.S)


@dataclass
class Page:
    name: str
    section: int
    summary: str
    body: str  # Markdown, whose sections are at level 2
    folder: Path  # where the body's links start from
    aliases: List[Tuple[str, int]] = field(default_factory=list)  # each a name and a section
    related: List["Page"] = field(default_factory=list)

    @property
    def reference(self) -> str:
        return f"**{escape(self.name)}**({self.section})"


def escape(text: str) -> str:
    """Plain text as Markdown."""
    return re.sub(r"([\\`*_\[\]<>|&#])", r"\\\1", text)


@dataclass
class Document:
    title: str
    opening: str
    sections: Dict[str, str]

    @staticmethod
    def read(path: Path) -> "Document":
        title, _, rest = path.read_text(encoding="utf-8").partition("\n")
        sections = {"": ""}
        heading, is_code = "", False
        for line in rest.splitlines():
            is_code ^= line.lstrip().startswith("```")
            if line.startswith("## ") and not is_code:
                heading = line[3:]
                sections.setdefault(heading, "")
            else:
                sections[heading] += line + "\n"
        return Document(title.lstrip("# ").replace("`", ""), sections.pop("").strip(), sections)


def join_sections(sections: Dict[str, str]) -> str:
    return "".join(f"## {heading}\n\n{text}\n\n" for heading, text in sections.items() if text)


def declarations(synopsis: str) -> Dict[str, str]:
    """Each function of a synopsis or a header, with its declaration on one line."""
    code = re.sub(r"/\*.*?\*/|^#(.*?[^\\])?$|^```\w*", "", synopsis, flags=re.M | re.S)
    in_c = re.findall(r"^(\w[\w *]*?\b(\w+)\([^;{}]*\));", code, re.M)
    in_fortran = re.findall(r"^(call (\w+)\([^)]*\))", code, re.M)
    return {name: " ".join(text.replace("&", "").split())
            for text, name in in_fortran or in_c if not text.startswith("typedef")}
