"""Run the benchmarks and simulations of docs/benchmarks.md and docs/validation.md.

With no section named, every timing is run. That takes over an hour.
"""

import argparse
import os
import platform
from importlib import import_module
from pathlib import Path

TIMINGS = {
    "price": "price.in_lassos",
    "large": "scaling.large",
    "samplers": "samplers.embedded",
    "scaling": "scaling.tenfold",
    "features": "features.beside_baselines",
    "design-samplers": "designs.samplers",
    "design-studies": "designs.studies",
    "projection": "workflows.projection",
    "stan": "samplers.stan",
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

if __name__ == "__main__":
    sections = TIMINGS | ON_REQUEST
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the public tables, as NAME.csv.gz")
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(sections)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(sections):
        parser.error(f"there is no section {', '.join(unknown)}")
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    for section in arguments.sections or TIMINGS:
        module, function = sections[section].split(".")
        getattr(import_module(module), function)(arguments.folder.resolve())
