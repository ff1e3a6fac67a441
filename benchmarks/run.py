"""Run the benchmarks and simulations of docs/benchmarks.md and docs/validation.md.

With no section named, every timing is run. That takes about an hour.
"""

import argparse
import os
import platform
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from pathlib import Path

WALL_TIMINGS = {"price": "price.in_lassos", "large": "scaling.large"}
# These count CPU seconds of one thread, so two can run at once. The longest are first.
CPU_TIMINGS = {
    "samplers": "samplers.embedded",
    "projection": "workflows.projection",
    "stan": "samplers.stan",
    "scaling": "scaling.tenfold",
    "design-samplers": "designs.samplers",
    "design-studies": "designs.studies",
    "features": "features.beside_baselines",
}
ON_REQUEST = {
    "tall-study": "scaling.tall_study",
    "large-0.1.0": "scaling.large_in_first_release",
    "calibration": "exactness.calibration",
    "calibration-bends": "exactness.calibration_with_bends",
    "calibration-designs": "exactness.calibration_of_designs",
    "convergence": "exactness.convergence",
    "wide-noise": "exactness.wide_noise",
    "intervals": "intervals.coverage",
    "clinical-intervals": "intervals.clinical",
    "locked-intervals": "intervals.locked_tests",
    "confidence-sets": "confidence_sets.coverage",
    "guarantees": "guarantees.violations",
    "studies": "studies.conclusions",
    "promises": "promises.violations",
    "design-promises": "promises.designs",
    "thinning": "promises.thinning",
    "false-leads": "promises.false_leads",
    "prognosis": "designs.prognosis",
    "same-patients": "same_patients.specificity",
    "prediction": "prediction.log_loss",
    "locked-tests": "prediction.locked_tests",
    "wild-cells": "studies.wild_cells",
    "new-lots": "new_lots.promises",
    "held-out": "guarantees.held_out_numbers",
    "rejection": "rejection.comparison",
}


def run_apart(folder: Path, section: str) -> int:
    """Its output is held back, so that it is not mixed with another's."""
    done = subprocess.run(
        [sys.executable, __file__, folder, section], stdout=subprocess.PIPE, text=True
    )
    print(f"\n== {section}\n{done.stdout}", flush=True)
    return done.returncode


if __name__ == "__main__":
    sections = WALL_TIMINGS | CPU_TIMINGS | ON_REQUEST
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the public tables, as NAME.csv.gz")
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(sections)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(sections):
        parser.error(f"there is no section {', '.join(unknown)}")
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    for section in arguments.sections or WALL_TIMINGS:
        module, function = sections[section].split(".")
        getattr(import_module(module), function)(arguments.folder.resolve())
    if not arguments.sections:
        with ThreadPoolExecutor(2) as threads:
            sys.exit(max(threads.map(partial(run_apart, arguments.folder), CPU_TIMINGS)))
