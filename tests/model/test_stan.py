import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from support import ROOT, simulate

import bayespanel as bp
from bayespanel.model.engines import cmdstan
from bayespanel.model.engines.problem import Problem, Shrinkage
from bayespanel.model.engines.stan import stan_data
from bayespanel.outcomes.reading import read_outcome

VARIANT = ROOT / "docs" / "examples" / "positive_effects.stan"
UNWEIGHTED = ROOT / "docs" / "examples" / "unweighted.stan"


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
    # A slow copy of the finished program stands in for a minute of the compiler.
    built, make = (
        cmdstan.compiled(bp.StanEngine().source(eight_rows()._replace(n_covariates=1))),
        tmp_path / "make",
    )
    make.write_text(f'#!/bin/sh\nsleep 4\nfor target; do :; done\ncp "{built}" "$target"\n')
    make.chmod(0o755)
    script = f"""if True:
        import os, numpy as np, bayespanel as bp
        from bayespanel.model.engines import cmdstan
        cmdstan._toolchain = lambda _: ({str(make)!r}, [])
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


def eight_rows(**per_row):
    """Each row's one marker is its number. Rows 0 to 3 are controls."""
    outcome = replace(read_outcome(np.arange(8) > 3), **per_row)
    return Problem(np.arange(8.0)[:, None], outcome, 0, 5.0, 2.5, Shrinkage(1.0, 1.0))


def test_a_program_says_whether_it_takes_weights(stan, tmp_path):
    mentioned = tmp_path / "mentioned.stan"
    mentioned.write_text("// vector[N] row_weight;\n" + UNWEIGHTED.read_text(encoding="utf-8"))
    assert bp.StanEngine().takes_weights
    assert bp.StanEngine(VARIANT).takes_weights
    assert not bp.StanEngine(mentioned).takes_weights


def test_a_program_without_weights_gets_one_row_for_each_subject_and_class(stan):
    subject = np.array([0, 0, 1, 2, 2, 2, 3, 3])
    for stated, rows in (None, [0, 2, 3, 4, 6]), (1.0 * (np.arange(8) > 0), [1, 2, 3, 4, 6]):
        problem = eight_rows(subject=subject, sample_weight=stated)
        with pytest.warns(UserWarning, match="first row of each subject"):
            data = stan_data(bp.StanEngine(UNWEIGHTED), problem)
        assert data["X"].ravel().tolist() == rows
        assert data["y"].tolist() == [0, 0, 0, 1, 1]


@pytest.mark.filterwarnings("error")
def test_a_program_without_weights_loses_only_rows_of_no_weight(stan):
    problem = eight_rows(sample_weight=np.resize([1.0, 0.0], 8), offset=np.zeros(8))
    assert stan_data(bp.StanEngine(UNWEIGHTED), problem)["X"].ravel().tolist() == [0, 2, 4, 6]


@pytest.mark.parametrize(("given", "name"), [("sample_weight", "weight"), ("offset", "offset")])
def test_a_program_is_refused_what_it_would_ignore(stan, given, name):
    problem = eight_rows(**{given: np.full(8, 2.0)})
    with pytest.raises(ValueError, match=f"takes no {name}s.*row_{name}"):
        stan_data(bp.StanEngine(UNWEIGHTED), problem)
    assert (stan_data(bp.StanEngine(VARIANT), problem)[f"row_{name}"] == 2).all()


def test_a_program_without_weights_is_fitted(stan):
    engine = bp.StanEngine(UNWEIGHTED, warmup=200)
    model = bp.PanelClassifier(engine=engine, chains=2).fit(*simulate(100, 2))
    assert np.sign(model.draws_.posterior["coef"].mean(axis=(0, 1))).tolist() == [1, -1]


def test_the_source_that_keys_the_cache_holds_the_likelihood():
    source = bp.StanEngine(VARIANT).source(eight_rows())
    assert "#include" not in source
    assert "real outcome_lpmf(" in source
    assert source.count("\n") == VARIANT.read_text(encoding="utf-8").count("\n")


def test_a_failed_run_gives_what_stan_said(stan):
    with pytest.raises(RuntimeError, match="typical_effect"):
        bp.PanelClassifier(engine=bp.StanEngine(VARIANT)).fit(*simulate())
