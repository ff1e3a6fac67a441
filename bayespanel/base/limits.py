"""The largest tables and settings that are accepted."""

MAX_SUBJECTS = 2_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 500_000_000
MAX_FILE_ROWS = 20_000_000  # a long table has a row for each value
MAX_FILE_BYTES = 8 * 2**30  # after decompression
LARGEST_VALUE = 1e100  # on the model's scale, where sums of squares must not overflow
MAX_SPLITS = 10_000
MAX_CHAINS = 1_000


def require_within_limits(subjects: int, columns: int, most_rows: int = MAX_SUBJECTS) -> None:
    sizes = ("rows", subjects, most_rows), ("columns", columns, MAX_COLUMNS)
    for what, size, limit in *sizes, ("cells", subjects * columns, MAX_CELLS):
        if size > limit:
            raise ValueError(
                f"The table has {size:,} {what}; the limit is {limit:,}. Use part of it."
            )
