"""The site that `make site` builds with Sphinx."""

import ast
from pathlib import Path

import policysearch

project, release = "policysearch", policysearch.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme, html_title, html_show_copyright = "furo", project, False
default_role = "literal"
myst_heading_anchors = 3
autodoc_default_options = {"members": True, "undoc-members": True, "show-inheritance": True}
autodoc_typehints = "none"
maximum_signature_line_length = 100

# The algorithms' classes are made at import, so only their stubs name their keywords.
_STUB = ast.parse(Path(policysearch.__file__).with_name("_algorithms.pyi").read_text())
_CONSTRUCTORS = {node.name: node.body[-1] for node in _STUB.body if isinstance(node, ast.ClassDef)}


def _signature_from_stub(app, what, name, *rest):
    if constructor := _CONSTRUCTORS.get(name.removeprefix("policysearch.")):
        return f"({ast.unparse(constructor.args).removeprefix('self, ')})", None


def _summary_alone(app, what, name, thing, options, lines):
    if name.removeprefix("policysearch.") in _CONSTRUCTORS:
        lines[1:] = ["", "See :doc:`options` for their meanings.", ""]


def setup(app):
    app.connect("autodoc-process-signature", _signature_from_stub)
    app.connect("autodoc-process-docstring", _summary_alone, priority=100)
