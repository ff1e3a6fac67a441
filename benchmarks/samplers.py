"""Worst effective draws per CPU second, for both engines and their peers, in one run."""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
from peers import Run, mclmc_sampler, numpyro_sampler, nutpie_sampler, plain_stan_sampler
from tables import LOADERS, global_scale
from timing import cpu_seconds, in_new_process, show

import bayespanel as bp

SEEDS = 3
REPEATED_BELOW_SECONDS = 30
SMALL = ("wisconsin", "simulated_789x24", "alzheimer_csf")
# Each peer runs where it can finish in minutes.
PEERS = {
    "nutpie": {*SMALL, "lung_gcms", "colon"},
    "mclmc": set(LOADERS) - {"simulated_285x19363"},
    "numpyro": {*SMALL, "lung_gcms"},
}


def benchmark_model(X: np.ndarray, **options) -> bp.PanelClassifier:
    """The peers' prior, with every sampler setting at its default."""
    prior = bp.RegularizedHorseshoe(global_scale=global_scale(*X.shape))
    as_peers = {"intercept_scale": 2, "marker_transform": "none", "marker_shape": "linear"}
    return bp.PanelClassifier(prior=prior, **as_peers, **options)


def compile_engine(engine: str = "embedded") -> None:
    with warnings.catch_warnings(action="ignore"):
        bp.PanelClassifier(engine=engine, draws=10, max_draws=10).fit(np.eye(4), [0, 1, 0, 1])


def own_sampler(X: np.ndarray, y: np.ndarray, engine: str):
    """The whole `fit` call is timed: preprocessing, warm-up, sampling and diagnostics."""
    compile_engine(engine)

    def sample(seed: int) -> Run:
        start = cpu_seconds()
        model = benchmark_model(X, engine=engine, random_state=seed).fit(X, y)
        seconds = cpu_seconds() - start
        return Run(*(model.draws_.posterior[name] for name in Run._fields[:3]), seconds)

    return sample


SAMPLERS = {
    "embedded": partial(own_sampler, engine="embedded"),
    "stan": partial(own_sampler, engine="stan"),
    "nutpie": nutpie_sampler,
    "numpyro": numpyro_sampler,
    "mclmc": mclmc_sampler,
    "plain_stan": plain_stan_sampler,
}


def measure(run: Run, X: np.ndarray, y: np.ndarray) -> tuple[float, float, float]:
    """ESS per second, R-hat and seconds, by ArviZ, over the 20 largest coefficients, the first 300
    linear predictors, tau and the log-likelihood."""
    from arviz_stats.base import array_stats

    eta = run.intercept[..., None] + run.coef @ X.T.astype(run.coef.dtype)
    log_likelihood = (y * eta - np.logaddexp(0, eta)).sum(axis=2, keepdims=True)
    largest = np.argsort(-np.abs(run.coef.mean(axis=(0, 1))))[:20]
    parts = run.coef[..., largest], eta[..., :300], run.tau[..., None], log_likelihood
    draws, axes = np.concatenate(parts, axis=2), {"chain_axis": 0, "draw_axis": 1}
    ess, r_hat = array_stats.ess(draws, **axes), array_stats.rhat(draws, **axes)
    return ess.min() / run.seconds, r_hat.max(), run.seconds


def _medians(sampler: str, table: str, folder: Path) -> dict:
    X, y = LOADERS[table](folder)
    sample = SAMPLERS[sampler](X, y)
    runs = [measure(sample(0), X, y)]
    if runs[0][2] < REPEATED_BELOW_SECONDS:
        runs += [measure(sample(seed), X, y) for seed in range(1, SEEDS)]
    names = "ess_per_second", "r_hat", "cpu_seconds"
    return dict(zip(names, np.median(runs, axis=0), strict=True)) | {"seeds": len(runs)}


def _side_by_side(own: str, peers_by_table: dict[str, list[str]], folder: Path) -> dict[str, float]:
    rows, ratios = [], {}
    for table, peers in peers_by_table.items():
        rates = {}
        for sampler in own, *peers:
            medians, peak = in_new_process(_medians, sampler, table, folder)
            rates[sampler] = medians["ess_per_second"]
            rows.append({"table": table, "sampler": sampler} | medians | {"peak_mib": peak})
            print(*rows[-1].values(), flush=True)
        if peers:
            ratios[table] = rates[own] / max(rates[peer] for peer in peers)
    show("Medians over seeds", rows)
    show(f"{own} over the fastest peer", [{"table": t, "ratio": r} for t, r in ratios.items()])
    return ratios


def embedded(folder: Path) -> None:
    by_table = {table: [peer for peer in PEERS if table in PEERS[peer]] for table in LOADERS}
    ratios = np.array(list(_side_by_side("embedded", by_table, folder).values()))
    mean = np.exp(np.log(ratios.clip(max=100)).mean())
    print(f"Geometric mean, with no ratio above 100: {mean:.1f}")


def stan(folder: Path) -> None:
    _side_by_side("stan", {table: ["plain_stan"] for table in SMALL}, folder)
