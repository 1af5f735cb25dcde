"""The instrument: benches, patterns, acquisition, recordings and processors.

The names are listed in __init__.pyi. Each is imported at its first use, so that a command loads only what it needs.
"""

import lazy_loader

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
