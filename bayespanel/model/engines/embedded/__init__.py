"""The numba sampler. Its four moves are described in docs/sampler.md."""
