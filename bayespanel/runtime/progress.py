"""Progress bars."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from tqdm import tqdm

_BAR = "{desc}{bar:30} {n_fmt}/{total_fmt} [{elapsed}<{remaining}]"
_show_progress = ContextVar("show_progress", default=False)


@contextmanager
def progress_bars(show: bool = True) -> Iterator[None]:
    """Show a bar on standard error for each stage that runs inside the block.

    Parameters
    ----------
    show : bool, default=True
        False hides them again.

    Yields
    ------
    None
        Nothing is bound.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> X = X[["worst radius", "worst texture", "worst concave points", "mean symmetry"]]
    >>> with bp.progress_bars():
    ...     evaluation = bp.cross_evaluate(LogisticRegression(), X, y)
    """
    token = _show_progress.set(show)
    try:
        yield
    finally:
        _show_progress.reset(token)


def with_bar(results: Iterable[Any], label: str, total: int, done: int) -> Iterable[Any]:
    if not (total and _show_progress.get()):
        return results
    return tqdm(results, label.ljust(22), total, initial=done, bar_format=_BAR)
