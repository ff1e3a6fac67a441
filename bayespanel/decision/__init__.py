"""Cut-offs with a guaranteed error rate, and comparisons under that guarantee."""
