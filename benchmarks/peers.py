"""The same model in other samplers. Each returns draws and CPU seconds, compilation left out."""

import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from tables import global_scale
from timing import cpu_seconds


class Run(NamedTuple):
    intercept: np.ndarray  # (chain, draw)
    coef: np.ndarray  # (chain, draw, marker)
    tau: np.ndarray  # (chain, draw)
    seconds: float


def _horseshoe(global_scale: float, markers: int):
    """In a PyMC model: the usual non-centred coefficients."""
    import pymc as pm

    tau = pm.Deterministic("tau", global_scale * pm.HalfCauchy("unit_tau", 1))
    local = pm.HalfCauchy("local", 1, shape=markers)
    slab_variance = pm.InverseGamma("slab_variance", 2, 8)
    z = pm.Normal("z", 0, 1, shape=markers)
    return pm.Deterministic("coef", z / pm.math.sqrt((tau * local) ** -2 + 1 / slab_variance))


def _by_nutpie(model):
    import nutpie

    compiled = nutpie.compile_pymc_model(model)
    options = {"chains": 4, "cores": 1, "draws": 1000, "target_accept": 0.95}

    def sample(seed: int) -> tuple[dict, float]:
        start = cpu_seconds()
        trace = nutpie.sample(compiled, seed=seed, save_warmup=False, progress_bar=False, **options)
        seconds = cpu_seconds() - start
        return {name: own.to_numpy() for name, own in trace.posterior.data_vars.items()}, seconds

    return sample


def nutpie_sampler(X: np.ndarray, y: np.ndarray):
    import pymc as pm

    with pm.Model() as model:
        intercept, coef = (
            pm.Normal("intercept", 0, 2),
            _horseshoe(global_scale(*X.shape), X.shape[1]),
        )
        pm.Bernoulli("y", logit_p=intercept + pm.math.dot(X, coef), observed=y)
    peer = _by_nutpie(model)

    def sample(seed: int) -> Run:
        draws, seconds = peer(seed)
        return Run(*(draws[name] for name in Run._fields[:3]), seconds)

    return sample


def nutpie_for_design(problem):
    """A sampler of a `Problem` that has no covariates or bends; and the design that it samples."""
    import pymc as pm
    import pytensor.tensor as pt

    from bayespanel.model.context import within_blocks

    rows = within_blocks(problem)[0].checked_rows()
    X, response = rows.design.astype(float), rows.response * 1.0
    with pm.Model() as model:
        eta = pt.dot(X, _horseshoe(problem.shrinkage.global_scale, X.shape[1])) + rows.offset
        level = pm.Normal("intercept", 0, problem.intercept_scale)
        if problem.has_sites:
            share = rows.of_sites(problem.likelihood)[0]
            site = pm.HalfNormal("site_sd", 1) * pm.Normal("unit_site", shape=len(share))
            eta += site[rows.block] - pt.dot(share, site)
        if periods := rows.ramps.shape[1]:
            steps = pm.Normal("steps", 0, np.r_[1.5, [0.5] * (periods - 1)]).cumsum()
            eta += pt.dot(rows.ramps, pm.Deterministic("time_slope", pt.exp(steps)))
            pm.Potential("slopes", pt.dot(rows.events, steps))
        if hasattr(problem.outcome, "sets"):
            # Each set's rows, padded with a row that cannot be the case.
            place = pd.Series(rows.block).groupby(rows.block).cumcount().to_numpy()
            members = np.full((rows.block.max() + 1, place.max() + 1), len(X))
            members[rows.block, place] = np.arange(len(X))
            totals = pt.concatenate([pt.exp(eta), [0.0]])[members].sum(axis=1)
            pm.Potential("y", pt.dot(response, eta) - pt.log(totals).sum())
        elif hasattr(problem.outcome, "sd"):
            pm.Normal("y", level + eta, pm.LogNormal("sigma", -0.5, 1), observed=response)
        else:
            pm.Potential(
                "y", pt.dot(rows.weight, response * (level + eta) - pt.softplus(level + eta))
            )
    return _by_nutpie(model), X


def numpyro_sampler(X: np.ndarray, y: np.ndarray):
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

    return _by_jax(chain)


def _by_jax(chain):
    import jax

    compiled = jax.jit(chain).lower(jax.random.PRNGKey(0)).compile()

    def sample(seed: int) -> Run:
        start = cpu_seconds()
        keys = jax.random.split(jax.random.PRNGKey(seed), 4)
        chains = [jax.block_until_ready(compiled(key)) for key in keys]
        seconds = cpu_seconds() - start
        return Run(*map(np.stack, zip(*chains, strict=True)), seconds)

    return sample


def mclmc_sampler(X: np.ndarray, y: np.ndarray):
    """BlackJAX's unadjusted sampler, in float32: 20,000 steps a chain, thinned to 1,000."""
    import blackjax
    import jax
    import jax.numpy as jnp

    design, outcome, markers = jnp.float32(X), jnp.float32(y), X.shape[1]

    def parts(position):
        intercept, log_tau, log_slab = position[:3]
        z, log_local = jnp.split(position[3:], 2)
        tau = global_scale(*X.shape) * jnp.exp(log_tau)
        precision = jnp.exp(-2 * log_local) / tau**2 + jnp.exp(-log_slab)
        return intercept, z * jax.lax.rsqrt(precision), tau

    def log_density(position):
        (intercept, coef, _), log_slab = parts(position), position[2]
        z, log_local = jnp.split(position[3:], 2)
        eta, logs = intercept + design @ coef, jnp.append(log_local, position[1])
        prior = jnp.sum(logs - jax.nn.softplus(2 * logs)) - 2 * log_slab - 8 * jnp.exp(-log_slab)
        return outcome @ eta - jax.nn.softplus(eta).sum() + prior - z @ z / 2 - intercept**2 / 8

    def chain(key):
        start_key, momentum_key, tuning_key, run_key = jax.random.split(key, 4)
        position = 0.1 * jax.random.normal(start_key, (3 + 2 * markers,))
        state, tuned, _ = blackjax.mclmc_find_L_and_step_size(
            mclmc_kernel=blackjax.mcmc.mclmc.build_kernel(),
            num_steps=20_000,
            state=blackjax.mcmc.mclmc.init(position, log_density, momentum_key),
            rng_key=tuning_key,
            logdensity_fn=log_density,
            diagonal_preconditioning=True,
        )
        step = blackjax.mclmc(log_density, **tuned._asdict()).step

        def draw(state, keys):
            state = jax.lax.scan(lambda now, key: (step(key, now)[0], None), state, keys)[0]
            return state, parts(state.position)

        return jax.lax.scan(draw, state, jax.random.split(run_key, (1000, 20)))[1]

    return _by_jax(chain)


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
