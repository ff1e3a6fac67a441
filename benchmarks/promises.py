"""How often the test that a study releases breaks its promise, by each method of cutting."""

from pathlib import Path

import cohorts
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from populations import Population, TableAsPopulation, true_rates
from timing import show

import bayespanel as bp
from bayespanel.base.cautions import silenced
from bayespanel.outcomes.reading import designed, read_outcome
from bayespanel.runtime.blas import single_threaded_blas
from bayespanel.study.stages.evidence import Execution
from bayespanel.study.stages.locking import choose_test

STUDIES = 500
NINETY = {"sensitivity": 0.9}
CROSS_FITTED = {"cutoff_method": "cross-fitted"}
EVERY_MARKER = {"size": "all"} | CROSS_FITTED


def settings_to_try(folder: Path) -> dict[str, tuple]:
    """Most sizes are ones at which the umbrella's bound is tight, and so has nothing to spare."""

    def table(name: str, cases: int, controls: int) -> TableAsPopulation:
        return TableAsPopulation(name, folder, cases, controls)

    return {
        "cancerseek": (table("cancerseek", 29, 29), NINETY),
        "cancerseek, all markers": (table("cancerseek", 29, 29), NINETY | EVERY_MARKER),
        "Wisconsin": (table("wisconsin", 14, 28), {}),
        "pancreatic urine, with gaps": (table("pancreatic_urine", 22, 44), {}),
        "weak: one of 10 at 0.75 SD": (Population(22, 40, 10, (0.75,)), {}),
        "weak: one of 10 at 0.5 SD": (Population(60, 60, 10, (0.5,)), {}),
        "dense: 20 at 0.4 SD": (Population(29, 29, 20, (0.4,) * 20), NINETY),
        "dense, all markers": (Population(14, 14, 20, (0.4,) * 20), EVERY_MARKER),
        "three of 10, skewed": (Population(14, 14, 10, (1.5, -1.2, 1.0)), {}),
        "tied": (Population(22, 22, 6, (1.5, -1.2), graded=True), {}),
        "gaps": (Population(26, 26, 10, (1.5, -1.2, 1.0), gaps=0.05), {}),
        "1 to 4 rows a subject": (Population(22, 22, 10, (1.2, 0.8), rows=(1, 2, 4)), {}),
        "a specificity": (Population(40, 61, 8, (1.0, -0.8)), {"specificity": 0.9} | CROSS_FITTED),
        "a grey zone": (
            Population(26, 26, 8, (1.2, -1.0)),
            {"sensitivity": 0.8, "specificity": 0.8},
        ),
    }


def released_test(population, options: dict, seed: int) -> dict:
    """Steps 1 and 5 of a study, which alone settle its test."""
    table = population.study(np.random.default_rng([seed, 2]))
    try:
        plan = bp.check_study(table, **population.settings | options, random_state=seed)
    except bp.TooFewSubjects:  # in a cohort, the number of cases is a matter of chance
        return {"method": "none"}
    with single_threaded_blas, silenced(bp.ConvergenceWarning):
        test = choose_test(plan, Execution()).run(None, "")
    if test is None or not test.is_a_test:
        return {"method": "none"}
    panel = test.panel
    if plan.settings.continuous:
        panel, promises = panel.sealed(outcome=plan.settings.outcome), [panel.interval]
        levels = {"coverage": panel.interval.coverage}
    else:
        promises = panel.guarantees
        levels = {each.measure: each.at_least for each in promises}
    rates = true_rates(panel, population)
    return rates | {
        "method": panel.cutoff_method,
        "panel": panel,
        "markers": len(panel.markers),
        "broken": any(rates[measure] < level for measure, level in levels.items()),
        "bound": 1 - np.prod([1 - each.violation_bound for each in promises]),
    }


def _some_tests(population, options: dict, seeds: np.ndarray) -> list[dict]:
    return [released_test(population, options, int(seed)) for seed in seeds]


def released_tests(population, options: dict, studies: int) -> pd.DataFrame:
    batches = np.array_split(np.arange(studies), 10)
    found = Parallel(n_jobs=-1)(delayed(_some_tests)(population, options, b) for b in batches)
    return pd.DataFrame([test for batch in found for test in batch]).query("method != 'none'")


