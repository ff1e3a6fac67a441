"""What differs on macOS and Windows, with stand-ins for their folders and conventions."""

import ntpath
import os
import subprocess
import tempfile
import tomllib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import typer.core
from platformdirs.macos import MacOS
from support import command, study_table

import bayespanel as bp
from bayespanel.data.reading.source import TableSource
from bayespanel.model.engines import cmdstan
from bayespanel.study.inputs import settings_file
from bayespanel.study.inputs.settings import Settings


def built(folder, version="2.39.0"):
    (folder / "bin").mkdir(parents=True)
    (folder / "bin" / "stanc").touch()
    (folder / "makefile").write_text(f"CMDSTAN_VERSION := {version}\n")
    return folder


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


@pytest.fixture
def mac(monkeypatch, tmp_path):
    """With no conda, and an installer that makes CmdStan's folders in the place of cmdstanpy."""

    def install(words, check):
        assert "cmdstanpy.install_cmdstan" in words
        for version in "2.9.0", "2.99.0-rc1", "2.99.0":
            built(Path(words[words.index("--dir") + 1], f"cmdstan-{version}"), version)
        return subprocess.CompletedProcess(words, 0)

    for name in "CMDSTAN", "XDG_DATA_HOME":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(cmdstan, "user_data_path", lambda *a, **k: MacOS(*a, **k).user_data_path)
    monkeypatch.setattr(subprocess, "run", install)
    return tmp_path


def test_stan_is_installed_where_there_is_no_space_and_an_old_one_is_passed_over(mac):
    built(mac / ".cmdstan" / "cmdstan-2.33.1", "2.33.1")
    with pytest.raises(FileNotFoundError, match=r"older than 2\.37.*install-stan"):
        cmdstan.find_cmdstan()
    assert "Application Support" in str(cmdstan.user_data_path("bayespanel"))
    assert cmdstan.install_cmdstan() == cmdstan.find_cmdstan() == mac / ".bayespanel/cmdstan-2.99.0"


def test_a_home_with_a_space_needs_another_folder(mac, monkeypatch):
    monkeypatch.setenv("HOME", str(mac / "first last"))
    with pytest.raises(ValueError, match=r"has a space.*--dir"):
        cmdstan.install_cmdstan()
    assert cmdstan.install_cmdstan(mac / "stan") == cmdstan.find_cmdstan()


def test_a_stated_cmdstan_that_is_too_old_is_refused(tmp_path):
    environment = os.environ | {"CMDSTAN": str(built(tmp_path / "old", "2.36.0"))}
    assert "older than 2.37" in command("install-stan", env=environment, status=1)


def test_condas_windows_tools_are_found_and_no_space_reaches_make(tmp_path, monkeypatch):
    library, scratch = tmp_path / "Library", tmp_path / "first last"
    (compiler := built(library / "bin" / "cmdstan").with_name("x86_64-w64-mingw32-g++.exe")).touch()
    script(library / "usr/bin/make", 'for target; do :; done; echo "$1 $PATH" > $target')
    scratch.mkdir()
    monkeypatch.setenv("CMDSTAN", str(library / "bin" / "cmdstan"))
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.setattr(cmdstan, "writable_cache", lambda: scratch)
    assert cmdstan.compiled("").read_text().startswith(f"CXX={compiler} {library / 'bin'}:")


def test_stans_complaint_is_no_traceback(stan, tmp_path):
    study_table().to_csv(tmp_path / "table.csv", index=False)
    program = Path(__file__).parents[1] / "docs/examples/positive_effects.stan"
    (tmp_path / "study.toml").write_text(f"outcome = 'group'\n[engine]\nprogram = '{program}'\n")
    words = "run", "table.csv", "--settings", "study.toml", "--case", "case", "--quiet"
    assert "typical_effect" in command(*words, cwd=tmp_path, status=1)


def test_a_wildcard_is_for_columns_on_windows_too(tmp_path, monkeypatch):
    study_table().assign(panel_score=np.arange(240) % 7).to_csv(tmp_path / "panel.csv", index=False)
    words = "check panel.csv --outcome group --case case --exclude panel*"
    monkeypatch.setattr(typer.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    assert "Left out (excluded): 'panel_score'" in command(*words.split(), cwd=tmp_path)


def test_a_study_from_windows_has_paths_for_any_system(tmp_path, monkeypatch):
    monkeypatch.setattr(settings_file, "os", SimpleNamespace(path=ntpath, sep="\\"))
    source = TableSource(path=tmp_path / "data" / "table.csv")
    settings = Settings.checked(outcome="y", engine={"program": str(tmp_path / "own.stan")})
    written = tomllib.loads(settings_file.to_toml(settings, source, tmp_path / "results"))
    assert written["table"]["path"] == "../data/table.csv"
    assert written["engine"]["program"] == "../own.stan"


def test_backslashes_are_read_or_explained(tmp_path):
    (tmp_path / "data").mkdir()
    study_table().to_csv(tmp_path / "data" / "table.csv", index=False)

    def check(path):
        (tmp_path / "study.toml").write_text(f"outcome = 'group'\ncase = 'case'\ntable = {path}")
        return bp.check_study(tmp_path / "study.toml")

    assert len(check(r"'data\table.csv'").cohort.X) == 240
    for path in r'"data\table.csv"', r'"C:\Users\table.csv"':
        with pytest.raises(ValueError, match="with / between its folders"):
            check(path)
