"""Simulate participants under rival cognitive theories, and fit them all to human data at once.

The public names are listed once, in ``__init__.pyi``, and each is imported when first used.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
