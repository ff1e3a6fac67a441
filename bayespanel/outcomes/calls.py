"""The calls that a test can make besides a label."""

INDETERMINATE, NO_RESULT = "indeterminate", "no result"