def by_method(population, options: dict, studies: int) -> list[dict]:
    tests = released_tests(population, options, studies).drop(columns="panel")
    return [
        {"method": method, "released": len(own)}
        | own.drop(columns="method").astype(float).mean().to_dict()
        for method, own in tests.groupby("method")
    ]


def violations(folder: Path) -> None:
    rows = [
        {"population": name, "cases": setting[0].cases} | row
        for name, setting in settings_to_try(folder).items()
        for row in by_method(*setting, STUDIES)
    ]
    show(f"Broken promises among the tests released by {STUDIES} studies a population", rows)


DESIGN_STUDIES = 200
EIGHTY = {"sensitivity": 0.8}
DESIGNS = {
    "40% censored": (cohorts.Censored(300), EIGHTY),
    "the same, small": (cohorts.Censored(130), EIGHTY | CROSS_FITTED),
    "competing events, a specificity": (
        cohorts.Censored(220, competing_rate=0.06),
        {"specificity": 0.8},
    ),
    "matched": (cohorts.Matched(180), EIGHTY),
    "matched, small": (cohorts.Matched(69), EIGHTY | CROSS_FITTED),
    "two-phase": (cohorts.TwoPhase(200), EIGHTY),
    "two-phase, small": (cohorts.TwoPhase(90), EIGHTY | CROSS_FITTED),
    "five sites": (cohorts.Sites(160), EIGHTY),
    "continuous": (cohorts.Measured(120), {}),
    "continuous, small": (cohorts.Measured(32), {"coverage": 0.9} | CROSS_FITTED),
}


def designs(_: Path) -> None:
    rows = []
    for name, setting in DESIGNS.items():
        rows += [{"population": name} | row for row in by_method(*setting, DESIGN_STUDIES)]
        print(*rows[-1].values(), flush=True)
    show(f"Broken promises among the tests released by {DESIGN_STUDIES} studies a design", rows)


def false_leads(_: Path) -> None:
    """Tests released where no marker matters, and panels with a marker that only tells sites."""
    rows, studies = [], DESIGN_STUDIES // 2
    for kind in (
        cohorts.Censored,
        cohorts.Matched,
        cohorts.TwoPhase,
        cohorts.Sites,
        cohorts.Measured,
    ):
        tests = released_tests(kind(200, strength=0.0), {}, studies)
        rows.append({"design": kind.__name__, "released": len(tests) / studies})
    show(f"No signal, {studies} studies a design", rows)
    rows = []
    for name, options in {"--site": {}, "no --site": {"site": None}}.items():
        panels = released_tests(cohorts.Sites(300), options, studies)["panel"]
        chosen = pd.Series([m for panel in panels for m in panel.markers]).value_counts()
        rows.append({"study": name, "released": len(panels)} | chosen.sort_index().to_dict())
    show("Panels with each marker. m0 and m1 matter, and m7 only tells sites apart", rows)


def _thinned_cut(population, seed: int, target: bp.Sensitivity) -> bp.Cutoff:
    rng = np.random.default_rng([seed, 3])
    table = population.study(rng)
    y = table.get("ill")
    if y is None:
        y = bp.TimeToEvent(table["years"], table["status"] == "event", cohorts.HORIZON)
    outcome = designed(read_outcome(y), sampling_weights=table.get("weight"))
    scores = table["m0"][outcome.is_case & outcome.fair].dropna()
    return bp.np_cutoff(rng.permutation(scores)[:30], target)


def thinning(_: Path) -> None:
    """The cut-off alone, on one marker, so that there can be many more studies."""
    rows, target, studies = [], bp.Sensitivity(0.8), 5000
    for population in cohorts.Censored(300), cohorts.Censored(200), cohorts.TwoPhase(200):
        limit = population.everyone.query("ill == 1")["m0"].quantile(target.alpha)
        cuts = [_thinned_cut(population, seed, target) for seed in range(studies)]
        broken = np.mean([cut.threshold > limit for cut in cuts])
        bound = np.mean([cut.violation_bound for cut in cuts])
        rows.append({"population": population, "broken": broken, "bound": bound})
    show(f"Cut-offs on 30 thinned cases, {studies} studies a row", rows)
