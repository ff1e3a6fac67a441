"""The Stan engine as the model sees it: a program, its data, and chains that can be continued."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...base.cautions import caution
from ...outcomes.binary import LOGISTIC
from ...outcomes.censored import FIRST_SLOPE_SD, SLOPE_CHANGE_SD
from ...outcomes.continuous import LOG_SIGMA_MEAN
from ...outcomes.matched import Conditional
from ...outcomes.outcome import Outcome
from ...runtime.cluster import Parcel
from ...runtime.runner import run_tasks
from .cmdstan import compiled, declared_data, find_cmdstan
from .problem import SITE_SCALE, TOLERATED_DIVERGENCES, Draws, Problem, Rows
from .stan_chain import Continuation, WarmUp, run_chain

_INCLUDE = re.compile(r"""^[ \t]*#include\s+["'<]?(bernoulli_logit|design_\w+)\.stan["'>]?""", re.M)
_RAISED_ADAPT_DELTAS = (0.95, 0.99, 0.999)
_STATISTICS = {
    "divergent__": "diverging",
    "accept_stat__": "acceptance_rate",
    "n_leapfrog__": "n_steps",
    "treedepth__": "tree_depth",
    "stepsize__": "step_size",
    "energy__": "energy",
    "lp__": "lp",
}


@dataclass(frozen=True)
class StanEngine:
    """Options for sampling with Stan.

    Parameters
    ----------
    program : path, optional
        Your own variant of the Stan program. docs/stan.md gives the contract.
    data : mapping
        Further entries for its data block. Each fit gets them whole, so none may be per subject.
    keep : tuple of str, default=()
        Further variables of the program to keep in the posterior.
    warmup : int, default=400
        Warm-up iterations of each chain.
    adapt_delta : float, default=0.9
        The first target for the acceptance rate. If Stan diverges, the fit is redone with the next
        higher of 0.95, 0.99 and 0.999.
    max_treedepth : int, default=10
        A trajectory takes at most two to this power steps.

    Attributes
    ----------
    takes_weights : bool
        Whether the program can follow `sample_weight`, and use all the rows of a subject.

    Examples
    --------
    >>> import bayespanel as bp
    >>> bp.PanelClassifier(engine=bp.StanEngine(adapt_delta=0.95)).engine.warmup
    400
    """

    program: str | Path | None = None
    data: Mapping[str, Any] = field(default_factory=dict)
    keep: tuple[str, ...] = ()
    warmup: int = 400
    adapt_delta: float = 0.9
    max_treedepth: int = 10

    def __post_init__(self) -> None:
        if not 0 < self.adapt_delta < 1 or self.warmup < 1 or self.max_treedepth < 1:
            raise ValueError("adapt_delta lies between 0 and 1; warmup and max_treedepth exceed 0.")

    @property
    def takes_weights(self) -> bool:
        """Whether the program's data block declares `row_weight`, as the built-in one does."""
        return self.program is None or "row_weight" in declared_data(
            _with_includes(Path(self.program).read_text(encoding="utf-8"))
        )

    def source(self, problem: Problem) -> str:
        """The text of the program for `problem`. With no markers, it is the built-in one."""
        if self.program is not None and problem.n_markers:
            text = Path(self.program).read_text(encoding="utf-8")
        else:
            text = _packaged("horseshoe.stan")
        return _with_includes(text)


def _packaged(name: str) -> str:
    return (files("bayespanel") / "stan" / name).read_text(encoding="utf-8")


def _with_includes(program: str) -> str:
    """Write out each include on one line, so that Stan's messages give the program's own lines."""
    return _INCLUDE.sub(
        lambda found: " ".join(re.sub("//.*", "", _packaged(f"{found[1]}.stan")).split()), program
    )


def _design_data(problem: Problem, rows: Rows) -> dict[str, Any]:
    """That of design_data.stan."""
    is_matched, n_periods = isinstance(problem.likelihood, Conditional), rows.ramps.shape[1]
    share, _, known = rows.of_sites(problem.likelihood) if problem.has_sites else np.zeros((3, 0))
    sizes = np.bincount(rows.block) if is_matched else np.zeros(0, int)
    return {
        "response": rows.response * 1.0,
        "null_information": problem.outcome.information,
        "likelihood": problem.likelihood.code,
        "log_sigma_mean": LOG_SIGMA_MEAN,
        "n_sets": len(sizes),
        "set_start": 1 + np.append(0, sizes.cumsum()),
        "n_sites": len(share),
        "site": 1 + rows.block if problem.has_sites else [],
        "site_share": share,
        "site_information": 0.3 * known,
        "site_scale": SITE_SCALE,
        "n_periods": n_periods,
        "ramps": rows.ramps if n_periods else [],
        "events": rows.events,
        "slope_sd": np.where(np.arange(n_periods) == 0, FIRST_SLOPE_SD, SLOPE_CHANGE_SD),
    }


def _without_weights(rows: Rows, outcome: Outcome) -> Rows:
    """The rows for a program that counts each of them once."""
    stated = outcome.sample_weight if outcome.sampling_weight is None else outcome.fit_weight
    if stated is not None and not np.isin(stated, (0, 1)).all():
        raise ValueError(
            "Your Stan program takes no weights, so it cannot follow sample_weight. Declare and "
            "use `vector[N] row_weight`, as docs/stan.md shows, or leave sample_weight out."
        )
    caution(
        "Your Stan program takes no weights, so it is fitted to the first row of each subject and "
        "class. To use every row, declare and use `vector[N] row_weight`, as docs/stan.md shows.",
        UserWarning,
    )
    cells = pd.DataFrame({"subject": outcome.subject, "stratum": outcome.strata})
    first = rows.take(~cells[outcome.weight > 0].duplicated().to_numpy())
    return first._replace(weight=np.ones(len(first.weight)))


