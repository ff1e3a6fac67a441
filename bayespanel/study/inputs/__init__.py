"""A study's settings and table, and all that is decided about them before any sampling."""
