"""Sample with the engine that is named, and print every change to what all threads share.

Changes that are undone count too, as another thread would see them. It is a script because an
audit hook cannot be removed, and because much would be changed only the first time.
"""

import json
import logging
import sys
import warnings

import numba
import numpy as np

from bayespanel.model.diagnostics import diagnose
from bayespanel.model.engines.problem import Problem, Shrinkage
from bayespanel.outcomes.reading import read_outcome

changes = []


def note_event(event, arguments):
    if event in ("os.putenv", "os.unsetenv", "os.chdir"):
        changes.append(f"{event}{arguments}")


class WatchedSettings(type(numba.config)):
    def __setattr__(self, name, value):
        if getattr(self, name, None) != value:
            changes.append(f"numba.config.{name}")
        super().__setattr__(name, value)


class WatchedFilters(warnings.catch_warnings):
    def __enter__(self):
        changes.append("catch_warnings")
        return super().__enter__()


def settings():
    loggers = {"root": logging.root} | logging.root.manager.loggerDict
    configured = {
        f"logger {name}": (logger.level, logger.disabled, list(logger.handlers))
        for name, logger in loggers.items()
        if isinstance(logger, logging.Logger)
        and (logger.level or logger.disabled or logger.handlers)
    }
    return configured | {"warnings": list(warnings.filters), "numpy": np.geterr()}


def sample(engine, problem):
    if engine == "stan":
        from bayespanel.model.engines.stan import StanEngine, StanSampler

        sampler = StanSampler(StanEngine(), problem, [0, 1], 1)
    else:
        from bayespanel.model.engines.embedded.sampler import EmbeddedSampler

        sampler = EmbeddedSampler(problem, [0, 1], 1)
    draws = sampler.sample(20, 1).followed_by(sampler.sample(20, 1))
    diagnose(draws, problem.design, ["x"], "posterior", 40)


if __name__ == "__main__":
    design, outcome = np.linspace(-1, 1, 20)[:, None], read_outcome(np.arange(20) % 2)
    before = settings()
    sys.addaudithook(note_event)
    numba.config.__class__ = WatchedSettings
    warnings.catch_warnings = WatchedFilters
    sample(sys.argv[1], Problem(design, outcome, 1, 5.0, 2.5, Shrinkage(1.0, 1.0)))
    after = settings()
    changes += [name for name in before | after if before.get(name) != after.get(name)]
    print(json.dumps(changes))
