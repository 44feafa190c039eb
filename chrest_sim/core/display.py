"""The hook by which objects show themselves in a notebook: the one exception to the layers."""

from importlib import import_module


class Displayable:
    """Leaves its appearance to the views, which are imported only when a notebook asks."""

    def _repr_html_(self) -> str:
        return str(import_module("chrest_sim.views.html.notebook").as_html(self))
