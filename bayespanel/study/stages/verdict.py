"""What a study concludes from its stages: whether markers help, and whether a test is released."""

import sys
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from ...base.messages import listed
from ...data.columns import column_list
from ...data.splits import count_subjects
from ...decision.criterion import NPCResult
from ...decision.cross_fitting import FoldFit
from ...evidence.comparison import Comparison, paired_difference
from ...evidence.evaluation import Evaluation
from ...evidence.measures import towards_truth
from ...locked.panel import Panel
from ...model.summary import effective_markers
from ...outcomes.censored import CensoredOutcome
from ...selection.path import NEGLIGIBLE_BITS
from ..inputs.plan import Plan
from ..inputs.sides import COMPETING
from ..inputs.subjects import unit_of
from ..results.assessment import estimate_in
from ..results.design_wording import across_sites
from ..results.record import Headline, Record, StoredEstimate
from ..results.study import Study, assessment_of
from ..results.wording import answer, methods
from .appraisal import appraise
from .clinical import clinical_tables
from .evidence import Evidence
from .follow_up import follow_up
from .formula import appraise_formula
from .locking import Attempt
from .price import of_little_use
from .sites import left_out_sites
from .tables import tabulate

_LIBRARIES = ("bayespanel", "numpy", "scipy", "pandas", "scikit-learn", "numba", "cmdstanpy")
_CONFIDENT_LOG_ODDS = 5.0  # about 150 to 1


def _gains_likelihood(evidence: Comparison) -> bool:
    gain = evidence.difference("full")
    return gain.lower > 0 and gain.value > NEGLIGIBLE_BITS


def _ranks_better(evidence: Comparison) -> bool:
    """A second look, so it is strict. Unlike log-likelihood, C is not undone by one outlier."""
    full, baseline = evidence.evaluations["full"], evidence.evaluations["baseline"]
    return paired_difference(replace(full, confidence=0.999), baseline, full.headline[0]).lower > 0


def _is_informative(evidence: Comparison) -> bool:
    return _gains_likelihood(evidence) or _ranks_better(evidence)


def why_withheld(plan: Plan, test: Attempt | None) -> str:
    """Why there is no locked test, or "" if there is one.

    The evidence on all subjects has no say. It looks better when the held-out subjects are easy to
    call, which is just when their cut-off breaks its promise.
    """
    if test is None:
        return plan.target_note
    if test.panel is None:
        return (
            "There is no locked test, because gaps in the chosen markers left too few subjects: "
            f"{test.failure}"
        )
    if test.is_a_test:
        return ""
    if plan.settings.size == 0:
        return "There is no locked test, as its size is 0 and there is no covariate."
    among = "among the subjects left for training, " * test.panel.is_proved
    return f"There is no locked test: {among}no marker was shown to help."


def _sealed(plan: Plan, panel: Any) -> Any:
    named = {role: plan.findings.having(role)[:1] for role in ("outcome", "time")}
    changes: dict[str, Any] = plan.sides.stored_labels
    if plan.settings.continuous:
        changes = {"outcome": named["outcome"][0]}
    elif named["time"]:
        follow_up = {
            "time": named["time"][0],
            "competing_labels": plan.sides.labels_on(COMPETING) or None,
        }
        changes["design"] = panel.design.model_copy(update=follow_up)
    stated = plan.settings.units, plan.settings.assay_names, plan.findings.columns.index.tolist()
    return panel.model_copy(update=changes).described(*stated)


def _doubts_about(plan: Plan, panel: Panel, informative: bool) -> list[str]:
    problems = []
    if idle := [name for name in column_list(plan.search.forced) if name not in panel.markers]:
        problems.append(
            f"The locked test lacks {listed(idle)}, though it was forced: it does not vary "
            "among the training subjects."
        )
    if panel.markers and not informative:
        problems.append(
            "The locked test uses markers, though cross-validation does not show that any adds "
            "information. Its promise stands, but the markers may be there by chance."
        )
    return problems


def _overconfidence(full: Evaluation) -> list[str]:
    data = full.data
    right = towards_truth(data.sample, data.log_odds.mean(axis=0))
    worst = pd.Series(right, data.index)[data.outcome.weight > 0].nsmallest(3)
    if not len(worst := worst[worst < -_CONFIDENT_LOG_ODDS]):
        return []
    return [
        "The markers clearly raise C, but confidently wrong predictions leave the gain in "
        f"log-likelihood in doubt. Check the values and labels of rows {listed(worst.index)}."
    ]


def _no_result_share(plan: Plan, panel: Panel) -> float:
    scored = panel.predict(plan.cohort.X).iloc[:, 0].notna().sum()
    return float(1 - scored / (len(plan.cohort.X) + plan.n_without_covariates))


