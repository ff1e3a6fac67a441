import pytest
from support import quick_study, study_table

import bayespanel as bp


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """A finished study, its folder and its table. Tests that alter the folder copy it first."""
    home, table = tmp_path_factory.mktemp("study"), study_table()
    table.to_csv(home / "table.csv", index=False)
    options = {"id": "id", "covariates": ["sex"], "target": bp.Sensitivity(0.9)}
    return quick_study(home / "table.csv", out=home / "results", **options), home / "results", table
