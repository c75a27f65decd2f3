"""Makes a search for a term lead first to the section that explains it.

That is the section in which the term stands in bold, as a link to the glossary.
"""

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

GLOSSARY = "book/reference/glossary"


def index_terms(app: Sphinx, doctree: nodes.document) -> None:
    for link in list(doctree.findall(addnodes.pending_xref)):
        if link.get("reftarget") == GLOSSARY and isinstance(link.parent, nodes.strong):
            section: nodes.Element = link.parent
            while not isinstance(section, nodes.section):
                section = section.parent
            # Sphinx looks for the query within an entry, so that a plural finds more.
            hyphenated = link["reftargetid"].lower()
            plural = hyphenated.replace("-", " ") + "s"
            forms = dict.fromkeys([plural, hyphenated, link.astext().lower()])
            entries = [("single", form, section["ids"][0], "main", None) for form in forms]
            section += addnodes.index(entries=entries)
