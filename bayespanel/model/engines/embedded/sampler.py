"""The embedded engine as the model sees it: several chains that can be continued."""

import os
import subprocess
import sys
from functools import cache

import numpy as np
from filelock import FileLock

from ....outcomes.binary import BinaryOutcome
from ....runtime.cluster import Parcel
from ....runtime.machine_code import has_code
from ....runtime.runner import run_tasks
from ..problem import Draws, Problem, Shrinkage
from .chain import Block, Chain
from .compiler import cache_folder
from .rows import distinct
from .state import CONDITIONAL_CODE, EXACT_EVERY, GAUSSIAN_CODE, laid_out
from .tuning import LEAST_ACCEPTANCE
from .warm_up import WarmUp


def run_one_iteration() -> None:
    prior = Shrinkage(global_scale=1.0, global_df=1.0)
    is_case = np.array([False, True])
    outcome = BinaryOutcome(response=is_case, classes=is_case, stated_case=None)
    smallest = Problem(np.array([[-1.0], [1.0]]), outcome, 0, 1.0, 1.0, prior)
    data, layout = laid_out(smallest)
    Chain(data, layout, prior, seed=0).run(data, 1)


@cache
def load_kernels() -> None:
    """Compile the kernels unless some process has already done so, and load them.

    Another process compiles them, because freshly compiled code rounds differently from the same
    code loaded from the cache. A seed would then give other draws on the first run than later.
    """
    folder = cache_folder()
    with FileLock(folder / "lock"):
        if not has_code(folder):
            print("Compiling the sampler. This takes up to a minute, once.", file=sys.stderr)
            code = f"from {__name__} import run_one_iteration; run_one_iteration()"
            alike = {
                "PYTHONPATH": os.pathsep.join(map(str, sys.path)),
                "NUMBA_CACHE_DIR": str(folder.parent),
            }
            subprocess.run([sys.executable, "-P", "-c", code], env=os.environ | alike, check=True)
        run_one_iteration()


def _continue_chain(chain: Chain, parcel: Parcel, draws: int, thin: int) -> tuple[Chain, Block]:
    load_kernels()
    data, digest = parcel.content
    # The chain is returned because, on another backend, this is a copy of it.
    return chain, chain.run(data, draws, thin, digest)


class EmbeddedSampler:
    max_draws = 32_000

    def __init__(self, problem: Problem, seeds: list[int], n_jobs: int | None) -> None:
        self.problem, self.seeds, self.n_jobs = problem, seeds, n_jobs
        rows, is_matched = problem.checked_rows(), problem.likelihood.code == CONDITIONAL_CODE
        self.data, self.layout = laid_out(problem, rows if is_matched else distinct(rows))
        self.chains: list[Chain] = []

    def sample(self, draws: int, thin: int) -> Draws:
        if not self.chains:
            load_kernels()
            warm = WarmUp(self.data, self.layout, self.problem.shrinkage, self.seeds)
            self.chains, self.parcel = warm.chains, Parcel((self.data, warm.digest))
        tasks = [(chain, self.parcel, draws, thin) for chain in self.chains]
        results = run_tasks(_continue_chain, tasks, n_jobs=self.n_jobs, label="Posterior")
        self.chains = [chain for chain, _ in results]
        if np.mean([block.records["shortcuts"] for _, block in results]) < LEAST_ACCEPTANCE * 0.75:
            for chain in self.chains:  # warm-up thought too well of any digest
                chain.tuning.mix[EXACT_EVERY] = 1
        return Draws.of_chains([self._named(block) for _, block in results])

    def _named(self, block: Block) -> tuple[dict[str, np.ndarray], ...]:
        statistics = dict(block.records)
        tau, slab, rho = map(statistics.pop, ("tau", "slab", "rho"))
        posterior = {"intercept": block.coefs[:, 0], "coef": block.coefs[:, 1:]}
        if self.problem.n_markers:
            posterior |= {"tau": tau, "prior_sd": block.prior_sds}
            posterior |= {"slab": slab} if self.problem.shrinkage.has_slab else {}
            posterior |= {"rho": rho} if self.problem.n_halves else {}
        extras = block.extras
        if self.problem.time_curve is not None:
            posterior["time_slope"] = np.exp(extras.log_time_slope)
        if self.problem.has_sites:
            posterior |= {"site_effect": extras.site, "site_sd": extras.site_sd[:, 0]}
        if self.problem.likelihood.code == GAUSSIAN_CODE:
            posterior["sigma"] = extras.noise_precision[:, 0] ** -0.5
        return posterior, statistics
