import os
import shutil

import matplotlib
import pytest
from hypothesis import settings
from joblib import cpu_count
from playwright.sync_api import sync_playwright
from support import quick_study, simulate, study_table

import bayespanel as bp
from bayespanel.model.engines.cmdstan import find_cmdstan

OFFLINE = "disable-gpu disable-quic disable-background-networking disable-component-update"

matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than there are cores, as one is often waiting for Stan's compiler."""
    return cpu_count() + 1


def lacking(reason):
    """A missing tool skips its tests on a developer's machine, and fails them in CI."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


@pytest.fixture(scope="session")
def require():
    return lambda present, reason: present or lacking(reason)


@pytest.fixture
def page(require):
    require(chromium := shutil.which("chromium"), "Chromium is not on the PATH")
    with sync_playwright() as playwright:
        flags = [f"--{flag}" for flag in OFFLINE.split()]
        yield playwright.chromium.launch(executable_path=chromium, args=flags).new_page()


@pytest.fixture(scope="session")
def stan():
    try:
        find_cmdstan()
    except FileNotFoundError as error:
        lacking(str(error))
    return "stan"


@pytest.fixture(params=["embedded", "stan"])
def engine(request):
    return request.getfixturevalue("stan") if request.param == "stan" else "embedded"


@pytest.fixture(scope="session")
def fitted():
    X, y = simulate()
    return bp.PanelClassifier().fit(X, y), X, y


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """A finished study, its folder and its table. Tests that alter the folder copy it first."""
    home, table = tmp_path_factory.mktemp("study"), study_table()
    table.to_csv(home / "table.csv", index=False)
    options = {"id": "id", "covariates": ["sex"], "target": bp.Sensitivity(0.9)}
    return quick_study(home / "table.csv", out=home / "results", **options), home / "results", table


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    from matplotlib import pyplot

    pyplot.close("all")
