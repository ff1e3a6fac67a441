"""Several predictors side by side, on the same subjects."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..base.messages import listed
from ..base.result import Estimate, Result
from .evaluation import Evaluation
from .judged import Judged
from .operating import Focus, read_curve
from .paired import reading_difference
from .training_noise import IMPROVING, stretched

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ON_THE_CURVE = ("sensitivity_at", "specificity_at", "partial_c")


def paired_difference(first: Evaluation, second: Evaluation, measure: str) -> Estimate:
    difference = first.data.measure(measure).minus(second.data.measure(measure))
    found = first.data.paired_sample(second.data).estimate(difference, first.confidence)
    # The better model is the one that more subjects would improve more.
    learning = measure in IMPROVING and first.data.probes is not None
    return stretched(found, found.value) if learning else found


def curve_difference(first: Evaluation, second: Evaluation, measure: str, focus: Focus) -> Estimate:
    sample = first.sided.paired_sample(second.sided)
    a, b = (
        read_curve(measure, sample, each.data.ranking, focus, first.confidence)
        for each in (first, second)
    )
    return reading_difference(sample, a, b)


def interval_columns(name: str, estimate: Estimate) -> dict[str, float]:
    return dict(zip((name, f"{name}_lower", f"{name}_upper"), estimate, strict=True))


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Result):
    """Predictors ranked by test log-likelihood, with paired differences from `reference`.

    Λ is never used to rank: overconfident predictions raise it while they lower the likelihood.

    Attributes
    ----------
    evaluations : mapping from name to Evaluation
        Those that are compared.
    reference : str
        The name from which differences are taken.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> both = {
    ...     name: bp.cross_evaluate(LogisticRegression(), X[[name]], y)
    ...     for name in ("mean texture", "mean radius")
    ... }
    >>> bp.compare(both).difference("mean radius", "c_statistic").lower > 0
    True
    """

    evaluations: Mapping[str, Evaluation]
    reference: str

    @property
    def ranking(self) -> list[str]:
        """The names, from the highest log-likelihood down."""
        return sorted(
            self.evaluations, key=lambda name: -self.evaluations[name].log_likelihood_bits
        )

    @property
    def best(self) -> str:
        """The name with the highest log-likelihood."""
        return self.ranking[0]

    def difference(
        self,
        name: str,
        measure: str = "log_likelihood_bits",
        reference: str | None = None,
        *,
        specificity: float | None = None,
        sensitivity: float | None = None,
    ) -> Estimate:
        """One predictor minus another, with a paired interval.

        Parameters
        ----------
        name : str
            The first of the two.
        measure : str, default="log_likelihood_bits"
            One of an evaluation's, or "sensitivity_at", "specificity_at" or "partial_c".
        reference : str, optional
            The second; by default the comparison's own.
        specificity : float, optional
            Where to read the curve, for those last three.
        sensitivity : float, optional
            The same, in its place.

        Returns
        -------
        Estimate
            Positive if the first is higher.
        """
        own = self.evaluations[name]
        other = self.evaluations[self.reference if reference is None else reference]
        if measure in _ON_THE_CURVE:
            return curve_difference(own, other, measure, Focus.of(specificity, sensitivity))
        if measure not in own.measures:
            choices = listed((*own.measures, *_ON_THE_CURVE), 20)
            raise ValueError(f"There is no measure {measure!r}. Choose from {choices}.")
        if specificity is not None or sensitivity is not None:
            raise ValueError(f"Only {listed(_ON_THE_CURVE)} take a specificity or sensitivity.")
        return paired_difference(own, other, measure)

    def to_frame(self) -> pd.DataFrame:
        """The measures and their differences from the reference.

        Returns
        -------
        DataFrame
            One row a predictor, with limits.
        """
        rows = {}
        for name in self.ranking:
            row: dict[str, object] = {"kind": self.evaluations[name].kind}
            paired = "log_likelihood_bits", *self.evaluations[name].headline
            for measure in (*paired, *self.evaluations[name].checks):
                row |= interval_columns(measure, self.evaluations[name].estimate(measure))
            for measure in paired:
                row |= interval_columns(f"delta_{measure}", self.difference(name, measure))
            rows[name] = row | {"converged": self.evaluations[name].converged}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")

    def _display(self) -> pd.DataFrame:
        rows = {
            name: {
                **{title: format(e.estimate(m), spec) for m, (title, spec) in e.titles.items()},
                "Δ log-likelihood (bits)": "0"
                if name == self.reference
                else f"{self.difference(name):.1f}",
            }
            for name, e in ((name, self.evaluations[name]) for name in self.ranking)
        }
        return pd.DataFrame.from_dict(rows, orient="index")

    def _heading(self) -> str:
        first = self.evaluations[self.reference]
        failed = [name for name, evaluation in self.evaluations.items() if not evaluation.converged]
        return (
            f"{first.kind.capitalize()} comparison, best first, with {first.confidence:.0%} "
            f"intervals. Differences are from {self.reference!r}.{first.uncounted_note}"
            + (f" Some fits of {listed(failed)} did not converge." if failed else "")
        )

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the differences in log-likelihood.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.
        """
        from ..plots.effects import intervals

        table = pd.DataFrame(map(self.difference, self.ranking), self.ranking)
        return intervals(
            table, f"Log-likelihood minus that of {self.reference} (bits)", ax, line_at=0
        )


