"""Tables, outcome labels, preprocessing and splits."""
