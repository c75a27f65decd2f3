"""The Sphinx extension that makes a site of the chapters."""

from typing import Any

from sphinx.application import Sphinx

from .download import add_buttons, write_archive
from .links import LinksToLabels
from .marks import add_marks
from .pages import translate
from .search import index_terms
from .source import link_to, source_pages


def setup(app: Sphinx) -> dict[str, Any]:
    app.setup_extension("sphinx.ext.linkcode")
    app.config.linkcode_resolve = link_to
    app.connect("html-collect-pages", source_pages)
    app.connect("source-read", translate)
    app.connect("doctree-read", index_terms)
    app.connect("html-page-context", add_marks)
    app.add_post_transform(LinksToLabels)
    app.connect("html-page-context", add_buttons, priority=900)  # after the theme's own
    app.connect("build-finished", write_archive)
    return {"parallel_read_safe": True}
