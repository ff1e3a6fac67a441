import os
import subprocess
import sys

import numpy as np
import pytest
from support import ROOT, simulate

import bayespanel as bp
from bayespanel.model.engines import cmdstan

VARIANT = ROOT / "docs" / "examples" / "positive_effects.stan"


def test_own_program_goes_through_every_workflow(stan):
    X, y = simulate(160, 4)
    engine = bp.StanEngine(VARIANT, data={"typical_effect": 0.5}, keep=("mean_effect",), warmup=200)
    model = bp.PanelClassifier(engine=engine, covariates=["m3"], chains=2)
    path = bp.select_markers(model, X, y, cv=2, n_jobs=2)
    posterior = path.search.model_.posterior_.posterior
    assert posterior["coef"].sel(term="m1").min() > 0  # its true effect is negative
    assert posterior["mean_effect"].min() > 0
    assert path.ranking[0] == "m0"
    assert path.full.c_statistic > bp.cross_evaluate(model.baseline(), X, y, cv=2).c_statistic + 0.1
    test = bp.NeymanPearsonClassifier(bp.ProjectedClassifier(model, 1), bp.Sensitivity(0.8)).fit(
        X, y
    )
    assert test.predict(X)[y == 1].mean() > 0.8


def test_divergences_raise_adapt_delta(stan):
    X, y = simulate(60, 10, (3, -3))
    model = bp.PanelClassifier(engine=bp.StanEngine(adapt_delta=0.2)).fit(X, y)
    assert model.posterior_.sample_stats["acceptance_rate"].mean() > 0.85
    assert model.diagnostics_.divergences == model.posterior_.sample_stats["diverging"].sum()


def test_short_stan_runs_are_continued(stan):
    model = bp.PanelClassifier(engine=stan, draws=50).fit(*simulate())
    assert model.diagnostics_.converged
    assert model.diagnostics_.iterations > 50


def test_parallel_fits_compile_once_and_clean_up(stan, tmp_path):
    (tmp_path / "scratch").mkdir()
    script = """if True:
        import os, numpy as np, bayespanel as bp
        X, y = np.random.default_rng(0).normal(size=(80, 1)), np.arange(80) % 2
        model, start = bp.PanelClassifier(engine="stan", covariates=["x0"]), os.getcwd()
        print(bp.cross_evaluate(model, X, y, cv=4, n_jobs=4).log_likelihood_bits)
        assert os.getcwd() == start
    """
    environment = os.environ | {
        "XDG_CACHE_HOME": str(tmp_path),
        "TMPDIR": str(tmp_path / "scratch"),
    }
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    children = [
        subprocess.Popen([sys.executable, "-c", script], env=environment, **pipes) for _ in range(2)
    ]
    (first, said), (second, also_said) = (child.communicate() for child in children)
    assert [child.returncode for child in children] == [0, 0], said + also_said
    assert first == second
    assert (said + also_said).count("Compiling a Stan program") == 1 or sys.platform != "linux"
    assert not list((tmp_path / "scratch").iterdir())


def test_a_faulty_program_is_explained(stan, tmp_path):
    (tmp_path / "bad.stan").write_text("parameters { real intercept }")
    with pytest.raises(ValueError, match=r"(?s)did not compile.*Syntax error"):
        bp.PanelClassifier(engine=bp.StanEngine(tmp_path / "bad.stan")).fit(*simulate())


def test_missing_cmdstan_says_how_to_get_it(monkeypatch, tmp_path):
    monkeypatch.setenv("CMDSTAN", str(tmp_path))
    with pytest.raises(FileNotFoundError, match="install-stan"):
        bp.PanelClassifier(engine="stan").fit(np.eye(4), [0, 1, 0, 1])


def test_without_conda_cmdstanpy_installs_and_the_place_is_remembered(monkeypatch, tmp_path):
    import cmdstanpy

    def install(dir, cores):
        (tmp_path / "cmdstan-2.99.0" / "bin").mkdir(parents=True)
        (tmp_path / "cmdstan-2.99.0" / "bin" / "stanc").touch()
        return dir == str(tmp_path)

    monkeypatch.delenv("CMDSTAN", raising=False)
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(cmdstan, "user_data_path", lambda *_, **__: tmp_path)
    monkeypatch.setattr(cmdstanpy, "install_cmdstan", install)
    assert cmdstan.install_cmdstan() == cmdstan.find_cmdstan() == tmp_path / "cmdstan-2.99.0"
