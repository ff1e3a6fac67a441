"""The Neyman-Pearson criterion of Chen, Li and Tong: the other class's error, the promise kept."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.base import clone

from ..base.messages import listed
from ..base.result import Result
from ..data.frames import take_rows
from ..data.splits import ThreeWaySplit, count_subjects
from ..evidence.intervals import exact_proportion
from ..fitting.cohort import Cohort
from ..fitting.covariates import training_outcome
from ..fitting.design import at_no_site
from ..fitting.estimators import case_scores, diagnostics_of, stated_case
from ..runtime.runner import Batch
from ..runtime.seeds import Seed, spawn_seeds
from .cutoff import np_cutoff
from .held_out import number_to_hold_out, split_three_ways
from .targets import Target, require_target

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class NPCResult(Result):
    """Each candidate's error in the unprotected class, averaged over shared splits.

    `lower` and `upper` are approximate 95% limits that allow for the splits' overlap (Nadeau and
    Bengio 2003), and are no narrower than a binomial interval on the `other_subjects` in that
    class. `split_se` is only the noise of splitting. The winner's NPC is optimistic.

    Attributes
    ----------
    errors : array of shape (targets, candidates, splits)
        In the unprotected class.
    classical : array of shape (candidates, splits)
        The overall error of calling whichever class is likelier.
    candidates : tuple
        Their names.

    Examples
    --------
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> X = X[["worst radius", "worst texture", "worst concave points", "mean symmetry"]]
    >>> models = {name: bp.PenalizedClassifier(markers=[name]) for name in X.columns[:2]}
    >>> found = bp.npc(models, X, y, target=bp.Sensitivity(0.9), case="malignant", n_splits=3)
    >>> found.errors.shape
    (1, 2, 3)
    """

    targets: tuple[Target, ...]
    candidates: tuple[Hashable, ...]
    errors: np.ndarray
    classical: np.ndarray
    other_subjects: int
    diagnostics: tuple[Any, ...]

    @property
    def best(self) -> Hashable:
        """The candidate with the smallest NPC at the first target; the earliest, if tied."""
        return self.candidates[self.errors[0].mean(axis=1).argmin()]

    @property
    def converged(self) -> bool:
        """Whether every split's sampler converged."""
        return all(fit.converged for fit in self.diagnostics)

    def _table(self, errors: np.ndarray) -> pd.DataFrame:
        n_splits, mean = errors.shape[1], errors.mean(axis=1)
        # Half of the class is tested in each split, which adds 1 to the usual 1 / splits.
        reach = stats.t.ppf(0.975, n_splits - 1) * np.sqrt(1 / n_splits + 1)
        differences = errors - errors[mean.argmin()]
        spread, paired = errors.std(axis=1, ddof=1), differences.std(axis=1, ddof=1)
        # Splits that agree do not show that few subjects are enough.
        exact = np.array(
            [exact_proportion(m * self.other_subjects, self.other_subjects, 0.95) for m in mean]
        )
        columns = {
            "npc": mean,
            "lower": (mean - reach * spread).clip(0, exact[:, 1]),
            "upper": (mean + reach * spread).clip(exact[:, 2], 1),
            "split_se": spread / np.sqrt(n_splits),
            "delta_best": mean - mean.min(),
            "delta_best_lower": (mean - mean.min() - reach * paired).clip(-1, 1),
            "delta_best_upper": (mean - mean.min() + reach * paired).clip(-1, 1),
            "classical_error": self.classical.mean(axis=1),
        }
        return pd.DataFrame(
            columns, pd.Index(self.candidates, name="candidate", tupleize_cols=False)
        )

    def to_frame(self) -> pd.DataFrame:
        """The criterion, with its limits.

        Returns
        -------
        DataFrame
            One row a candidate; with several targets, one for each alpha and candidate.
        """
        tables = {
            t.alpha: self._table(errors)
            for t, errors in zip(self.targets, self.errors, strict=True)
        }
        return pd.concat(tables, names=["alpha"]) if len(tables) > 1 else tables.popitem()[1]

    def _heading(self) -> str:
        targets = "; ".join(map(str, self.targets))
        return (
            f"NPC, or 1 - {self.targets[0].other_name}, for {targets}, on {self.errors.shape[2]} "
            f"held-out splits. Best: {self.best!r}."
            + " Some fits did not converge."
            * (not self.converged)
        )

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each candidate's criterion.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.
        """
        from ..plots.decision import npc

        tables = {
            str(t): self._table(errors) for t, errors in zip(self.targets, self.errors, strict=True)
        }
        return npc(tables, self.targets[0].other_name, ax)


def _score_split(
    name: Hashable, estimator: Any, cohort: Cohort, split: ThreeWaySplit, seed: int
) -> tuple[dict[Hashable, np.ndarray], float, tuple[Any, ...]]:
    """Each candidate's scores for the cut-off rows, then the test rows; and the neutral score."""
    fitted = cohort.making_up_for(*split[1:]).fit(estimator, split.train, seed)
    subjects = at_no_site(estimator, take_rows(cohort.X, np.concatenate(split[1:])))
    if hasattr(fitted, "candidate_log_odds"):
        return fitted.candidate_log_odds(subjects, fitted.max_size), 0.0, diagnostics_of(fitted)
    scores = {name: case_scores(fitted, subjects, cohort.outcome.case)}
    return scores, 0.0 if hasattr(fitted, "decision_function") else 0.5, diagnostics_of(fitted)


