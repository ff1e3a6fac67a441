"""Where and when the fits run. Nothing here changes a result."""
