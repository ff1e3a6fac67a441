"""Priors on the markers' coefficients, which are log odds ratios per standard deviation."""

import math
from abc import ABC, abstractmethod

from sklearn.base import BaseEstimator

from ..base.checks import require_positive
from .engines.problem import Shrinkage


class Prior(BaseEstimator, ABC):
    def resolve(self, n_markers: int, information: float) -> Shrinkage:
        """The prior for this many markers and an outcome's `information`, defaults filled in."""
        optional = {"expected_nonzero", "global_scale"}
        stated = self.get_params()
        require_positive(self, *(n for n in stated if n not in optional or stated[n] is not None))
        shrinkage = self._shrinkage(n_markers, information)
        # The kernels are compiled for floats.
        numbers = {n: float(v) for n, v in shrinkage._asdict().items() if not isinstance(v, bool)}
        return shrinkage._replace(**numbers)  # type: ignore[arg-type]

    @abstractmethod
    def _shrinkage(self, n_markers: int, information: float) -> Shrinkage: ...


class Horseshoe(Prior):
    """The horseshoe: most markers are shrunk to nothing, and large effects not at all.

    Where markers separate the classes, nothing bounds their effects. `RegularizedHorseshoe` does.

    Parameters
    ----------
    expected_nonzero : float, optional
        A guess at how many markers matter, below their number. By default 5, or half of the markers
        if that is fewer.
    global_scale : float, optional
        The scale of tau's prior, given directly instead of `expected_nonzero`.
    local_df : float, default=1.0
        Degrees of freedom of the half-t prior on each lambda.
    global_df : float, default=1.0
        Degrees of freedom of the half-t prior on tau.

    Examples
    --------
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> X = X[["worst radius", "worst texture", "worst concave points", "mean symmetry"]]
    >>> model = bp.PanelClassifier(prior=bp.Horseshoe(2)).fit(X, y == "malignant")
    >>> bool(model.summary().effects.loc["worst radius", "lower"] > 1)
    True
    """

    def __init__(
        self,
        expected_nonzero: float | None = None,
        *,
        global_scale: float | None = None,
        local_df: float = 1.0,
        global_df: float = 1.0,
    ) -> None:
        self.expected_nonzero = expected_nonzero
        self.global_scale = global_scale
        self.local_df = local_df
        self.global_df = global_df

    def _global_scale(self, n_markers: int, information: float) -> float:
        """Piironen and Vehtari's (2017) scale for a guess at the number of effects."""
        if self.global_scale is not None and self.expected_nonzero is not None:
            raise ValueError("Give expected_nonzero or global_scale, not both.")
        if self.global_scale is not None or n_markers == 0:
            return self.global_scale or 1.0
        nonzero = self.expected_nonzero or min(5, n_markers / 2)
        if nonzero >= n_markers:
            raise ValueError(f"expected_nonzero must be below the number of markers, {n_markers}.")
        return nonzero / (n_markers - nonzero) / math.sqrt(information)

    def _shrinkage(self, n_markers: int, information: float) -> Shrinkage:
        scale = self._global_scale(n_markers, information)
        return Shrinkage(scale, self.global_df, has_local=True, local_df=self.local_df)


class RegularizedHorseshoe(Horseshoe):
    """The horseshoe, with large effects held in by a Student-t slab (Piironen and Vehtari 2017).

    Parameters
    ----------
    expected_nonzero : float, optional
        A guess at how many markers matter. By default 5, or half of them if that is fewer.
    global_scale : float, optional
        The scale of tau's prior, given directly instead of `expected_nonzero`.
    slab_scale : float, default=2.0
        The typical size of an effect that escapes shrinkage.
    slab_df : float, default=4.0
        The slab's degrees of freedom.
    local_df : float, default=1.0
        Degrees of freedom of the half-t prior on each lambda.
    global_df : float, default=1.0
        Degrees of freedom of the half-t prior on tau.

    Examples
    --------
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> X = X[["worst radius", "worst texture", "worst concave points", "mean symmetry"]]
    >>> model = bp.PanelClassifier(prior=bp.RegularizedHorseshoe(2)).fit(X, y == "malignant")
    >>> bool(model.summary().effects.loc["worst radius", "lower"] > 1)
    True
    """

    def __init__(
        self,
        expected_nonzero: float | None = None,
        *,
        global_scale: float | None = None,
        slab_scale: float = 2.0,
        slab_df: float = 4.0,
        local_df: float = 1.0,
        global_df: float = 1.0,
    ) -> None:
        super().__init__(
            expected_nonzero, global_scale=global_scale, local_df=local_df, global_df=global_df
        )
        self.slab_scale = slab_scale
        self.slab_df = slab_df

    def _shrinkage(self, n_markers: int, information: float) -> Shrinkage:
        plain = super()._shrinkage(n_markers, information)
        return plain._replace(has_slab=True, slab_scale=self.slab_scale, slab_df=self.slab_df)


class HierarchicalNormal(Prior):
    """Bayesian ridge regression: every effect is normal, with one spread tau learnt from the data.

    Parameters
    ----------
    global_scale : float, optional
        The scale of tau's half-t prior. By default 1 / sqrt(markers), at which independent markers
        together give the log odds a standard deviation of 1.
    global_df : float, default=3.0
        Its degrees of freedom. With no slab, this tail is all that bounds the effects when markers
        separate the classes.

    Examples
    --------
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> X = X[["worst radius", "worst texture", "worst concave points", "mean symmetry"]]
    >>> model = bp.PanelClassifier(prior=bp.HierarchicalNormal()).fit(X, y == "malignant")
    >>> bool(model.summary().effects.loc["worst radius", "lower"] > 1)
    True
    """

    def __init__(self, *, global_scale: float | None = None, global_df: float = 3.0) -> None:
        self.global_scale = global_scale
        self.global_df = global_df

    def _shrinkage(self, n_markers: int, information: float) -> Shrinkage:
        return Shrinkage(self.global_scale or max(n_markers, 1) ** -0.5, self.global_df)


PRIORS = {kind.__name__: kind for kind in (RegularizedHorseshoe, Horseshoe, HierarchicalNormal)}
