"""Simulate participants under rival cognitive theories, and fit them all to human data at once.

The public names are listed once, in ``__init__.pyi``, and each is imported when first used.
"""

import lazy_loader

from chrest_sim.core.display import Displayable

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def _as_html(shown: object) -> str:
    # The views are slow to import, so they wait until a notebook asks.
    from chrest_sim.views.showing import as_html

    return as_html(shown)


Displayable._renderer = _as_html
