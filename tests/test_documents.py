"""The examples in the README, the manual, the docstrings and the notebooks all run."""

import ast
import inspect
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from dataclasses import fields

import nbformat
import papermill
import pytest
from matplotlib import pyplot
from support import QUICK, ROOT, command, public_file, study_table

import bayespanel as bp
from bayespanel.model.priors import PRIORS
from bayespanel.study import protocol
from bayespanel.study.inputs.settings import PriorSettings, Settings, StanSettings
from bayespanel.study.inputs.settings_file import from_toml

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
NEED_STAN = "stan", "stan_and_arviz"
SHOWN_ON_THE_SITE = "guaranteed_sensitivity"
RUN_HERE = [
    p
    for p in sorted(ROOT.glob("notebooks/*.ipynb"))
    if p.stem not in (SHOWN_ON_THE_SITE, "your_own_table")
]


def examples(page):
    """Blocks marked python, sh or toml. Those marked bash install things, and are not run."""
    pattern = r"(?<!-->\n)^```(python|sh|toml)\n(.*?)^```"
    return re.findall(pattern, page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.fixture
def fewer_folds(monkeypatch):
    """Examples use the defaults, which `make demo` and `make docs` run in full."""
    fewer, usual = {"cv": 3, "npc_splits": 2, "outer_splits": 2}, protocol.gather_inputs
    monkeypatch.setattr(
        protocol, "gather_inputs", lambda table, file, given: usual(table, file, fewer | given)
    )


def commands(block):
    return [shlex.split(line, comments=True)[1:] for line in block.splitlines()]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if examples(p) and p.stem != "inputs"], ids=lambda page: page.stem
)
def test_examples_run(page, tmp_path, monkeypatch, request, fewer_folds):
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


@pytest.mark.filterwarnings("error::bayespanel.ConvergenceWarning")
@pytest.mark.parametrize("path", RUN_HERE, ids=lambda path: path.stem)
def test_notebooks_run(path, tmp_path, monkeypatch, request, fewer_folds):
    if path.stem in NEED_STAN:
        request.getfixturevalue("stan")
    monkeypatch.chdir(tmp_path)
    names = {}
    for cell in nbformat.read(path, 4).cells:
        if cell.cell_type == "code":
            *steps, last = ast.parse(cell.source).body
            exec(compile(ast.Module(steps, []), path.name, "exec"), names)
            if isinstance(last, ast.Expr):  # which Jupyter would show
                shown = eval(ast.unparse(last), names)
                assert getattr(shown, "_repr_html_", shown.__repr__)()
            else:
                exec(ast.unparse(last), names)
    assert pyplot.get_fignums()


def test_papermill_gives_a_report_on_any_table(tmp_path):
    study_table().to_csv(tmp_path / "mine.csv", index=False)
    given = {"table": "mine.csv", "outcome": "group", "case": "case", "options": QUICK}
    path = ROOT / "notebooks" / "your_own_table.ipynb"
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
