"""Pages from the docs: section 3 from docs/reference/api/, and section 7 from the rest."""

from pathlib import Path
from typing import Dict, List

from page import Document, Page, declarations, join_sections

# Topics of section 3 that can also be opened as papillon-TOPIC(7).
ALSO_IN_SECTION_7 = ("machine", "options", "sampling")


def guide(path: Path) -> Page:
    document = Document.read(path)
    body = join_sections({"Description": document.opening, **document.sections})
    return Page(f"papillon-{path.stem}", 7, document.title, body, path.parent)


def topic(path: Path) -> Page:
    """In a manual the synopsis comes first; in the repository, the opening words do."""
    document = Document.read(path)
    synopsis = document.sections.pop("Synopsis", "")
    body = join_sections({"Synopsis": synopsis, "Description": document.opening,
                          **document.sections})
    name = "libpapi" if path.stem == "README" else f"papi-{path.stem}"
    aliases = [(function, 3) for function in declarations(synopsis)]
    if path.stem in ALSO_IN_SECTION_7:
        aliases.append((f"papillon-{path.stem}", 7))
    return Page(name, 3, document.title, body, path.parent, aliases)


def read_all(docs: Path) -> Dict[Path, Page]:
    return {**{path: guide(path) for path in sorted(docs.glob("*/*.md"))},
            **{path: topic(path) for path in sorted(docs.glob("reference/api/*.md"))}}


def index(pages: List[Page]) -> str:
    return "".join(f"{page.reference}\n: {page.summary}\n\n" for page in pages)


def overview(root: Path, pages: List[Page]) -> Page:
    """The README's first paragraph, the page of settings, and an index."""
    settings = Document.read(root / "docs/reference/settings.md")
    environment = settings.opening + "".join(f"\n\n### {heading}\n{text}"
                                             for heading, text in settings.sections.items())
    body = join_sections({
        "Description": Document.read(root / "README.md").opening.split("\n\n")[0],
        "Environment": environment,
        **{heading: index([page for page in pages if page.section == section])
           for section, heading in ((1, "Commands"), (3, "Functions"), (7, "Topics"))}})
    return Page("papillon", 7, "PAPI's interface, with or without hardware counters", body,
                root / "docs/reference")
