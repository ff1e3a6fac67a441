"""A study that is killed, or loses a worker, ends with the same numbers."""

import os
import subprocess
import sys
import time

import joblib
import pytest
from distributed import Client, LocalCluster
from support import Traveller, command, simulate, stored_numbers

import bayespanel as bp


def start(study, out, *options):
    words = ["-m", "bayespanel", "run", study[1] / "study.toml", "--out", out, "--quiet", *options]
    return subprocess.Popen([sys.executable, *map(str, words)], stdout=subprocess.DEVNULL)


def wait_for(folder, pattern, process):
    while not any(folder.glob(f".unfinished/{pattern}")):
        assert process.poll() is None, f"the run ended before it wrote {pattern}"
        time.sleep(0.005)


def test_killed_at_three_stages(study, tmp_path):
    kept = {}
    for stage in "*/search*.json", "*/outer*.json", "stage/posterior.nc":
        process = start(study, tmp_path, "--jobs", 1)
        wait_for(tmp_path, stage, process)
        process.kill()
        process.wait()
        assert not (tmp_path / "study.json").exists()
        assert all(path.stat().st_mtime_ns == written for path, written in kept.items())
        kept = {path: path.stat().st_mtime_ns for path in tmp_path.glob(".unfinished/*/*-[0-9]*")}
    assert kept
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bp.PanelClassifier, "_sampler", None)  # every fit has been done
        bp.run_study(study[1] / "study.toml", out=tmp_path, progress=False)
    assert stored_numbers(tmp_path) == stored_numbers(study[1])
    assert not (tmp_path / ".unfinished").exists()


def test_other_settings_do_not_reuse_finished_fits(study, tmp_path):
    process = start(study, tmp_path, "--seed", 5)
    wait_for(tmp_path, "*/npc*.json", process)
    process.kill()
    process.wait()
    command("run", study[1] / "study.toml", "--out", tmp_path)
    assert stored_numbers(tmp_path) == stored_numbers(study[1])


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


def test_dask_with_a_worker_killed_halfway(study, tmp_path, client):
    workers = client.run(os.getpid)
    process = start(study, tmp_path, "--scheduler", client.scheduler.address)
    wait_for(tmp_path, "*/search*.json", process)
    holders = (held for key, held in client.who_has().items() if "same" in key and held)
    os.kill(workers[next(holders)[0]], 9)  # one that holds the table
    assert process.wait(300) == 0
    assert any(client.run(lambda: "bayespanel.selection.search" in sys.modules).values())
    assert stored_numbers(tmp_path) == stored_numbers(study[1])


def test_the_table_is_not_sent_to_dask_again_with_each_task(client):
    (X, y), model = simulate(), bp.PanelClassifier()
    tables = {folds: Traveller(X.to_numpy()) for folds in (2, 12)}
    with joblib.parallel_config(backend="dask"):
        for folds, table in tables.items():
            remote = bp.cross_evaluate(model, table, y, cv=folds, n_jobs=-1)
    assert 0 < tables[12].departures == tables[2].departures
    assert remote.lambda_bits == bp.cross_evaluate(model, table, y, cv=12).lambda_bits
