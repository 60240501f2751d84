"""Compares the docs with the code that they describe. Prints each fault, and fails if any."""

import re
import sys
from pathlib import Path
from typing import Dict, Iterator

ROOT = Path(__file__).resolve().parents[3]
sys.path.insert(0, str(ROOT / "scripts/manual"))

from page import Document, declarations  # noqa: E402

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


def links() -> Iterator[str]:
    index = read("docs/reference/api/README.md")
    for path in TOPICS:
        if path.name != "README.md" and f"({path.name})" not in index:
            yield f"docs/reference/api/README.md does not list {path.name}"
        for file, anchor in re.findall(r"\]\(([^)#]+)#?([^)]*)\)", path.read_text("utf-8")):
            target = path.parent / file
            if not target.exists() or anchor and anchor not in (
                    re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
                    for heading in re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)):
                yield f"{path} links to {file}#{anchor}, which does not exist"


if __name__ == "__main__":
    sys.exit("\n".join({"synopses": synopses, "links": links}[sys.argv[1]]()) or None)
