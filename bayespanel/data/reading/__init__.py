"""From files as labs send them to one frame with a row for each sample."""
