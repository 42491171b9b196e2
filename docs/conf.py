"""Configures Sphinx. From the top of the repository, run `sphinx-build -W -c docs . build/manual`.

The source folder is the whole repository, so that the pages' relative links work both on the site
and where the Markdown files are read directly.
"""

from ipython_pygments_lexers import IPython3Lexer

from jupyter_dsh_market import __version__

project = "jupyter-dsh-market"
release = __version__
root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs/*"]
exclude_patterns = [".*", "build", "**/node_modules"]  # Sphinx would search them for pages.

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinxcontrib.mermaid"]
myst_heading_anchors = 3
myst_fence_as_directive = ["mermaid"]
highlight_language = "text"

default_role = "code"  # Docstrings put code between single backticks.
autodoc_member_order = "bysource"
add_module_names = False
napoleon_use_ivar = True  # A record's attributes are then one list.
toc_object_entries_show_parents = "hide"
python_use_unqualified_type_names = True

html_theme = "furo"
html_title = project
html_show_copyright = False


def setup(app):
    app.add_lexer("python", IPython3Lexer)  # The examples have magics.
