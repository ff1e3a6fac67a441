"""A results folder is never a danger to other files, and never misleads."""

import json
import shutil

import pytest
from support import command, quick_study, study_table

import bayespanel as bp


def test_results_are_not_overwritten_unasked(study, tmp_path):
    result, folder, table = study
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    (tmp_path / "tables" / "mine.csv").write_text("a")
    for write in lambda: result.save(tmp_path), lambda: quick_study(table, out=tmp_path):
        with pytest.raises(FileExistsError, match="already holds results"):
            write()
    quick_study(table.head(24), out=tmp_path, overwrite=True)
    assert not (tmp_path / "panel.json").exists()
    assert (tmp_path / "tables" / "mine.csv").read_text() == "a"


@pytest.mark.parametrize("name", ["study.json", "panel.json", "posterior.nc", "tables/npc.csv"])
def test_a_damaged_file_is_refused_by_name(study, tmp_path, name):
    shutil.copytree(study[1], tmp_path, dirs_exist_ok=True)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:200])
    with pytest.raises(ValueError, match=name):
        bp.load_study(tmp_path)


def test_a_newer_format_is_refused(study, tmp_path):
    record = json.loads((study[1] / "study.json").read_text(encoding="utf-8"))
    (tmp_path / "study.json").write_text(json.dumps(record | {"format_version": 99}))
    with pytest.raises(ValueError, match=r"study\.json.*Upgrade bayespanel"):
        bp.load_study(tmp_path)


@pytest.mark.parametrize("name", ["tables/labels.csv", "tables/predictions.csv"])
def test_an_input_where_a_result_would_go_is_refused_before_sampling(tmp_path, monkeypatch, name):
    (tmp_path / "tables").mkdir()
    study_table().to_csv(tmp_path / name, index=False)
    before = (tmp_path / name).read_bytes()
    monkeypatch.setattr(bp.PanelClassifier, "fit", None)
    with pytest.raises(FileExistsError, match="is an input"):
        quick_study(tmp_path / name, out=tmp_path, overwrite=True)
    assert (tmp_path / name).read_bytes() == before


def test_validation_and_scoring_keep_their_inputs(study, tmp_path):
    (tmp_path / "tables").mkdir()
    new, assay, sheet = study_table(seed=1), tmp_path / "tables/calls.csv", tmp_path / "sheet.csv"
    new.drop(columns="group").to_csv(assay, index=False)
    new[["id", "group"]].to_csv(sheet, index=False)
    before, given = (
        (assay.read_bytes(), sheet.read_bytes()),
        (assay, "--samples", sheet, "--id", "id"),
    )
    for verb, *out in ("predict", sheet), ("validate", tmp_path, "--outcome", "group"):
        words = verb, study[1] / "panel.json", *given, "--overwrite", "--out", *out
        assert "is an input" in command(*words, status=1)
    assert (assay.read_bytes(), sheet.read_bytes()) == before


def test_files_that_are_not_ours_are_set_aside_and_ours_are_replaced(study, tmp_path):
    result, folder, _ = study
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    mine = {
        "report.html": "report.original.html",
        "tables/labels.csv": "tables/labels.original.csv",
        "study.original.toml": "study.original.toml",
        "study.toml": "study.original.2.toml",
    }
    for name in mine:
        (tmp_path / name).write_text(f"# my {name}")
    for _ in range(2):
        result.save(tmp_path, overwrite=True)
        kept = {
            p.relative_to(tmp_path).as_posix(): p.read_text() for p in tmp_path.rglob("*.original*")
        }
        assert kept == {moved: f"# my {name}" for name, moved in mine.items()}
    assert bp.load_study(tmp_path).summary == result.summary


def test_a_settings_file_with_comments_stays_while_it_repeats_the_study(tmp_path):
    study_table(24).to_csv(tmp_path / "t.csv", index=False)
    text = '# my notes\noutcome = "group"\ncase = "case"\nid = "id"\ncv = 2\ntable = "t.csv"\n'
    (settings := tmp_path / "study.toml").write_text(text)
    for _ in range(2):
        bp.run_study(settings, out=tmp_path, overwrite=True, progress=False)
        assert settings.read_text() == text
    bp.run_study(settings, out=tmp_path, overwrite=True, progress=False, cv=3)
    assert (tmp_path / "study.original.toml").read_text() == text
    assert "cv = 3" in settings.read_text()


@pytest.mark.parametrize("copied", ["*", "panel.json"])
def test_no_earlier_test_outlives_a_study_that_has_none(study, tmp_path, copied):
    for path in study[1].glob(copied):
        if path.is_file() and not path.name.startswith("."):
            shutil.copy(path, tmp_path)
    assert quick_study(study_table(24), out=tmp_path, overwrite=True).panel is None
    assert not (tmp_path / "panel.json").exists()
    assert (tmp_path / "panel.original.json").exists() == (copied == "panel.json")


def test_the_demo_replaces_no_other_table(tmp_path):
    (tmp_path / "wisconsin.csv").write_text("mine")
    assert "holds other data" in command("demo", "--out", tmp_path, "--overwrite", status=1)
    assert (tmp_path / "wisconsin.csv").read_text() == "mine"


def test_an_input_that_an_earlier_save_wrote_is_not_deleted(study, tmp_path):
    study[0].panel.validate(study_table(seed=1), "group").save(tmp_path)
    options = {"outcome": "is_case", "markers": "score", "overwrite": True}
    with pytest.raises(FileExistsError, match="is an input"):
        bp.run_study(tmp_path / "tables/calls.csv", out=tmp_path, **options)
