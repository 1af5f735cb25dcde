"""The instrument: benches, patterns, acquisition, recordings and processors."""

import lazy_loader

__version__ = "0.2.0"
# Each name in __init__.pyi is imported at its first use, so that a command loads only what it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
