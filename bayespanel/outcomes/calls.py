"""The calls that a test can make besides a label, and why some tests give no risk."""

INDETERMINATE, NO_RESULT = "indeterminate", "no result"
NO_RISK = (
    "Matched sets tell who is likelier to be the case, and give no absolute risk. Use the score, "
    "or set a cut-off on it."
)
