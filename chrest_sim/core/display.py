"""The hook by which objects show themselves in a notebook."""

from collections.abc import Callable
from typing import ClassVar


class Displayable:
    """The package supplies the renderer, so that ``core`` need know nothing of the views."""

    _renderer: ClassVar[Callable[..., str]]

    def _repr_html_(self) -> str:
        return Displayable._renderer(self)
