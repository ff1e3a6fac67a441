"""The same model in other samplers. Each returns its draws and CPU seconds, compilation left out."""

import time
from typing import NamedTuple

import numpy as np
from tables import global_scale


class Run(NamedTuple):
    intercept: np.ndarray  # (chain, draw)
    coef: np.ndarray  # (chain, draw, marker)
    tau: np.ndarray  # (chain, draw)
    cpu_seconds: float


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
        start = time.process_time()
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
        seconds = time.process_time() - start
        return Run(*(trace.posterior[name].to_numpy() for name in Run._fields[:3]), seconds)

    return sample
