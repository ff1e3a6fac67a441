"""The draws with names on them, as ArviZ wants them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..data.splits import group_codes
from ..features.preprocessor import Preprocessor
from ..outcomes.continuous import ContinuousOutcome
from ..outcomes.outcome import Outcome
from .convergence import r_hat_and_ess
from .engines.problem import Draws, Problem
from .predictive import CELLS, LinearPosterior

if TYPE_CHECKING:
    from xarray import DataTree

_MOST_WEIGHTS = 2**23  # that `leave_one_out` returns, one for each draw and subject


def freedom(prior_sd: np.ndarray, information: float) -> np.ndarray:
    """One minus each marker's shrinkage factor (Piironen and Vehtari 2017, section 3.5)."""
    signal = np.square(prior_sd) * np.float32(information)
    return 1 - 1 / (1 + signal)


def in_table_order(draws: Draws, problem: Problem, order: np.ndarray) -> tuple[Draws, np.ndarray]:
    """Undo the ordering of the terms, and reduce the prior scales to shrinkage factors."""
    restore = np.argsort(order)
    variables = draws.posterior | {"coef": draws.posterior["coef"].take(restore, axis=2)}
    shrinkage = np.full(len(order), np.nan)
    if (prior_sd := variables.pop("prior_sd", None)) is not None:
        information = problem.outcome.information
        if isinstance(problem.outcome, ContinuousOutcome):
            information *= (problem.outcome.sd / variables["sigma"].mean()) ** 2
        by_chain = (freedom(chain, information) for chain in prior_sd)
        totals, means = zip(*((f.sum(axis=1), f.mean(axis=0)) for f in by_chain), strict=True)
        variables["effective_markers"] = np.array(totals)
        shrinkage[problem.n_covariates :][: prior_sd.shape[2]] = 1 - np.mean(means, axis=0)
    return Draws(variables, draws.sample_stats), shrinkage[restore]


class Subjects(NamedTuple):
    """Rows of known outcome, with the draws that predict them."""

    posterior: LinearPosterior
    extras: dict[str, Any]  # what else the outcome's likelihood needs of the fit
    design: np.ndarray
    sites: np.ndarray | None
    outcome: Outcome

    @property
    def name(self) -> str:
        return "outcome" if isinstance(self.outcome, ContinuousOutcome) else "is_case"

    def pieces(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the rows of some whole subjects, and their predictors, (draw, row)."""
        subject = group_codes(self.outcome.subject, len(self.outcome))
        order, size = np.argsort(subject, kind="stable"), CELLS // self.posterior.intercept.size
        cuts = np.unique(np.searchsorted(subject[order], subject[order][:: max(size, 1)]))
        for rows in np.split(order, cuts[1:]):
            sites = None if self.sites is None else self.sites[rows]
            parts = self.posterior.predictors(self.design[rows], sites)
            yield rows, np.vstack([eta for _, eta in parts]).T


def subject_groups(
    subjects: Subjects, log_likelihood: bool, seed: int | None
) -> dict[str, dict[str, np.ndarray]]:
    """The observed data, with the pointwise log-likelihood if asked and replicates if seeded."""
    outcome, shape = subjects.outcome, subjects.posterior.intercept.shape
    observed = outcome.response if subjects.name == "outcome" else outcome.response.astype(np.int8)
    pointwise = np.empty((np.prod(shape), len(outcome) * log_likelihood), np.float32)
    replicates = np.empty((np.prod(shape), len(outcome) * (seed is not None)), observed.dtype)
    rng = np.random.default_rng(seed)
    for rows, eta in subjects.pieces():
        if log_likelihood:
            pointwise[:, rows] = outcome.log_likelihood(rows, eta, subjects.extras)
        if seed is not None:
            replicates[:, rows] = outcome.replicates(rows, eta, subjects.extras, rng)
    groups: dict[str, Any] = {"observed_data": {subjects.name: observed}}
    for name, values in ("log_likelihood", pointwise), ("posterior_predictive", replicates):
        if values.size:
            groups[name] = {subjects.name: values.reshape(*shape, -1)}
    return groups


def data_tree(
    draws: Draws, terms: Preprocessor, groups: dict[str, Any], sites: Iterable[str] = ()
) -> "DataTree":
    """The bends, which follow the other `terms`, become a variable of their own."""
    from arviz_base import from_dict

    coef, bend = np.split(draws.posterior["coef"], [terms.n_straight], axis=2)
    variables = draws.posterior | {"coef": coef} | ({"bend": bend} if bend.size else {})
    parts = draws._replace(posterior=variables)._asdict()
    return from_dict(
        {name: part for name, part in parts.items() if part} | groups,
        coords={
            "term": terms.of_terms("term")[: terms.n_straight],
            "knot": terms.of_terms("term")[terms.n_straight :],
            "site": np.array(list(sites), object),
        },
        dims={"coef": ["term"], "bend": ["knot"], "site_effect": ["site"], "time_slope": ["period"]}
        | {"is_case": ["subject"], "outcome": ["subject"]},
        sample_dims=["chain", "draw"],
        check_conventions=False,
    )


def _pointwise(subjects: Subjects) -> Iterator[np.ndarray]:
    """The log-likelihood of some whole subjects at a time; (chain, draw, subject)."""
    outcome, shape = subjects.outcome, subjects.posterior.intercept.shape
    subject = group_codes(outcome.subject, len(outcome))
    for rows, eta in subjects.pieces():
        firsts = np.unique(subject[rows], return_index=True)[1]
        each = outcome.log_likelihood(rows, eta, subjects.extras)
        if (counted := np.add.reduceat(outcome.fit_weight[rows], firsts) > 0).any():
            own = np.add.reduceat(each, firsts, axis=1)[:, counted].reshape(*shape, -1)
            # ArviZ refuses a constant, as is the likelihood of a set whose members are all alike.
            is_constant = np.ptp(own, axis=(0, 1)) < 1e-6
            own[..., is_constant] += np.random.default_rng(0).normal(0, 1e-6, (*shape, 1))
            yield own


def leave_one_out(subjects: Subjects) -> Any:
    from arviz_base import from_dict
    from arviz_stats import loo
    from xarray import concat

    parts: list[Any] = []
    efficiency = None
    keeps_weights = len(subjects.design) * subjects.posterior.intercept.size <= _MOST_WEIGHTS
    for own in _pointwise(subjects):
        if efficiency is None:  # ArviZ would find it from every coefficient, which is slow
            ess = r_hat_and_ess(np.moveaxis(own[..., :100], 2, 0))[1]
            efficiency = float(max(ess.mean(), 1) / own[..., 0].size)
        tree = from_dict(
            {"log_likelihood": {subjects.name: own}},
            coords={"subject": sum(part.n_data_points for part in parts) + np.arange(own.shape[2])},
            dims={subjects.name: ["subject"]},
            sample_dims=["chain", "draw"],
            check_conventions=False,
        )
        part = loo(tree, pointwise=True, reff=efficiency)
        parts.append(part if keeps_weights else replace(part, log_weights=None))
    names = ["elpd_i", "pareto_k", *["log_weights"] * keeps_weights]
    joined = {name: concat([getattr(part, name) for part in parts], "subject") for name in names}
    each = joined["elpd_i"].to_numpy()
    return replace(
        parts[0],
        elpd=float(each.sum()),
        se=float(np.sqrt(each.size * each.var())),
        p=sum(part.p for part in parts),
        n_data_points=each.size,
        warning=any(part.warning for part in parts),
        **joined,
    )
