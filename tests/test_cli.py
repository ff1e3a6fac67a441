import io
import os
import subprocess
import sys
import zipfile

import pandas as pd
import pytest
from support import ROOT, command, public_file, study_table

import bayespanel as bp

HEAVY = {"numba", "arviz", "arviz_base", "arviz_stats", "matplotlib", "cmdstanpy"}


def imported_by(*arguments):
    words = [sys.executable, "-X", "importtime", *map(str, arguments)]
    lines = subprocess.run(words, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


@pytest.mark.parametrize("arguments", [("-c", "import bayespanel"), ("-m", "bayespanel", "--help")])
def test_start_up_is_light(arguments):
    loaded = imported_by(*arguments)
    assert "bayespanel" in loaded
    assert not loaded & {*HEAVY, "pandas"}


def test_from_a_table_to_calls(tmp_path):
    table = study_table(130, 3)
    table.loc[0, "id"] = "=1+1"
    table.to_csv(tmp_path / "lab.csv", sep=";", decimal=",", index=False)
    roles = [
        "lab.csv",
        "--outcome",
        "group",
        "--case",
        "case",
        "--id",
        "id",
        "--covariate",
        "sex",
        "--sensitivity",
        "0.8",
    ]
    assert "Covariates (1): 'sex'" in command("check", *roles, cwd=tmp_path)
    printed = command("run", *roles, "--folds", 3, "--size", 2, cwd=tmp_path, env=os.environ)
    for words in "should take roughly", "Refits", "sensitivity is at least 80%":
        assert words in printed

    panel, calls = tmp_path / "results" / "panel.json", tmp_path / "calls.csv"
    predict = "predict", panel, tmp_path / "lab.csv", "--id", "id", "--out", calls
    assert not imported_by("-m", "bayespanel", *predict) & {*HEAVY, "sklearn"}
    written = pd.read_csv(io.StringIO(calls.read_text()))
    assert written["call"].tolist() == bp.LockedPanel.load(panel).predict(table)["call"].tolist()
    assert written["id"][0] == "'=1+1"
    assert "--overwrite" in command(*predict, status=1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run absent.csv --outcome y", "There is no file absent.csv"),
        ("run absent.csv", "--outcome"),
        ("check t.csv --outcome y --keep-rows plate", "COLUMN=VALUE"),
        ("plan --markers 10", "--c-statistic"),
    ],
)
def test_mistakes_get_one_sentence(tmp_path, arguments, message):
    assert message in command(*arguments.split(), status=1, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


def test_plan():
    options = "--markers 1000 --c-statistic 0.9 --nonzero-share 0.01 --sensitivity 0.95"
    printed = command("plan", *options.split())
    assert f"takes {bp.cases_needed(1000, 0.9, 0.01)} cases" in printed
    assert "takes 59 cases" in printed


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        (
            "debernardi_2020_data.csv",
            "--outcome|diagnosis|--case|3",
            "copy of the outcome): 'stage'",
        ),
        (
            "gisby_serum_npx_level.csv",
            "--samples|gisby_serum_sample_level.csv|--outcome|Case_Control|--case|POSITIVE",
            "57 subjects in 63 rows",
        ),
        (
            "sacurine_dataMatrix.tsv",
            "--layout|markers-in-rows|--samples|sacurine_sampleMetadata.tsv|--outcome|gender|--case|F",
            "Markers (109)",
        ),
        (
            "cimcb_GastricCancer_NMR.xlsx",
            "--sheet|Data|--outcome|Class|--case|GC|--control|HE",
            "Set aside 57 rows as neither case nor control",
        ),
    ],
)
def test_real_exports_pass_the_check(name, options, expected):
    folder = public_file("data/exports")
    assert expected in command("check", name, *options.split("|"), cwd=folder)


def test_the_wheel_holds_every_file_of_the_package(tmp_path):
    build = [sys.executable, "-m", "build", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)  # the wheel is made from the sdist
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = {name for name in wheel.namelist() if name.startswith("bayespanel/")}
    files = (path for path in (ROOT / "bayespanel").rglob("*.*") if "__pycache__" not in path.parts)
    assert packed == {path.relative_to(ROOT).as_posix() for path in files}
