"""Builds the manual as a searchable site: sphinx-build docs build/manual"""

import re
import sys
from importlib import metadata
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))

import generated_pages

project = "chrest-sim"
release = metadata.version(project)
copyright = "The chrest-sim contributors"

extensions = ["myst_parser", "sphinx.ext.autodoc"]
myst_heading_anchors = 3
smartquotes = False  # They would turn the -- of an option into a dash.
autodoc_member_order = "bysource"
autodoc_inherit_docstrings = False
python_use_unqualified_type_names = True
python_maximum_signature_line_length = 100
add_module_names = False

html_title = f"{project} {release}"
html_theme = "furo"
html_show_sourcelink = False


def contents(index):
    """Return the site's menu, from the index's own lists of links."""
    menus = []
    for section in index.split("\n## ")[1:]:
        caption = section.partition("\n")[0]
        pages = "\n".join(re.findall(r"\]\((.*?)\.md\)", section))
        menus.append(f"```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{pages}\n```")
    return "\n\n".join(menus)


def complete(app, name, source):
    """Add the menu to the index, and fill each generated page under its title."""
    if name == "index":
        source[0] += "\n" + contents(source[0])
    elif name in generated_pages.PAGES:
        title = source[0].partition("\n")[0]
        source[0] = "\n\n".join([title, *generated_pages.PAGES[name]()])


def readable_signature(app, kind, name, member, options, signature, returned):
    """Show as ... the defaults that are not Python, such as a function or an attrs factory."""
    return signature and re.sub(r"<.*?>+|NOTHING", "...", signature), returned


def setup(app):
    app.connect("autodoc-process-signature", readable_signature)
    app.connect("source-read", complete)
