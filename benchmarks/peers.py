"""The same model in other samplers. Each returns draws and CPU seconds, compilation left out."""

import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tables import global_scale
from timing import cpu_seconds


class Run(NamedTuple):
    intercept: np.ndarray  # (chain, draw)
    coef: np.ndarray  # (chain, draw, marker)
    tau: np.ndarray  # (chain, draw)
    seconds: float


def nutpie_sampler(X: np.ndarray, y: np.ndarray):
    import nutpie
    import pymc as pm

    with pm.Model() as model:
        intercept = pm.Normal("intercept", 0, 2)
        tau = pm.Deterministic("tau", global_scale(*X.shape) * pm.HalfCauchy("unit_tau", 1))
        local = pm.HalfCauchy("local", 1, shape=X.shape[1])
        slab_variance = pm.InverseGamma("slab_variance", 2, 8)
        z = pm.Normal("z", 0, 1, shape=X.shape[1])
        coef = pm.Deterministic("coef", z / pm.math.sqrt((tau * local) ** -2 + 1 / slab_variance))
        pm.Bernoulli("y", logit_p=intercept + pm.math.dot(X, coef), observed=y)
    compiled = nutpie.compile_pymc_model(model)

    def sample(seed: int) -> Run:
        start = cpu_seconds()
        trace = nutpie.sample(
            compiled,
            chains=4,
            cores=1,
            draws=1000,
            target_accept=0.95,
            seed=seed,
            save_warmup=False,
            progress_bar=False,
        )
        seconds = cpu_seconds() - start
        return Run(*(trace.posterior[name].to_numpy() for name in Run._fields[:3]), seconds)

    return sample


def numpyro_sampler(X: np.ndarray, y: np.ndarray):
    import jax
    import numpyro
    from numpyro import distributions as dist
    from numpyro.infer import MCMC, NUTS

    numpyro.enable_x64()

    def model():
        intercept = numpyro.sample("intercept", dist.Normal(0, 2))
        tau = numpyro.sample("tau", dist.HalfCauchy(global_scale(*X.shape)))
        local = numpyro.sample("local", dist.HalfCauchy(np.ones(X.shape[1])))
        slab_variance = numpyro.sample("slab_variance", dist.InverseGamma(2, 8))
        z = numpyro.sample("z", dist.Normal(np.zeros(X.shape[1]), 1))
        coef = numpyro.deterministic("coef", z * ((tau * local) ** -2 + 1 / slab_variance) ** -0.5)
        numpyro.sample("y", dist.Bernoulli(logits=intercept + X @ coef), obs=y)

    def chain(key):
        kernel = NUTS(model, target_accept_prob=0.95)
        mcmc = MCMC(kernel, num_warmup=400, num_samples=1000, progress_bar=False)
        mcmc.run(key)
        return [mcmc.get_samples()[name] for name in Run._fields[:3]]

    compiled = jax.jit(chain).lower(jax.random.PRNGKey(0)).compile()

    def sample(seed: int) -> Run:
        start = cpu_seconds()
        keys = jax.random.split(jax.random.PRNGKey(seed), 4)
        chains = [jax.block_until_ready(compiled(key)) for key in keys]
        seconds = cpu_seconds() - start
        return Run(*map(np.stack, zip(*chains, strict=True)), seconds)

    return sample


def plain_stan_sampler(X: np.ndarray, y: np.ndarray):
    """The usual non-centred program at hsstan's defaults: adapt_delta 0.99, 1,000 warm-up."""
    import cmdstanpy

    from bayespanel.model.engines.cmdstan import compiled, find_cmdstan

    cmdstanpy.set_cmdstan_path(str(find_cmdstan()))
    cmdstanpy.disable_logging()
    source = Path(__file__).with_name("plain_horseshoe.stan").read_text()
    model = cmdstanpy.CmdStanModel(exe_file=compiled(source, flags=()))
    data = {"N": len(X), "P": X.shape[1], "X": X, "y": y, "global_scale": global_scale(*X.shape)}
    options = {"chains": 4, "parallel_chains": 1, "adapt_delta": 0.99, "show_progress": False}

    def sample(seed: int) -> Run:
        with tempfile.TemporaryDirectory() as folder:
            start = cpu_seconds()
            fit = model.sample(data, seed=seed, output_dir=folder, **options)
            seconds = cpu_seconds() - start
            draws = [fit.stan_variable(name) for name in Run._fields[:3]]
        return Run(*(each.reshape(4, 1000, *each.shape[1:]) for each in draws), seconds)

    return sample
