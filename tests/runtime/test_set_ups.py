"""Clusters, containers and caches as users have them."""

import os
import subprocess
import sys

import joblib
import numpy as np
import pytest
from distributed import Client
from support import quick_study, simulate, stored_numbers, study_table

import bayespanel as bp
from bayespanel.runtime import memory
from bayespanel.runtime.runner import affordable_workers, run_tasks

GIB = 2**30


@pytest.fixture(scope="module")
def one_thread():
    options = {"n_workers": 1, "threads_per_worker": 1, "memory_limit": 3 * GIB}
    with Client(**options, dashboard_address="127.0.0.1:0", host="127.0.0.1") as client:
        yield client


@pytest.fixture
def on_one_thread(one_thread):
    with one_thread.as_current(), joblib.parallel_config(backend="dask"):
        yield one_thread


def test_a_lone_worker_does_the_work(on_one_thread, fitted):
    model, X, y = fitted
    (worker,) = on_one_thread.run(os.getpid).values()
    assert run_tasks(os.getpid, [(), ()], n_jobs=None, label="") == [worker, worker]
    assert np.array_equal(bp.PanelClassifier().fit(X, y).predict_risk(X), model.predict_risk(X))


def test_a_fit_that_is_itself_on_the_lone_worker_does_not_wait_for_it(on_one_thread):
    model = bp.PanelClassifier(converge_on="predictions")
    with joblib.parallel_config(backend="dask"):
        (found,) = joblib.Parallel(2)([joblib.delayed(model.fit)(*simulate())])
    assert found.diagnostics_.converged


def test_a_workers_error_reaches_the_caller(on_one_thread):
    with pytest.raises(ValueError, match="invalid literal"):
        run_tasks(int, [("1",), ("one",)], n_jobs=None, label="")


def test_a_fit_must_suit_a_workers_memory_and_not_the_clients(on_one_thread, monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "1024")
    assert affordable_workers(-1, GIB / 2, 2 * GIB, "") == 1
    with pytest.raises(ValueError, match=r"a worker's thread may use 3\.0 GiB"):
        affordable_workers(-1, GIB / 2, 4 * GIB, "")


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", {"memory.max": 2**28}),
        ("0::/job/step", {"job/memory.max": 2**28, "job/step/memory.max": "max"}),
        ("3:cpu,cpuacct:/a\n2:memory:/a", {"memory/a/memory.limit_in_bytes": 2**28}),
        ("2:memory:/docker/1f", {"memory/memory.limit_in_bytes": 2**28}),
    ],
)
def test_a_control_groups_limit_is_found(membership, files, tmp_path, monkeypatch):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(memory, "_ROOT", tmp_path)
    assert memory.memory_allowed() == 2**28


@pytest.mark.parametrize("stated", [{"MEM_PER_NODE": 200}, {"MEM_PER_CPU": 50, "CPUS_ON_NODE": 4}])
def test_slurms_limit_is_kept(stated, monkeypatch):
    for name, value in stated.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    with pytest.raises(ValueError, match=r"may use 0\.2 GiB"):
        bp.check_study(study_table(), outcome="group", case="case")


def test_fewer_fits_run_at_once_where_memory_is_short(study, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "384")
    options = {"id": "id", "covariates": ["sex"], "target": bp.Sensitivity(0.9), "n_jobs": 4}
    quick_study(study[1].parent / "table.csv", out=tmp_path, progress=True, **options)
    assert "with memory for 1 fit at once" in capsys.readouterr().err
    assert stored_numbers(tmp_path) == stored_numbers(study[1])


# The sampler is loaded in its usual way, but for a kernel that compiles at once.
TINY_KERNEL = """
from bayespanel.model.engines.embedded import compiler, sampler

@compiler.entry_point
def twice(x):
    return 2 * x

def run_one_iteration():
    assert twice(2) == 4

def load():
    sampler.run_one_iteration, sampler.__name__ = run_one_iteration, __name__
    sampler.load_kernels()
    print(compiler.cache_folder(), sum(twice.stats.cache_hits.values()))
"""


def load_tiny_kernel(home, **environment):
    """Returns the cache folder, whether the kernel came from it, and what was said."""
    (home / "tiny.py").write_text(TINY_KERNEL)
    code = f"import sys, pathlib; sys.path += [{str(home)!r}, pathlib.Path()]"
    code += "; import tiny; tiny.load()"
    usual = {name: text for name, text in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment = usual | {name: str(value) for name, value in environment.items()}
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    folder, hits = done.stdout.rsplit(maxsplit=1)
    return type(home)(folder), hits == "1", done.stderr


def test_the_stated_cache_is_used_and_mended(tmp_path):
    folder, loaded, _ = load_tiny_kernel(tmp_path, NUMBA_CACHE_DIR=tmp_path / "stated")
    assert loaded
    assert folder.parent == tmp_path / "stated"
    (code,) = folder.glob("*.nbc")
    code.write_bytes(code.read_bytes()[:-50])
    _, loaded, said = load_tiny_kernel(tmp_path, NUMBA_CACHE_DIR=tmp_path / "stated")
    assert loaded
    assert "Compiling" in said


def test_a_home_that_cannot_be_written_only_costs_time(tmp_path):
    (home := tmp_path / "home").touch()  # nothing can be made inside a file, even by root
    folder, loaded, said = load_tiny_kernel(tmp_path, HOME=home, XDG_CACHE_HOME=home)
    assert loaded
    assert "cannot be written" in said
    assert not folder.exists()


def test_no_kernel_is_kept_inside_the_installation():
    from bayespanel.evidence.confidence_sets.kernels import squared_norms
    from bayespanel.model.engines.embedded.iteration import advance

    for kernel in squared_norms, advance:
        assert not kernel.stats.cache_path.startswith(bp.__path__[0])
