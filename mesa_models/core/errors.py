"""Errors that any layer may raise."""


class RuleError(ValueError):
    """A user's rule cannot be used, gave a result that the model cannot use, or is not the one that was run."""
