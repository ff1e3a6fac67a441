"""The steps of a study and of a validation: one function each, with a typed result."""
