"""From a table of biomarkers to a small diagnostic panel with a guaranteed error rate.

Names are imported on first use, so that scoring with a locked test loads no sampler.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
