"""Compares the docs with the code that they describe. Prints each fault, and fails if any."""

import re
import sys
from pathlib import Path
from typing import Dict, Iterator, List, Tuple

ROOT = Path(__file__).resolve().parents[3]
sys.path.insert(0, str(ROOT / "scripts/manual"))

from page import FENCED, Document, declarations  # noqa: E402

TOPICS = sorted(ROOT.glob("docs/reference/api/*.md"))


def read(*patterns: str) -> str:
    return "".join(path.read_text(encoding="utf-8")
                   for pattern in patterns for path in sorted(ROOT.glob(pattern)))


def fortran_calls() -> Dict[str, str]:
    """The lengths of texts are arguments that the compiler adds."""
    calls = {f"PAPIF_{name}": f"call PAPIF_{name}(time)"
             for name in re.findall(r"^CLOCK\((\w+)", read("src/api/fortran/*.c"), re.M)}
    for name, parameters in re.findall(r"^static void fortran_(\w+)\((.*?)\)\n\{",
                                       read("src/api/fortran/*.c"), re.M | re.S):
        names = [re.findall(r"\w+", parameter.replace("(void)", ""))[-1]
                 for parameter in parameters.split(",")
                 if parameter != "void" and "character_length_t" not in parameter]
        calls[f"PAPIF_{name}"] = f"call PAPIF_{name}({', '.join(names)})"
    return calls


def synopses() -> Iterator[str]:
    headers = read("include/*.h")
    actual = {**declarations(headers.replace("PAPILLON_API ", "")), **fortran_calls()}
    known = set(re.findall(r"\w+", headers + read("src/base/settings.c", "src/libsde/*.c")))
    for path in TOPICS:
        sections = Document.read(path).sections
        synopsis = sections.pop("Synopsis", "")
        sections.pop("Example", "")
        text = "".join(sections.values())
        for name, declaration in declarations(synopsis).items():
            if declaration != actual.pop(name, None):
                yield f"{path}: the code has no `{declaration}`, or another page has it too"
            if f"`{name}`" not in text and not name.startswith("PAPIF_"):
                yield f"{path} does not describe {name}"
        for name in re.findall(r"`((?:PAPI|PAPILLON|SDE|papi_sde|papillon)_\w*[^_\W])`", text):
            if name not in known:
                yield f"{path} mentions {name}, which does not exist"
    for name in actual:
        yield f"no synopsis in docs/reference/api/ has {name}"


def prose(path: Path) -> str:
    return FENCED.sub("", path.read_text(encoding="utf-8"))


def targets(path: Path) -> List[Tuple[Path, str]]:
    """The file and the anchor of each relative link or image."""
    found = re.findall(r"""(?:\]\(|<img src=")(?!\w+:)([^)#"]*)#?([^)"]*)""", prose(path))
    return [((path.parent / (file or path.name)).resolve(), anchor) for file, anchor in found]


def anchors(path: Path) -> List[str]:
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(path), re.M)]


def links() -> Iterator[str]:
    for path in [*ROOT.glob("*.md"), *ROOT.glob("examples/*.md"), *ROOT.glob("docs/**/*.md")]:
        for file, anchor in targets(path):
            if not file.exists():
                yield f"{path} links to {file}, which does not exist"
            elif anchor and anchor not in anchors(file):
                yield f"{path} links to #{anchor}, which is no heading of {file}"


def indexes() -> Iterator[str]:
    """Section 7 has a page for each file name, so two folders must not have the same one."""
    pages = sorted(ROOT.glob("docs/*/*.md"))
    for index, listed in (("docs/README.md", pages), ("docs/reference/api/README.md", TOPICS)):
        linked = {ROOT / index, *(file for file, _ in targets(ROOT / index))}
        yield from (f"{index} does not list {path}" for path in listed if path not in linked)
    names = [path.name for path in pages]
    yield from (f"{path} has another page's name" for path in pages if names.count(path.name) > 1)


if __name__ == "__main__":
    checks = {"synopses": synopses, "links": links, "indexes": indexes}
    sys.exit("\n".join(checks[sys.argv[1]]()) or None)