def compare(evaluations: Mapping[str, Evaluation], reference: str | None = None) -> Comparison:
    """Compare evaluations of the same subjects.

    Rows that lack a covariate of any model are left out for all.

    Parameters
    ----------
    evaluations : mapping from name to Evaluation or RegressionEvaluation
        Made with the same rows, in the same order.
    reference : str, optional
        The name from which differences are taken: by default "baseline", or else the first.

    Returns
    -------
    Comparison
        It prints as a table, the best first.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> both = {
    ...     name: bp.cross_evaluate(LogisticRegression(), X[[name]], y)
    ...     for name in ("mean texture", "mean radius")
    ... }
    >>> bp.compare(both).best
    'mean radius'
    """
    if not evaluations or not all(isinstance(e, Judged) for e in evaluations.values()):
        raise ValueError(
            "compare takes a mapping from names to results of evaluate or cross_evaluate."
        )
    if reference is None:
        reference = "baseline" if "baseline" in evaluations else next(iter(evaluations))
    if reference not in evaluations:
        raise ValueError(f"There is no {reference!r} among {listed(evaluations)}.")
    first = evaluations[reference]
    for name, other in evaluations.items():
        pair = f"{name!r} and {reference!r}"
        a, b = first.data, other.data
        named = not (isinstance(a.index, pd.RangeIndex) or isinstance(b.index, pd.RangeIndex))
        if not np.array_equal(a.outcome.labels, b.outcome.labels) or (
            named and not a.index.equals(b.index)
        ):
            raise ValueError(f"{pair} were not evaluated on the same subjects in the same order.")
        if not np.array_equal(a.outcome.subject, b.outcome.subject):  # type: ignore[arg-type]
            raise ValueError(f"{pair} were not given the same groups.")
        if not np.array_equal(a.outcome.sampling_weight, b.outcome.sampling_weight):  # type: ignore[arg-type]
            raise ValueError(f"{pair} were not given the same sampling weights.")
        if (first.kind == "apparent") != (other.kind == "apparent"):
            raise ValueError(f"Of {pair}, only one was tested on its own training subjects.")
    masks = [e.data.outcome.counted for e in evaluations.values()]
    if shared := [mask for mask in masks if mask is not None]:
        evaluations = {name: e.among(np.all(shared, axis=0)) for name, e in evaluations.items()}
    return Comparison(dict(evaluations), reference)
