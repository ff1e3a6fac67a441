import os

import matplotlib
import pytest
from hypothesis import settings
from support import simulate

import bayespanel as bp
from bayespanel.model.engines.cmdstan import find_cmdstan

matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def lacking(reason):
    """A missing tool skips its tests on a developer's machine, and fails them in CI."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


@pytest.fixture(scope="session")
def require():
    return lambda present, reason: present or lacking(reason)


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


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    from matplotlib import pyplot

    pyplot.close("all")
