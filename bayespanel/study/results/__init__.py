"""What a study or a validation found, as plain data."""
