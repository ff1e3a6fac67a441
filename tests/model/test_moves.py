"""Each move of the embedded sampler is exact, and the test of that can fail."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from polyagamma import polyagamma_cdf
from scipy import stats
from support import ROOT, assert_within_errors

from bayespanel.model.engines.embedded.arithmetic import bounded_exp, unit_log1p
from bayespanel.model.engines.embedded.polya_gamma import polya_gamma

MOVES = ["hamiltonian", "partial_hamiltonian", "sweep", "swap", "tau", "tail", "bend"]
OF_DESIGNS = ["sweep_in_sets", "sites_alone", "times_alone", "all_continuous_sites"]
TOGETHER = ["all_weighted", "ridge", "all_in_sets", "all_times_sites", "shortcut"]
# Each is a slip that leaves the sampler running and looking healthy.
FAULTS = [
    ("hamiltonian.py", "log_ratio = leapfrog(", "log_ratio = work.position[2 * count] + leapfrog("),
    ("hamiltonian.py", "state, threshold, work)", "state, 4 * threshold, work)"),
    ("sweep.py", "ratio *= (1.0 + proposed) / (1.0 + local)", "pass"),
    ("swap.py", "odds *= _prior_odds(data", "odds = _prior_odds(data"),
    ("global_scale.py", "fixed_precision.size) * math", "fixed_precision.size - 1) * math"),
    ("tail.py", "log_ratio += 0.5 * (noise", "log_ratio += 0.0 * (noise"),
    ("bend_scale.py", "total -= sum_log1p(group.resting, growth * group.information)", "pass"),
    ("sweep.py", "proposed - current - assumed", "proposed - current + assumed"),
    ("extras.py", "gain -= precision * change * (extras.site[s] + 0.5 * change)", "pass"),
    ("extras.py", "layout.events[k] * (log_slopes[k] - old)", "0.0"),
    ("extras.py", "standard_gamma(0.5 * count)", "standard_gamma(0.5 * count + 1)"),
    ("iteration.py", "math.exp(gain - assumed)", "math.exp(0.0)"),
]


def run_python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def joint_distribution_test(moves, replicates=10_000, **environment):
    script = Path(__file__).with_name("joint_distribution.py")
    return json.loads(run_python(script, replicates, *moves, **environment).stdout)


def test_every_move_keeps_the_joint_distribution():
    for move, (worst, moved) in joint_distribution_test(MOVES + OF_DESIGNS + TOGETHER).items():
        assert moved > (0.3 if move == "shortcut" else 0.5), move  # its digest is a crude one
        assert worst < 4, move


@pytest.fixture
def faulty_copy(tmp_path):
    """Its environment. Compiling is slow, so one copy serves every check that needs a fresh one."""
    copy = shutil.copytree(ROOT / "bayespanel", tmp_path / "bayespanel")
    for name, right, wrong in FAULTS:
        path = copy / "model" / "engines" / "embedded" / name
        assert path.read_text(encoding="utf-8").count(right) == 1
        path.write_text(path.read_text(encoding="utf-8").replace(right, wrong), encoding="utf-8")
    settings = {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "1"}
    return settings | {"PYTHONPATH": str(tmp_path)}


EVERY_SHAPE = """
import numpy as np, pandas as pd, bayespanel as bp, warnings
warnings.simplefilter("ignore")
rng, short = np.random.default_rng(0), {"draws": 10, "max_draws": 20}
for n, p, k in (2, 1, 0), (17, 1, 1), (16, 2, 0), (5, 3, 1), (33, 5, 2), (20, 300, 1), (900, 6, 1):
    for prior in None, bp.HierarchicalNormal():
        model = bp.PanelClassifier(covariates=[f"x{j}" for j in range(k)], prior=prior, **short)
        print(model.fit(rng.normal(size=(n, p)), np.arange(n) % 2).draws_.posterior["coef"].sum())
X = pd.DataFrame({"a": rng.normal(size=47), "b": rng.normal(size=47), "c": np.arange(47) // 3})
is_first = np.arange(47) % 3 == 0
bp.PanelClassifier(matched_sets="c", **short).fit(X, is_first)
bp.PanelClassifier(site="c", **short).fit(X, bp.TimeToEvent(rng.random(47), ~is_first, 0.5))
bp.PanelRegressor(site="c", **short).fit(X, rng.random(47))
"""


def test_kernels_compile_once_stay_in_bounds_and_are_caught_when_broken(faulty_copy):
    first, second = (run_python("-P", "-c", EVERY_SHAPE, **faulty_copy) for _ in range(2))
    assert first.stderr.count("Compiling the sampler") == 1
    assert "Compiling" not in second.stderr
    assert first.stdout == second.stdout
    unseen = [*MOVES, *OF_DESIGNS, "shortcut"]
    for replicates in 1500, 10_000:  # most faults are plain at once
        found = joint_distribution_test(unseen, replicates, **faulty_copy)
        unseen = [move for move, (worst, _) in found.items() if not worst > 6]
    assert not unseen


@numba.njit
def _polya_gamma_draws(rng, b, z, out):
    for i in range(out.size):
        out[i] = polya_gamma(rng, b, z)


@pytest.mark.parametrize("b", [0.02, 0.25, 0.9, 1.0, 2.0, 3.4])
@pytest.mark.parametrize("z", [0.0, 1e-9, 0.7, -3.0, 12.0, 300.0])
def test_polya_gamma_has_its_mean_and_laplace_transform(b, z):
    draws = np.empty(100_000)
    _polya_gamma_draws(np.random.default_rng(0), b, z, draws)
    mean = b * (np.tanh(z / 2) / (2 * z) if z else 0.25)
    assert_within_errors(draws.mean(), mean, stats.sem(draws))
    for t in np.array([0.3, 3]) / mean:
        damped = np.exp(-t * draws)
        exact = (np.cosh(z / 2) / np.cosh(np.sqrt(z**2 / 4 + t / 2))) ** b
        assert_within_errors(damped.mean(), exact, stats.sem(damped))


@pytest.mark.parametrize("b", [0.25, 0.6, 1.0, 2.5])
@pytest.mark.parametrize("z", [0.0, 0.7, -3.0, 12.0])
def test_polya_gamma_has_the_distribution_of_another_implementation(b, z):
    draws = np.empty(100_000)
    _polya_gamma_draws(np.random.default_rng(0), b, z, draws)
    shares = np.array([0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99])
    reached = polyagamma_cdf(np.quantile(draws, shares), b, abs(z))
    assert_within_errors(reached, shares, np.sqrt(shares * (1 - shares) / draws.size))


def test_vectorised_exp():
    compiled = numba.njit(lambda x: bounded_exp(x))
    grid = np.linspace(-40, 40, 1001)
    np.testing.assert_allclose([compiled(x) for x in grid], np.exp(grid), rtol=5e-12)


def test_vectorised_log1p():
    compiled = numba.njit(lambda x: unit_log1p(x))
    grid = np.append(np.linspace(0, 1, 1001), 1e-17)
    np.testing.assert_allclose([compiled(x) for x in grid], np.log1p(grid), rtol=1e-14)
