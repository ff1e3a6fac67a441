"""Failures that are not the input's fault, but that a user can act on."""


class SamplerError(RuntimeError):
    """Stan stopped, and said why."""