def stan_data(engine: StanEngine, problem: Problem) -> dict[str, Any]:
    rows = problem.checked_rows()
    if rows.block.any():
        rows = rows.take(np.argsort(rows.block, kind="stable"))
    is_built_in = engine.program is None or not problem.n_markers
    knows_designs = is_built_in or "n_periods" in declared_data(engine.source(problem))
    if not knows_designs:
        if problem.likelihood is not LOGISTIC or problem.has_sites or rows.ramps.size:
            raise ValueError(
                "Your Stan program is for cases and controls alone. For times, sites, matched sets "
                "or a continuous outcome, give it the includes that docs/stan.md lists."
            )
        if rows.offset.any() and "row_offset" not in declared_data(engine.source(problem)):
            raise ValueError(
                "Your Stan program takes no offsets. Declare `vector[N] row_offset`, and add it "
                "to the log odds, as docs/stan.md shows."
            )
        if (rows.weight != 1).any() and not engine.takes_weights:
            rows = _without_weights(rows, problem.outcome)
    data = {
        "N": len(rows.design),
        "K": problem.n_covariates,
        "P": problem.n_markers,
        "n_halves": problem.n_halves,
        "X": rows.design.astype(float),
        "y": (rows.response > 0).astype(int),
        "row_weight": rows.weight,
        "row_offset": rows.offset,
    } | problem.prior_settings
    data |= _design_data(problem, rows) if knows_designs else {}
    if clashing := sorted(data.keys() & engine.data.keys()):
        raise ValueError(f"StanEngine's data may not set {clashing}: each fit supplies them.")
    return data | dict(engine.data)


class _ChainRun(NamedTuple):
    posterior: dict[str, np.ndarray]
    sample_stats: dict[str, np.ndarray]
    resume: Continuation


def _sample_chain(
    source: str,
    parcel: Parcel,
    keep: tuple[str, ...],
    start: WarmUp | Continuation,
    iterations: int,
    max_treedepth: int,
) -> _ChainRun:
    data = parcel.content
    variables, resume = run_chain(compiled(source), data, start, iterations, max_treedepth)
    variables.setdefault("coef", np.zeros((iterations, 0)))  # Stan omits an empty vector
    missing = [name for name in ("intercept", *keep) if name not in variables]
    if missing or variables["coef"].shape[1:] != (data["K"] + data["P"],):
        raise ValueError(f"The Stan program must define {missing or 'vector[K + P] coef'}.")
    posterior = {name: variables[name] for name in ("intercept", *keep)}
    scales = ("tau", "slab", "rho") if data["P"] else ()
    posterior |= {name: variables[name] for name in scales if name in variables}
    for name in {"coef", "prior_sd"} & variables.keys():
        posterior[name] = variables[name].astype(np.float32)
    if "n_periods" in data:
        posterior |= {
            name: variables[name] for name in ("time_slope", "site_effect") if name in variables
        }
        posterior |= {
            name: variables[name][:, 0] for name in ("sigma", "site_sd") if name in variables
        }
    if not data["has_slab"]:
        posterior.pop("slab", None)
    if not data["n_halves"] and "rho" not in keep:
        posterior.pop("rho", None)
    statistics = {ours: variables[stans] for stans, ours in _STATISTICS.items()}
    return _ChainRun(posterior, statistics, resume)


class StanSampler:
    max_draws = 4000

    def __init__(
        self, engine: StanEngine, problem: Problem, seeds: list[int], n_jobs: int | None
    ) -> None:
        find_cmdstan()
        self.engine, self.seeds, self.n_jobs = engine, seeds, n_jobs
        self.source, self.data = engine.source(problem), Parcel(stan_data(engine, problem))
        self.keep = tuple(engine.keep) if problem.n_markers else ()
        self.resume: list[Continuation] = []

    def _run(self, starts: list[WarmUp] | list[Continuation], iterations: int) -> Draws:
        depth = self.engine.max_treedepth
        tasks = [(self.source, self.data, self.keep, start, iterations, depth) for start in starts]
        runs = run_tasks(_sample_chain, tasks, n_jobs=self.n_jobs, label="Posterior")
        self.resume = [run.resume for run in runs]
        draws = Draws.of_chains([(run.posterior, run.sample_stats) for run in runs])
        draws.sample_stats["diverging"] = draws.sample_stats["diverging"].astype(bool)
        return draws

    def sample(self, draws: int, thin: int) -> Draws:
        if self.resume:
            return self._run(self.resume, draws * thin).thinned(thin)
        first = self.engine.adapt_delta
        for adapt_delta in first, *(delta for delta in _RAISED_ADAPT_DELTAS if delta > first):
            starts = [WarmUp(seed, self.engine.warmup, adapt_delta) for seed in self.seeds]
            result = self._run(starts, draws * thin)
            if result.sample_stats["diverging"].mean() <= TOLERATED_DIVERGENCES:
                break
        return result.thinned(thin)
