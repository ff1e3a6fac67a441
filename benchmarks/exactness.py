"""Whether the embedded engine samples the right posterior, and gets there from any seed."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import stats
from scipy.special import expit
from tables import LOADERS, simulated
from timing import cpu_seconds, show

import bayespanel as bp
from bayespanel.model.engines.embedded.sampler import EmbeddedSampler, load_kernels
from bayespanel.model.engines.embedded.state import laid_out
from bayespanel.model.engines.embedded.warm_up import WarmUp
from bayespanel.model.engines.problem import Problem, Rows
from bayespanel.outcomes.censored import TimeCurve
from bayespanel.outcomes.reading import designed, read_continuous, read_outcome

REPLICATES = 1000
RANKED_AMONG = 99
_THINNED = np.divmod(np.arange(RANKED_AMONG) * 40, 1000)  # chains and draws
INTERCEPT_SCALE = 2.0
WIDE_SHAPES = (100, 5000), (60, 2000)


def _nearly_separated(X: np.ndarray, y: np.ndarray) -> bool:
    errors = ((X[:, :, None] > X.T[None]) != y[:, None, None]).mean(axis=0)
    return 0.2 < y.mean() < 0.8 and min(errors.min(), 1 - errors.max()) <= 0.05


# Subjects, markers, tau's scale, and which tables are kept. Keeping a table for what it holds,
# never for its parameters, leaves the ranks uniform.
REGIMES = {
    "p < n": (100, 10, 0.1, lambda X, y: True),
    "p > n": (30, 160, 0.01, lambda X, y: True),
    "rare outcome": (300, 5, 0.1, lambda X, y: y.mean() <= 0.03),
    "near-separation": (40, 5, 1.0, _nearly_separated),
}


def _from_prior(
    X: np.ndarray, scale: float, rng: np.random.Generator, local=1.0
) -> tuple[dict, np.ndarray]:
    tau, slab = scale * abs(rng.standard_cauchy()), (8 / rng.gamma(2)) ** 0.5
    spread = ((tau * local * rng.standard_cauchy(X.shape[1])) ** -2 + slab**-2) ** -0.5
    intercept, coef = rng.normal(0, INTERCEPT_SCALE), rng.normal(0, spread)
    y = rng.random(len(X)) < expit(intercept + X @ coef)
    return {"intercept": np.array(intercept), "coef": coef, "tau": tau, "slab": slab}, y


def _quantities(values: dict, X: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
    eta = values["intercept"][..., None] + values["coef"] @ X.T
    return {name: values[name] for name in ("intercept", "tau", "slab")} | {
        "first coefficient": values["coef"][..., 0],
        "most associated coefficient": values["coef"][..., np.abs((y - y.mean()) @ X).argmax()],
        "log-likelihood": (y * eta - np.logaddexp(0, eta)).sum(axis=-1),
    }


def _uniformity(ranks: list, names) -> dict[str, float]:
    counts = [np.bincount(column // 5, minlength=20) for column in np.transpose(ranks)]
    return dict(zip(names, stats.chisquare(counts, axis=1).pvalue, strict=True))


def calibration(_: Path) -> None:
    """Simulation-based calibration: a draw from the prior ranks uniformly in its posterior."""
    rows = []
    for regime, (subjects, markers, scale, is_kept) in REGIMES.items():
        X, rng = simulated(subjects, markers, [0.0])[0], np.random.default_rng(0)
        model = bp.PanelClassifier(
            prior=bp.RegularizedHorseshoe(global_scale=scale),
            intercept_scale=INTERCEPT_SCALE,
            marker_transform="none",
            marker_shape="linear",
        )
        ranks, converged = [], []
        while len(ranks) < REPLICATES:
            truth, y = _from_prior(X, scale, rng)
            if not (0 < y.mean() < 1 and is_kept(X, y)):
                continue
            with warnings.catch_warnings(action="ignore", category=bp.ConvergenceWarning):
                model.set_params(random_state=len(ranks)).fit(X, y)
            drawn = {name: model.draws_.posterior[name][_THINNED] for name in truth}
            true, sampled = _quantities(truth, X, y), _quantities(drawn, X, y)
            ranks.append([(sampled[name] < true[name]).sum() for name in true])
            converged.append(model.diagnostics_.converged)
        rows.append({"regime": regime, "converged": sum(converged)} | _uniformity(ranks, true))
        print(*rows[-1].values(), flush=True)
    show(f"Chi-squared p-values for uniform ranks in 20 bins, {REPLICATES} replicates", rows)


def calibration_with_bends(_: Path) -> None:
    """The same for the default model. Its prior is written out here, on the halves themselves."""
    rng, scale, ranks = np.random.default_rng(0), 0.15, []
    X = simulated(100, 5, [0.0])[0]
    model = bp.PanelClassifier(
        prior=bp.RegularizedHorseshoe(global_scale=scale),
        intercept_scale=INTERCEPT_SCALE,
        marker_transform="none",
    )
    beyond = X - np.median(X, axis=0)
    columns = np.hstack([X, beyond.clip(min=0), beyond.clip(max=0)])
    columns = (columns - columns.mean(axis=0)) / columns.std(axis=0, ddof=1)
    while len(ranks) < REPLICATES:
        rho = 0.5 * abs(rng.standard_normal())
        truth, y = _from_prior(columns, scale, rng, np.repeat([1, rho, rho], X.shape[1]))
        if not 0 < y.mean() < 1:
            continue
        with warnings.catch_warnings(action="ignore", category=bp.ConvergenceWarning):
            drawn = model.set_params(random_state=len(ranks)).fit(X, y).draws_.posterior
        design = model.design(X)
        truth |= {"rho": rho, "coef": np.linalg.lstsq(design, columns @ truth["coef"])[0]}
        drawn = {name: drawn[name][_THINNED] for name in truth}
        true, sampled = (
            _quantities(each, design, y) | {"rho": each["rho"], "last bend": each["coef"][..., -1]}
            for each in (truth, drawn)
        )
        ranks.append([(sampled[name] < true[name]).sum() for name in true])
    show(f"Chi-squared p-values, {REPLICATES} replicates", [_uniformity(ranks, true)])


def convergence(folder: Path) -> None:
    """Default fits: 20 seeds on tables of under 2,000 markers, and 3 on the others."""
    rows = []
    for name, load in LOADERS.items():
        X, y = load(folder)
        seeds, start, fits, acceptance = 20 if X.shape[1] < 2000 else 3, cpu_seconds(), [], []
        for seed in range(seeds):
            model = bp.PanelClassifier(random_state=seed).fit(X, y)
            fits.append(model.diagnostics_)
            acceptance += list(model.draws_.sample_stats["acceptance_rate"].mean(axis=1))
        rows.append(
            {
                "table": name,
                "seeds": seeds,
                "converged": sum(fit.converged for fit in fits),
                "highest_r_hat": max(fit.max_r_hat for fit in fits),
                "longest_chain": max(fit.iterations for fit in fits),
                "lowest_acceptance": min(acceptance),
                "mean_cpu_seconds": (cpu_seconds() - start) / seeds,
            }
        )
        print(*rows[-1].values(), flush=True)
    show("Default fits", rows)


def _noise_fit(subjects: int, markers: int, seed: int) -> dict:
    rng = np.random.default_rng(seed)
    X, y = rng.standard_normal((subjects, markers)), rng.random(subjects) < 0.5
    start = cpu_seconds()
    with warnings.catch_warnings(action="ignore", category=bp.ConvergenceWarning):
        diagnostics = bp.PanelClassifier(random_state=seed).fit(X, y).diagnostics_
    return {
        "seed": seed,
        "converged": diagnostics.converged,
        "draws_a_chain": diagnostics.iterations,
        "highest_r_hat": diagnostics.max_r_hat,
        "lowest_ess": diagnostics.min_ess,
        "cpu_seconds": cpu_seconds() - start,
    }


def wide_noise(_: Path) -> None:
    """Default fits to pure noise, where tau has a long tail. Each seed has a table of its own."""
    for subjects, markers in WIDE_SHAPES:
        rows = [_noise_fit(subjects, markers, seed) for seed in range(10)]
        show(f"Default fits to {subjects} x {markers:,} of noise", rows)


CURVE = TimeCurve(np.array([-0.5, 0.5]), np.array([-0.5, 0.0, 0.5]))
DESIGNS = "times", "sets", "sites", "weights", "continuous", "times and sites"


def _times(eta: np.ndarray, slopes: np.ndarray, rng: np.random.Generator) -> dict:
    """By inverting a(t). Subjects are censored between the times 1 and 3."""
    reached, lost = rng.logistic(size=len(eta)) - eta, np.log(rng.uniform(1, 3, len(eta)))
    heights = CURVE.ramps(np.exp(CURVE.knots)) @ slopes
    log_time = np.interp(reached, heights, CURVE.knots)
    log_time += (reached - heights[0]).clip(max=0) / slopes[0]
    log_time += (reached - heights[-1]).clip(min=0) / slopes[-1]
    event, time = log_time < lost, np.exp(np.minimum(log_time, lost).clip(-300))
    ramps, period = CURVE.ramps(time), CURVE.period(time)
    return {"response": event / 2, "weight": 1.0 + event, "ramps": ramps, "period": period}


def _design_from_prior(design: str, X: np.ndarray, rng: np.random.Generator) -> tuple:
    """The truth, an outcome of this kind, and the rows that are drawn given the truth."""
    n, truth = len(X), _from_prior(X, 0.1, rng)[0]
    eta, none = truth["intercept"] + X @ truth["coef"], np.zeros(n, int)
    rows = Rows(X, none, np.ones(n), np.zeros(n), none, np.zeros((n, 0)), none)
    outcome = read_outcome(np.arange(n) % 4 == 0)
    if "times" in design:
        truth["time_slope"] = np.exp(rng.normal(0, [1.5, 0.5, 0.5]).cumsum())
    elif design == "continuous":
        outcome, truth["sigma"] = read_continuous(X[:, 0]), rng.lognormal(-0.5, 1)
        return truth, outcome, rows._replace(response=rng.normal(eta, truth["sigma"]))
    elif design == "sets":
        del truth["intercept"]
        outcome = designed(outcome, matched_sets=pd.Series(np.arange(n) // 4))
        drawn = outcome.conditional.simulate(eta, rng)
        return truth, outcome, rows._replace(response=drawn * 1.0, block=outcome.sets)
    if "sites" in design:
        site, truth["site_sd"] = np.arange(n) % 5, abs(rng.standard_normal())
        truth["site_effect"] = effect = rng.normal(0, truth["site_sd"], 5)
        outcome, rows = designed(outcome, site=pd.Series(site)), rows._replace(block=site)
        eta += effect[site] - effect.mean()
    if "times" in design:
        return truth, outcome, rows._replace(**_times(eta, truth["time_slope"], rng))
    # Only whole weights have outcomes to draw.
    trials = np.resize([1, 2, 5], n) if design == "weights" else np.ones(n, int)
    response = rng.binomial(trials, expit(eta)) / trials
    return truth, outcome, rows._replace(response=response, weight=trials * 1.0)


def _design_ranks(design: str, seed: int) -> dict[str, int]:
    X, rng = simulated(80, 8, [0.0])[0], np.random.default_rng([seed, DESIGNS.index(design)])
    truth, outcome, rows = _design_from_prior(design, X, rng)
    prior = bp.RegularizedHorseshoe(global_scale=0.1).resolve(X.shape[1], 1.0)
    curve = CURVE if "times" in design else None
    problem = Problem(X, outcome, 0, INTERCEPT_SCALE, 1.0, prior, 0, curve)
    data, layout = laid_out(problem, rows)
    layout.site_share[:] = 0.2  # a study weighs sites by their events, which a prior cannot know
    load_kernels()
    warm = WarmUp(data, layout, prior, [4 * seed + k for k in range(4)])
    block = warm.chains[0].run(data, RANKED_AMONG, 20, warm.digest)
    drawn = EmbeddedSampler(problem._replace(time_curve=None), [], None)._named(block)[0]
    drawn["time_slope"] = np.exp(block.extras.log_time_slope)
    return {
        f"{name} {k}": int((np.reshape(drawn[name], (RANKED_AMONG, -1))[:, k] < true).sum())
        for name, values in truth.items()
        for k, true in enumerate(np.ravel(values)[:3])
    }


def calibration_of_designs(_: Path) -> None:
    """At the engine's door, as a study's knots and standardisation depend on its outcome."""
    rows = []
    for design in DESIGNS:
        tasks = (delayed(_design_ranks)(design, seed) for seed in range(REPLICATES))
        ranks = pd.DataFrame(Parallel(n_jobs=-1)(tasks))
        p_values = pd.Series(_uniformity(ranks.to_numpy(), ranks.columns))
        worst = {"tests": len(p_values), "smallest": p_values.min(), "of": p_values.idxmin()}
        rows.append({"design": design} | worst)
        print(*rows[-1].values(), flush=True)
    show(f"Chi-squared p-values for uniform ranks, {REPLICATES} replicates of 80 x 8", rows)
