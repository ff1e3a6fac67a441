"""Tables: their cells, columns and levels, and splits of their rows."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["datasets"])
