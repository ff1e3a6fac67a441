"""Worst effective draws per CPU second, for both engines and their peers, in one run.

python benchmarks/samplers.py DATA_FOLDER [--tables NAME ...] [--peers NAME ...]
"""

import argparse
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from arviz_stats.base import array_stats
from peers import Run, numpyro_sampler, nutpie_sampler, plain_stan_sampler
from tables import LOADERS, global_scale
from threadpoolctl import threadpool_limits
from timing import cpu_seconds, show

import bayespanel as bp

REPEATED_BELOW_SECONDS = 60
SMALL = ("wisconsin", "simulated_789x24", "alzheimer_csf")
# Each peer runs where it can finish in minutes.
PEERS = {
    "nutpie": (nutpie_sampler, set(LOADERS) - {"prostate", "simulated_285x19363"}),
    "numpyro": (numpyro_sampler, {*SMALL, "lung_gcms", "colon"}),
    "plain_stan": (plain_stan_sampler, set(SMALL)),
}


def benchmark_model(X: np.ndarray, **options) -> bp.PanelClassifier:
    """The peers' prior, with every sampler setting at its default."""
    prior = bp.RegularizedHorseshoe(global_scale=global_scale(*X.shape))
    return bp.PanelClassifier(prior=prior, intercept_scale=2, marker_transform="none", **options)


def own_sampler(X: np.ndarray, y: np.ndarray, engine: str):
    """The whole `fit` call is timed: preprocessing, warm-up, sampling and diagnostics."""
    with warnings.catch_warnings(action="ignore"):  # a tiny fit, to compile
        bp.PanelClassifier(engine=engine, draws=10, max_draws=10).fit(X[:, :2], y)

    def sample(seed: int) -> Run:
        start = cpu_seconds()
        model = benchmark_model(X, engine=engine, random_state=seed).fit(X, y)
        seconds = cpu_seconds() - start
        return Run(*(model.draws_.posterior[name] for name in Run._fields[:3]), seconds)

    return sample


def measure(run: Run, X: np.ndarray, y: np.ndarray) -> tuple[float, float, float]:
    """ESS per second, R-hat and seconds, by ArviZ, over the 20 largest coefficients, the first 300
    linear predictors, tau and the log-likelihood."""
    eta = run.intercept[..., None] + run.coef @ X.T.astype(run.coef.dtype)
    log_likelihood = (y * eta - np.logaddexp(0, eta)).sum(axis=2, keepdims=True)
    largest = np.argsort(-np.abs(run.coef.mean(axis=(0, 1))))[:20]
    parts = run.coef[..., largest], eta[..., :300], run.tau[..., None], log_likelihood
    draws, axes = np.concatenate(parts, axis=2), {"chain_axis": 0, "draw_axis": 1}
    ess, r_hat = array_stats.ess(draws, **axes), array_stats.rhat(draws, **axes)
    return ess.min() / run.seconds, r_hat.max(), run.seconds


def compare_samplers(folder: Path, tables: list[str], peers: list[str], seeds: int) -> None:
    rows, ratios = [], {}
    for name in tables:
        X, y = LOADERS[name](folder)
        samplers = {"embedded": partial(own_sampler, engine="embedded")}
        samplers |= {peer: PEERS[peer][0] for peer in peers if name in PEERS[peer][1]}
        if "plain_stan" in samplers:
            samplers["stan"] = partial(own_sampler, engine="stan")
        rates = {}
        for sampler, prepare in samplers.items():
            sample = prepare(X, y)
            runs = [measure(sample(0), X, y)]
            if runs[0][2] < REPEATED_BELOW_SECONDS:
                runs += [measure(sample(seed), X, y) for seed in range(1, seeds)]
            rates[sampler], r_hat, seconds = np.median(runs, axis=0)
            rows.append({"table": name, "sampler": sampler, "ess_per_second": rates[sampler]})
            rows[-1] |= {"r_hat": r_hat, "cpu_seconds": seconds, "seeds": len(runs)}
            print(*rows[-1].values(), flush=True)
        if fastest := max((rates[peer] for peer in peers if peer in rates), default=None):
            ratios[name] = rates["embedded"] / fastest
    show("Medians over seeds", rows)
    show(
        "Embedded engine over the fastest peer",
        [{"table": n, "ratio": r} for n, r in ratios.items()],
    )
    if logs := [np.log(ratio) for name, ratio in ratios.items() if name != "leukemia"]:
        print(f"Geometric mean without leukemia: {np.exp(np.mean(logs)):.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", nargs="+", default=list(LOADERS), choices=LOADERS)
    parser.add_argument("--peers", nargs="*", default=list(PEERS), choices=PEERS)
    parser.add_argument("--seeds", type=int, default=3)
    with threadpool_limits(1):
        compare_samplers(**vars(parser.parse_args()))
