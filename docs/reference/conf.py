"""Builds the API reference from the docstrings: sphinx-build -W docs/reference site"""

from sphinx.util import logging

from muxcam.instrument import __version__

project, release = "muxcam", __version__
extensions = ["sphinx.ext.autodoc"]
default_role = "code"
autodoc_default_options = {"members": True, "undoc-members": True, "exclude-members": "model_config"}
autodoc_member_order = "bysource"
autodoc_typehints = "none"  # The docstrings give the shapes, which the types do not.
autodoc_preserve_defaults = True
python_use_unqualified_type_names = True
python_maximum_signature_line_length = 100
html_theme_options = {"page_width": "1100px"}


def require_docstring(app, what, name, member, options, lines):
    """A field may instead be explained by its class."""
    if "".join(lines).startswith("Alias for field"):
        lines.clear()
    is_automatic = what == "class" and "".join(lines).startswith(f"{member.__name__}(")
    if what != "attribute" and (is_automatic or not "".join(lines).strip()):
        logging.getLogger(__name__).warning("%s has no docstring", name)


def setup(app):
    app.connect("autodoc-process-docstring", require_docstring)
