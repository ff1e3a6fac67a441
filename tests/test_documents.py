"""The examples in the README, the manual, the docstrings and the notebooks all run."""

import inspect
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from dataclasses import fields

import papermill
import pytest
from support import QUICK, ROOT, command, public_file, study_table

import bayespanel as bp
from bayespanel.model.priors import PRIORS
from bayespanel.study.inputs.settings import PriorSettings, Settings, StanSettings
from bayespanel.study.inputs.settings_file import from_toml

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
NEED_STAN = "stan", "stan_and_arviz"
SHOWN_ON_THE_SITE = "guaranteed_sensitivity"


def examples(page):
    """Blocks marked python, sh or toml. Those marked bash install things, and are not run."""
    pattern = r"(?<!-->\n)^```(python|sh|toml)\n(.*?)^```"
    return re.findall(pattern, page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def commands(block):
    return [shlex.split(line, comments=True)[1:] for line in block.splitlines()]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if examples(p) and p.stem != "inputs"], ids=lambda page: page.stem
)
def test_examples_run(page, tmp_path, monkeypatch, request):
    if page.stem in NEED_STAN:
        request.getfixturevalue("stan")
    shutil.copytree(DOCS / "examples", tmp_path / "docs" / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, block in examples(page):
        if language == "python":
            exec(block, names)
        elif language == "toml":
            (tmp_path / "study.toml").write_text(block, encoding="utf-8")
            assert from_toml(tmp_path / "study.toml")[0].keys() > tomllib.loads(block).keys() - {
                "table"
            }
        else:
            assert all(command(*words) for words in commands(block))


@pytest.mark.parametrize("block", [block for _, block in examples(DOCS / "inputs.md")])
def test_the_command_for_each_layout_passes_the_check(block):
    ((_, *options),) = commands(block)
    assert "Markers (" in command("check", *options, cwd=public_file("data/exports"))


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_notebooks_run(path, tmp_path, request):
    if path.stem in NEED_STAN:
        request.getfixturevalue("stan")
    given = {}
    if path.stem == "your_own_table":
        study_table().to_csv(tmp_path / "mine.csv", index=False)
        given = {"table": "mine.csv", "outcome": "group", "case": "case", "options": QUICK}
    done = papermill.execute_notebook(path, tmp_path / path.name, given, cwd=tmp_path)
    outputs = [output for cell in done.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert "ConvergenceWarning" not in str(outputs)


def test_the_site_has_every_name_and_the_notebooks_outputs(tmp_path, page):
    words = [sys.executable, DOCS / "build.py", tmp_path, SHOWN_ON_THE_SITE]
    subprocess.run(words, check=True)  # a warning, such as of a broken link, fails it
    page.goto((tmp_path / "docs/api.html").as_uri())
    page.click("article >> text=cross_evaluate(")
    assert "How often to draw new folds" in page.inner_text("article")
    page.goto((tmp_path / f"notebooks/{SHOWN_ON_THE_SITE}.html").as_uri())
    assert page.locator(".cell_output img").count()
    page.goto((tmp_path / "search.html").as_uri() + "?q=recut")
    page.wait_for_selector("#search-results >> text=LockedPanel", timeout=120_000)


def test_each_option_that_the_chooser_gives_exists():
    known = "".join(
        command(name, "--help", env=os.environ | {"COLUMNS": "200"}) for name in ("run", "plan")
    )
    options = re.findall(r"--[a-z][\w-]+", (DOCS / "choosing.md").read_text(encoding="utf-8"))
    assert set(options) <= set(re.findall(r"--[\w-]+", known))


def test_the_reference_matches_the_code():
    reference = (DOCS / "api.md").read_text(encoding="utf-8")
    assert set(bp.__all__) <= set(re.findall(r"`(\w+)", reference))
    for name, parameters in re.findall(r"`(\w+)\((.+?)\)`", reference):
        real = inspect.signature(getattr(bp, name)).parameters
        assert set(parameters.replace("*", "").split(", ")) <= set(real), name
    settings = re.findall(r"`(\w+)`", (DOCS / "study.md").read_text(encoding="utf-8"))
    assert set(Settings.model_fields) <= set(settings)


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_settings_of_priors_and_of_stan_are_their_parameters():
    parameters = {name for prior in PRIORS.values() for name in prior().get_params()}
    assert set(PriorSettings.model_fields) == {"kind", *parameters}
    assert list(StanSettings.model_fields) == [each.name for each in fields(bp.StanEngine)]
