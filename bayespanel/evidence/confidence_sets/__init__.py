"""Confidence sets for the risk function that are exact at any sample size (Csáji and Tamás)."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["families"])
