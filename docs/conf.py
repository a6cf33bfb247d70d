"""Sphinx configuration: `sphinx-build -W docs build/manual`."""

from importlib.metadata import version as get_version

project = "hexq-graph"
release = get_version(project)
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx.ext.viewcode"]
html_theme = "furo"
html_show_copyright = False
default_role = "code"
myst_enable_extensions = ["html_image"]
myst_heading_anchors = 3
autodoc_member_order = "bysource"


def skip_tuple_field(app, what, name, member, skip, options):
    """Skip the generated description of a named tuple's field, which the class docstring already documents."""
    return skip or (member.__doc__ or "").startswith("Alias for field number")


def setup(app):
    app.connect("autodoc-skip-member", skip_tuple_field)
