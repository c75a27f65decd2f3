"""Resolves links of the form `[words](page.ipynb#label)`.

JupyterLab can follow them to the page. On the site they lead to the very place, and a link to an
equation or a proposition gains its number, for readers on paper.
"""

import re
from typing import Any

from docutils import nodes
from sphinx.addnodes import pending_xref
from sphinx.transforms.post_transforms import SphinxPostTransform
from sphinx.util.nodes import make_refnode


def anchor(heading: str) -> str:
    """Name a section as JupyterLab does, so that one link finds it there and on the site."""
    return heading.replace(" ", "-")


class LinksToLabels(SphinxPostTransform):
    default_priority = 8  # before MyST, which warns of the links that are left

    def run(self, **kwargs: Any) -> None:
        for link in list(self.document.findall(pending_xref)):
            if link.get("reftargetid") and (resolved := self._resolved(link)):
                link.replace_self(resolved)

    def _resolved(self, link: pending_xref) -> list[nodes.Node]:
        page, label = link["reftarget"], link["reftargetid"]

        def words(anchor: str) -> nodes.Node:
            return make_refnode(self.app.builder, self.env.docname, page, anchor, link[0])

        def number(domain: str, role: str) -> nodes.Node:
            target = {"refdomain": domain, "reftype": role, "reftarget": label}
            return pending_xref("", nodes.inline("", label), refexplicit=False, **target)

        places = self.env.domaindata["std"]["anonlabels"]
        equations = self.env.domaindata["math"]["objects"]
        propositions = getattr(self.env, "proof_list", {})
        if label in places and places[label][0] == page:
            return [words(places[label][1])]
        if label in equations and equations[label][0] == page:
            return [words(f"equation-{label}"), nodes.Text("\N{NBSP}"), number("math", "eq")]
        if label in propositions and propositions[label]["docname"] == page:
            if re.fullmatch(r"Algorithm \d+", link.astext()):  # it has its number already
                return [words(label)]
            return [words(label), nodes.Text(" ("), number("prf", "ref"), nodes.Text(")")]
        return []
