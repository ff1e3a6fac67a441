"""Small panels, found by projecting the full posterior."""
