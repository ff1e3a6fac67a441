"""The bridge to Stan, through cmdstanpy."""

import os
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...runtime.cluster import Parcel
from ...runtime.cores import stop_if_abandoned
from ...runtime.runner import run_tasks
from ...runtime.seeds import spawn_seeds
from .cmdstan import compiled, find_cmdstan
from .problem import TOLERATED_DIVERGENCES, Draws, Problem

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
    keep : tuple of str
        Further variables of the program to keep in the posterior.
    warmup : int
        Warm-up iterations of each chain.
    adapt_delta : float
        The first target for the acceptance rate. If Stan diverges, the fit is redone with the
        next higher of 0.95, 0.99 and 0.999.
    max_treedepth : int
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

    def source(self, problem: Problem) -> str:
        """The text of the program for `problem`. With no markers, that is always the baseline."""
        if self.program is not None and problem.n_markers:
            return Path(self.program).read_text(encoding="utf-8")
        with_markers = "horseshoe" if problem.shrinkage.has_local else "ridge"
        name = with_markers if problem.n_markers else "baseline"
        return (files("bayespanel") / "stan" / f"{name}.stan").read_text(encoding="utf-8")


def stan_data(problem: Problem) -> dict[str, Any]:
    return {
        "N": len(problem.design),
        "K": problem.n_covariates,
        "P": problem.n_markers,
        "X": problem.design.astype(float),
        "y": problem.outcome.response.astype(int),
        "intercept_scale": problem.intercept_scale,
        "covariate_scale": problem.covariate_scale,
    } | problem.shrinkage._asdict()


class _ChainRun(NamedTuple):
    posterior: dict[str, np.ndarray]
    sample_stats: dict[str, np.ndarray]
    resume: dict[str, Any]  # arguments with which cmdstanpy carries on from the last draw


def _run_chain(
    source: str, parcel: Parcel, keep: tuple[str, ...], arguments: dict[str, Any]
) -> _ChainRun:
    import cmdstanpy

    stop_if_abandoned()
    data = parcel.content
    os.environ.setdefault("CMDSTAN", str(find_cmdstan()))
    cmdstanpy.utils.get_logger().setLevel("ERROR")
    model = cmdstanpy.CmdStanModel(exe_file=compiled(source))
    with tempfile.TemporaryDirectory(prefix="bayespanel-") as folder:
        cmdstanpy.write_stan_json(str(Path(folder, "data.json")), data)
        fit = model.sample(
            Path(folder, "data.json"), chains=1, output_dir=folder, show_progress=False, **arguments
        )
        variables, statistics = fit.stan_variables(), fit.method_variables()
        # A continued chain does not adapt, and so writes no metric of its own.
        tuning = {
            name: arguments[name] if name in arguments else getattr(fit, name)[0]
            for name in ("step_size", "inv_metric")
        }
    # Stan omits an empty vector.
    variables.setdefault("coef", np.zeros((arguments["iter_sampling"], 0)))
    missing = [name for name in ("intercept", *keep) if name not in variables]
    if missing or variables["coef"].shape[1:] != (data["K"] + data["P"],):
        raise ValueError(f"The Stan program must define {missing or 'vector[K + P] coef'}.")
    posterior = {name: variables[name] for name in ("intercept", *keep)}
    posterior |= {name: variables[name] for name in ("tau", "slab") if name in variables}
    for name in {"coef", "prior_sd"} & variables.keys():
        posterior[name] = variables[name].astype(np.float32)
    if not data["has_slab"]:
        posterior.pop("slab", None)
    return _ChainRun(
        posterior,
        {ours: statistics[stans][:, 0] for stans, ours in _STATISTICS.items()},
        {
            "inits": {name: values[-1] for name, values in variables.items()},
            **tuning,
            "adapt_engaged": False,
            "iter_warmup": 0,
            "seed": spawn_seeds(arguments["seed"], 1)[0],
        },
    )


class StanSampler:
    max_draws = 4000

    def __init__(
        self, engine: StanEngine, problem: Problem, seeds: list[int], n_jobs: int | None
    ) -> None:
        find_cmdstan()
        self.engine, self.seeds, self.n_jobs = engine, seeds, n_jobs
        self.source, data = engine.source(problem), stan_data(problem)
        if clashing := sorted(data.keys() & engine.data.keys()):
            raise ValueError(f"StanEngine's data may not set {clashing}: each fit supplies them.")
        self.data = Parcel(data | dict(engine.data))
        self.keep = tuple(engine.keep) if problem.n_markers else ()
        self.resume: list[dict[str, Any]] = []

    def _run(self, starts: list[dict[str, Any]], iterations: int) -> Draws:
        shared = {"iter_sampling": iterations, "max_treedepth": self.engine.max_treedepth}
        tasks = [(self.source, self.data, self.keep, start | shared) for start in starts]
        runs = run_tasks(_run_chain, tasks, n_jobs=self.n_jobs, label="Posterior")
        self.resume = [run.resume for run in runs]
        draws = Draws.of_chains([(run.posterior, run.sample_stats) for run in runs])
        draws.sample_stats["diverging"] = draws.sample_stats["diverging"].astype(bool)
        return draws

    def sample(self, draws: int, thin: int) -> Draws:
        if self.resume:
            return self._run(self.resume, draws * thin).thinned(thin)
        first = self.engine.adapt_delta
        for adapt_delta in first, *(delta for delta in _RAISED_ADAPT_DELTAS if delta > first):
            warm_up = {"iter_warmup": self.engine.warmup, "adapt_delta": adapt_delta, "inits": 0.5}
            result = self._run([warm_up | {"seed": seed} for seed in self.seeds], draws * thin)
            if result.sample_stats["diverging"].mean() <= TOLERATED_DIVERGENCES:
                break
        return result.thinned(thin)
