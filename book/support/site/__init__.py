"""The Sphinx extension that makes a site of the chapters."""

import os
from typing import Any

from sphinx.application import Sphinx

from .. import running
from ..widgets import FOR_THE_SITE
from .download import add_buttons, write_archive
from .links import LinksToLabels
from .pages import translate
from .source import link_to, source_pages


def setup(app: Sphinx) -> dict[str, Any]:
    # The kernels inherit this, however the build is started.
    os.environ.update(running.unattended() | {FOR_THE_SITE: "1"})

    app.setup_extension("sphinx.ext.linkcode")
    app.config.linkcode_resolve = link_to
    app.connect("html-collect-pages", source_pages)
    app.connect("source-read", translate)
    app.add_post_transform(LinksToLabels)
    app.connect("html-page-context", add_buttons, priority=900)  # after the theme's own
    app.connect("build-finished", write_archive)
    return {"parallel_read_safe": True}