def _headline(
    plan: Plan, weighed: Evidence, tables: dict[str, pd.DataFrame], panel: Any, is_refitted: bool
) -> Headline:
    (path, evidence), own = weighed, tables["performance"].iterrows() if is_refitted else ()
    full, baseline = path.full, evidence.evaluations["baseline"]
    informative, effective = _is_informative(evidence), effective_markers(path.search.model_.draws_)
    estimates = {name: full.estimate(name) for name in (*full.headline, "calibration_slope")}
    estimates |= {f"baseline_{name}": baseline.estimate(name) for name in full.headline}
    return Headline(
        markers_add_information=informative,
        gain_over_baseline_bits=StoredEstimate.of(evidence.difference("full")),
        **{name: StoredEstimate.of(estimate) for name, estimate in estimates.items()},
        effective_markers=effective and StoredEstimate.of(effective),
        ranking=path.ranking,
        suggested_size=path.suggested_size if informative else path.sizes[0],
        locked_markers=panel.markers if panel else None,
        locked_test={name: StoredEstimate.of(estimate_in(row)) for name, row in own},
        no_result_share=_no_result_share(plan, panel) if panel else None,
        converged=bool(tables["convergence"]["converged"].all()),
    )


def _unconverged(fits: pd.DataFrame) -> list[str]:
    if not len(failed := fits[~fits["converged"]]):
        return []
    first = failed.iloc[0]
    count = f"{len(failed)} of {len(fits)} fits"
    return [f"{count} did not converge. In {first.name[0]}: {first['message']}"]


def _record(plan: Plan, **found: Any) -> Record:
    outcome, levels = plan.cohort.outcome, {target.name: target.level for target in plan.targets}
    cases, controls = (int(np.sum(getattr(outcome, n, 0))) for n in ("is_case", "is_control"))
    return Record(
        versions={name: version(name) for name in _LIBRARIES} | {"python": sys.version.split()[0]},
        data_sha256=plan.data_sha256,
        settings=plan.settings,
        case=plan.sides.case_name,
        control=plan.sides.control_name,
        n_cases=cases,
        n_controls=controls,
        n_unclassed=len(outcome) - cases - controls,
        n_subjects=count_subjects(np.ones(len(outcome), bool), plan.cohort.groups),
        unit="matched set" if plan.settings.matched_sets else unit_of(plan.settings.groups),
        n_without_covariates=plan.n_without_covariates,
        n_markers=len(plan.findings.having("marker")),
        n_folds=plan.n_folds,
        covariates=plan.findings.having("covariate"),
        sensitivity=levels.get("sensitivity"),
        specificity=levels.get("specificity"),
        prevalence=plan.prevalence,
        comparator=plan.asked.rule and str(plan.asked.rule),
        target_note=plan.target_note,
        notes=plan.notes,
        **found,
    )


def conclude(
    plan: Plan,
    weighed: Evidence,
    criterion: NPCResult | None,
    test: Attempt | None,
    without_sites: list[FoldFit],
) -> Study:
    (path, evidence), outcome = weighed, plan.cohort.outcome
    why_no_test, panel, appraisal = why_withheld(plan, test), None, None
    if test is not None and not why_no_test:
        panel = _sealed(plan, test.panel)
        appraisal = None if plan.settings.continuous else appraise(plan, test, panel)
    tables = tabulate(plan, weighed, criterion, test, appraisal, without_sites)
    informative, more = _is_informative(evidence), []
    problems = _unconverged(tables["convergence"]) + plan.problems
    if not plan.settings.continuous:
        tables |= clinical_tables(plan, path.full, test, panel, appraisal)
        if informative and not _gains_likelihood(evidence) and not path.full.data.is_matched:
            problems += _overconfidence(path.full)
    elif panel is not None and test is not None and test.refits:
        tables["performance"], unseen = appraise_formula(plan, test, panel)
        tables["predictions"]["test_prediction"] = np.tile(unseen, plan.settings.repeats)
    if panel is not None:
        problems += _doubts_about(plan, panel, informative)
        if appraisal is not None:
            problems += of_little_use(plan, panel, appraisal.rates, tables["price"])
    if isinstance(outcome, CensoredOutcome):
        timed = follow_up(outcome, path.full.data.log_odds[0], panel, appraisal and appraisal.calls)
        tables, more, problems = tables | timed.tables, timed.sentences, problems + timed.problems
    if outcome.site is not None:
        tables["sites"] = left_out_sites(plan, test, without_sites)
        more += across_sites(tables["sites"], panel, is_left_out=True)
    is_refitted = appraisal is not None or "test_prediction" in tables["predictions"]
    record = _record(
        plan,
        may_bend="bend" in tables["effects"],
        why_no_test=why_no_test,
        problems=problems,
        headline=_headline(plan, weighed, tables, panel, is_refitted),
    )
    found = assessment_of(record, tables)
    words = {
        "summary": answer(record, panel, found, more),
        "methods": methods(record, panel, found, tables),
    }
    return Study(
        record.model_copy(update=words), tables, path.search.model_, panel, plan.record.source
    )
