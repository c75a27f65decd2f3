"""The site's one download, with which the chapters run away from the repository."""

from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from sphinx.application import Sphinx

NAME = "gmlvq-book"
HOW_TO_RUN = "book/00_running"
#: What is packed beside the pages. It is spelled out, so that a reader's own data never are.
PATTERNS = [
    "LICENSE",
    "pyproject.toml",
    "start.py",
    "gmlvq/**/*.py",
    "gmlvq/**/*.j2",
    "gmlvq/py.typed",
    "book/requirements.txt",
    "book/scratch.py",
    "book/support/**/*.py",
    "book/experiments/*.py",
    "book/experiments/results/*",
]


def write_archive(app: Sphinx, error: Exception | None) -> None:
    if error:
        return
    root = Path(app.srcdir)
    pages = [Path(app.env.doc2path(page)) for page in app.env.found_docs]
    others = [path for pattern in PATTERNS for path in root.glob(pattern)]
    target = Path(app.outdir, f"{NAME}.zip")
    with ZipFile(target, "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.write(Path(__file__).with_name("archive_readme.md"), f"{NAME}/README.md")
        for path in sorted([*pages, *others]):
            archive.write(path, NAME / path.relative_to(root))


def add_buttons(
    app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any
) -> None:
    """Stand in for the theme's download button, whose lone notebook could not run."""
    run = {
        "type": "link",
        "url": context["pathto"](HOW_TO_RUN),
        "tooltip": "Download and run the book",
        "icon": "fas fa-download",
        "label": "run-button",
    }
    on_paper = {
        "type": "javascript",
        "javascript": "window.print()",
        "tooltip": "Print this page",
        "icon": "fas fa-print",
        "label": "print-button",
    }
    context["header_buttons"][:0] = [run, on_paper]
