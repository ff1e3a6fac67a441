"""Two samplers of one posterior: the embedded engine and Stan."""
