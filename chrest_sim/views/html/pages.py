"""Fills the HTML templates, which escape all that they are given."""

from base64 import b64encode

import jinja2

from chrest_sim.views.documents.blocks import visible

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("chrest_sim.views.html"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters["visible"] = visible


def render(template: str, **values: object) -> str:
    return _templates.get_template(template).render(values)


def data_address(media_type: str, content: bytes) -> str:
    """Return a file as an address, so that a page needs nothing beside it."""
    return f"data:{media_type};base64,{b64encode(content).decode()}"
