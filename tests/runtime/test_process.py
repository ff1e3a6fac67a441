"""A study leaves the user's process as it found it."""

import subprocess
import sys

from support import ROOT

SCRIPT = """if True:
    import logging, os, sys, threading, warnings
    import matplotlib, numpy, threadpoolctl
    from support import quick_study, study_table

    def state():
        loggers = logging.root, *map(logging.getLogger, ("cmdstanpy", "numba", "tornado"))
        return {
            "switch interval": sys.getswitchinterval(),
            "environment": dict(os.environ),
            "filters": list(warnings.filters),
            "matplotlib": {k: v for k, v in dict.items(matplotlib.rcParams) if k != "backend"},
            "pyplot": "matplotlib.pyplot" in sys.modules,
            "loggers": [(each.level, each.disabled, each.filters[:]) for each in loggers],
            "errors": numpy.geterr(),
            "random": numpy.random.get_state()[1].tolist(),
            "BLAS": [pool["num_threads"] for pool in threadpoolctl.threadpool_info()],
        }

    # Libraries set things as they load, so they are loaded first.
    import arviz_base, cmdstanpy, h5netcdf, numba, openpyxl, sklearn.mixture, sklearn.linear_model
    import matplotlib.figure, pandas, pyarrow.parquet, scipy.stats, xarray
    before = state()
    options = {"engine": sys.argv[1], "chains": 2, "size": 1, "n_jobs": 2}
    quick_study(study_table(100, 2), out=sys.argv[2], **options)
    print([name for name, value in state().items() if value != before[name]])
"""


def test_nothing_is_left_changed(engine, tmp_path):
    words = [sys.executable, "-c", SCRIPT, engine, tmp_path]
    assert subprocess.check_output(words, cwd=ROOT / "tests", text=True).strip() == "[]"