def _as_mapping(candidates: Any) -> dict[Hashable, Any]:
    named = dict(candidates) if isinstance(candidates, Mapping) else {"model": candidates}
    # A selection path stands for the search that made it.
    named = {
        name: c if hasattr(c, "fit") else getattr(c, "search", None) for name, c in named.items()
    }
    if not named or any(estimator is None for estimator in named.values()):
        raise ValueError(
            "npc takes an estimator, a selection path, or a mapping from names to them."
        )
    if sum(hasattr(estimator, "candidate_log_odds") for estimator in named.values()) > 1:
        raise ValueError(
            "Give npc one path at a time. Calls with one random_state share their splits."
        )
    return {name: clone(estimator) for name, estimator in named.items()}


def npc(
    candidates: Any,
    X: Any,
    y: Any,
    *,
    target: Target | Sequence[Target],
    n_splits: int = 10,
    groups: Any = None,
    case: Any = None,
    n_jobs: int | None = None,
    random_state: Seed = 0,
) -> NPCResult:
    """Compare classifiers by the error they make in one class while protecting the other.

    Each split trains on part of both classes, sets the cut-off on the rest of the protected
    class, and counts errors in the other half of the other class.

    Parameters
    ----------
    candidates : mapping from name to estimator, or a `SelectionPath` or `MarkerSearch`
        A path is refitted once in each split, and gives the candidates 0, 1, ... and "full".
    X : DataFrame or array of shape (subjects, columns)
        The subjects' values, in their own units.
    y : array of shape (subjects,), or TimeToEvent
        Each row's outcome.
    target : Sensitivity or Specificity, or several of one kind
        The strictest decides how many subjects are held out.
    n_splits : int, default=10
        How many random splits to average over; at least 2.
    groups : array of shape (subjects,), optional
        Who each row came from. A subject's rows stay together, and count as one.
    case : label, optional
        The label of a case; by default the estimator's. 0/1 and booleans need none.
    n_jobs : int, optional
        Fits to run at once; -1 is one a core. It does not change the result.
    random_state : int, Generator or None, default=0
        The seed.

    Returns
    -------
    NPCResult
        It prints a row for each candidate.

    Examples
    --------
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> X = X[["worst radius", "worst texture", "worst concave points", "mean symmetry"]]
    >>> models = {name: bp.PenalizedClassifier(markers=[name]) for name in X.columns[:2]}
    >>> found = bp.npc(models, X, y, target=bp.Sensitivity(0.9), case="malignant", n_splits=3)
    >>> found.best
    'worst radius'
    """
    named = _as_mapping(candidates)
    targets = tuple(map(require_target, target if isinstance(target, Sequence) else [target]))
    if len({t.protects_cases for t in targets}) != 1 or len({t.alpha for t in targets}) < len(
        targets
    ):
        raise ValueError("The targets must protect the same class, each at a different level.")
    if n_splits < 2:
        raise ValueError("n_splits must be at least 2.")
    stated = {stated_case(estimator, case) for estimator in named.values()} - {None}
    if len(stated) > 1:
        raise ValueError(f"The candidates disagree on the case: {listed(stated)}. Give `case`.")
    cohort = Cohort.of(X, y, groups, next(iter(stated), None), *named.values())
    outcome = training_outcome(cohort.outcome, named.values(), cohort.X)
    if outcome.counted is not None:
        rows = np.flatnonzero(outcome.counted)
        cohort = Cohort(take_rows(cohort.X, rows), cohort.outcome.take(rows))
    return on_splits(named, cohort, targets, n_splits, random_state).run(n_jobs, "NPC")


def on_splits(
    named: Mapping[Hashable, Any],
    cohort: Cohort,
    targets: tuple[Target, ...],
    n_splits: int,
    random_state: Seed,
) -> Batch:
    """It gives an `NPCResult`."""
    strictest = max(targets, key=lambda t: t.min_held_out)
    count, seeds = number_to_hold_out(cohort, strictest), spawn_seeds(random_state, n_splits)
    splits = [split_three_ways(cohort, strictest.protects_cases, count, seed) for seed in seeds]
    tasks = [
        (*item, cohort, *pair) for item in named.items() for pair in zip(splits, seeds, strict=True)
    ]
    return Batch(_score_split, tasks, partial(_compared, cohort, targets, splits))


def _compared(
    cohort: Cohort, targets: tuple[Target, ...], splits: list[ThreeWaySplit], results: list
) -> NPCResult:
    outcome, protects_cases = cohort.outcome, targets[0].protects_cases
    member = outcome.is_case == protects_cases
    share = np.average(member, weights=outcome.stands_for)
    errors: dict[Hashable, list[list[float]]] = {}
    for (scored, neutral, _), split in zip(results, cycle(splits)):
        for name, scores in scored.items():
            held, tested = np.split(scores, [len(split.cutoff)])
            wrong = [np_cutoff(held, t).is_case(tested) == t.protects_cases for t in targets]
            by_class = [((part > neutral) == protects_cases).mean() for part in (held, tested)]
            classical = share * (1 - by_class[0]) + (1 - share) * by_class[1]
            errors.setdefault(name, []).append([*np.mean(wrong, axis=1), classical])
    if any(len(rows) != len(splits) for rows in errors.values()):
        raise ValueError(
            'A path gives the names 0, 1, ... and "full". Call the other candidates otherwise.'
        )
    table = np.array(list(errors.values())).transpose(2, 0, 1)
    others = count_subjects(~member & outcome.fair, cohort.groups)
    diagnostics = tuple(found for *_, each in results for found in each)
    return NPCResult(targets, tuple(errors), table[:-1], table[-1], others, diagnostics)


@dataclass(frozen=True)
class SmallestNPC:
    """A `size` for `ProjectedClassifier`: the smallest within one split error of the best NPC.

    Parameters
    ----------
    target : Sensitivity or Specificity
        The promise to keep.
    n_splits : int, default=10
        How many random splits to average over; at least 2.

    Examples
    --------
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> X = X[["worst radius", "worst texture", "worst concave points", "mean symmetry"]]
    >>> model = bp.PanelClassifier(case="malignant")
    >>> size = bp.SmallestNPC(bp.Sensitivity(0.9), n_splits=2)
    >>> len(bp.ProjectedClassifier(model, size).fit(X, y).markers_) > 0
    True
    """

    target: Target
    n_splits: int = 10

    def __call__(self, search: Any, X: Any, y: Any, groups: Any, random_state: Seed) -> int:
        options = {"n_splits": self.n_splits, "groups": groups, "random_state": random_state}
        table = npc(search, X, y, target=self.target, **options).to_frame().drop("full")
        best = table.loc[table["npc"].idxmin()]
        return int(table.index[table["npc"] <= best["npc"] + best["split_se"]][0])
