"""A study's answer, and its methods, in plain sentences."""

from collections.abc import Mapping
from typing import Any

from ...base.messages import counted
from ...decision.cross_fitting import FOLDS
from ...locked.frozen import Frozen
from ...locked.panel import Guarantee, Panel
from ...selection.size import ENOUGH_POWER
from ..inputs.sides import COMPETING
from .assessment import OVERALL, Assessment
from .clinical_wording import (
    against_comparator,
    discrimination,
    in_subgroups,
    in_words,
    predictive_values,
    what_it_uses,
)
from .design_wording import accuracy, design_methods, model_name
from .record import Record


def _baseline(record: Record) -> str:
    settings = record.settings
    known = [f"the covariates ({in_words(record.covariates)})"] if record.covariates else []
    known += ["the site"] * bool(settings.site) + ["the matching"] * bool(settings.matched_sets)
    return (
        " and ".join(known) or f"knowing only the {'mean' if settings.continuous else 'prevalence'}"
    )


def _measures(record: Record) -> tuple[str, str, str]:
    """The first alone, both, and the baseline's."""
    found = record.headline
    if found.baseline_r_squared and found.baseline_rmse:
        first = f"R² is {found.r_squared:.2f}"
        alone = f"{found.baseline_r_squared.value:z.2f} and {found.baseline_rmse.value:.3g}"
        return first, f"{first} and the root mean squared error is {found.rmse:.3g}", alone
    assert found.baseline_c_statistic
    assert found.baseline_lambda_bits
    name = "C within sets" if record.settings.matched_sets else "C"
    return (
        f"{name} is {found.c_statistic:.2f}",
        f"{name} is {found.c_statistic:.3f} and the expected information for discrimination, Λ, "
        f"is {found.lambda_bits:.1f} bits",
        f"{found.baseline_c_statistic.value:.2f} and {found.baseline_lambda_bits.value:z.1f} bits",
    )


def _evidence(record: Record, panel: Frozen | None) -> list[str]:
    found, baseline, (first, both, alone) = record.headline, _baseline(record), _measures(record)
    if record.n_without_covariates:
        rows = counted(record.n_rows, "row")
        baseline += f", in the {rows} that have them ({record.n_without_covariates:,} do not)"
    gain = f"cross-validated log-likelihood changes by {found.gain_over_baseline_bits:+.1f} bits"
    if not found.markers_add_information:
        return [
            f"No marker is shown to add information beyond {baseline}: with all "
            f"{record.n_markers:,}, {gain}, and {first}."
        ]
    alone = f", against {alone} without them" * bool(record.covariates)
    if not (found.gain_over_baseline_bits.lower or 0) > 0:
        gain = f"they clearly raise {first.split()[0]}, and {gain}"
    sentences = [
        f"The markers add information beyond {baseline}: {gain}.",
        f"With all {counted(record.n_markers, 'marker')}, cross-validated {both}{alone}.",
    ]
    return sentences + _ranking(record, panel)


def _ranking(record: Record, panel: Frozen | None) -> list[str]:
    size, ranking = record.headline.suggested_size, record.headline.ranking
    if size is None:
        return [f"No panel of up to {len(ranking)} markers predicts as well as the full model."]
    if not size:
        return []
    enough = f"panel of {counted(size, 'marker')} predicts about as well as the full model"
    if panel is not None and set(panel.markers) == set(ranking[:size]):
        return [f"A {enough}, and on all subjects the search picks the locked test's own."]
    picks = f"on all subjects the search picks {in_words(ranking[:size])}"
    return [f"Exploratory{', and not the locked test' * bool(panel)}: a {enough}, and {picks}."]


def _locked_test(record: Record, panel: Any, found: Assessment | None) -> list[str]:
    name, bound = ("formula", "interval") if found is None else ("test", "cut-off")
    built = f"without the subjects who set its {bound}" if panel.is_proved else "on all subjects"
    sentences = [
        f"The locked {name} uses {what_it_uses(panel)}. It was built {built}.",
        panel.promise,
    ]
    if found is not None:
        sentences += _error_rates(record, found)
    elif record.headline.locked_test:
        sentences.append(f"Cross-validated, its {accuracy(record.headline.locked_test)}")
    if record.headline.no_result_share:
        sentences.append(
            f"A missing value leaves {record.headline.no_result_share:.1%} of these subjects with "
            "no result."
        )
    return sentences


def _error_rates(record: Record, found: Assessment) -> list[str]:
    sentences = []
    rates, estimated = found.performance, "Allowing for its having been trained on these subjects,"
    if found.has_grey_zone:
        sentences.append(
            f"{estimated} it rules in {rates['sensitivity']:.0%} of cases and rules out "
            f"{rates['specificity']:.0%} of controls; {rates['indeterminate_in_cases']:.0%} of "
            f"cases and {rates['indeterminate_in_controls']:.0%} of controls are indeterminate."
        )
    elif found.has_calls:
        own = (f"its {name} is {rates[name]:.1%}" for name in ("sensitivity", "specificity"))
        sentences.append(f"{estimated} {' and '.join(own)}.")
    else:
        sentences.append(
            "There were too few subjects to refit it, so its own error rates are not known."
        )
    if found.has_calls:
        sentences.append(f"Cross-validated, its {discrimination(found)}")
        sentences += predictive_values(found, record.settings.prevalence is not None)
    return sentences


def answer(record: Record, panel: Any, found: Assessment | None, more: list[str]) -> list[str]:
    """`more` is what the design has to add."""
    evidence = _evidence(record, panel)
    questions = more + (against_comparator(found) + in_subgroups(found) if found else [])
    if panel is None:
        return [*evidence, record.why_no_test, *questions]
    return _locked_test(record, panel, found) + questions + evidence


def participants(record: Record) -> str:
    units, is_grouped = counted(record.n_subjects, record.unit), record.n_subjects < record.n_rows
    if record.settings.continuous:
        return f"{record.n_rows:,} rows from {units}" if is_grouped else units
    who = f"{record.n_cases:,} cases and {record.n_controls:,} controls"
    if record.settings.matched_sets:
        return f"{who} in {units}"
    if is_grouped:
        who = f"{record.n_cases:,} case rows and {record.n_controls:,} control rows"
    who += f", with {record.n_unclassed:,} censored before the horizon" * bool(record.n_unclassed)
    return f"{who} from {units}" if is_grouped else who


def setters(record: Record, panel: Panel, guarantee: Guarantee) -> str:
    """Who set a cut-off, and how many more would have but for a gap."""
    side, spare = (
        "case" if guarantee.measure == "sensitivity" else "control",
        guarantee.held_out_without_result,
    )
    total = guarantee.held_out + (spare or 0)
    kind = "held-out " * panel.is_proved
    whom = counted(total, f"{kind}{side}")
    if record.n_subjects < record.n_rows:
        whom = f"one {side} row from each of {counted(total, f'{kind}{record.unit}')}"
    return f"{whom} ({guarantee.held_out:,} with a result)" if spare else whom


def _locking(record: Record, panel: Any) -> str:
    settings = record.settings
    size = {
        "auto": f"the smallest with {ENOUGH_POWER:.0%} of the best panel's explanatory power",
        "cv": f"chosen by {settings.inner_cv}-fold cross-validation",
        "npc": "chosen by the Neyman-Pearson criterion",
        "all": "not reduced",
    }.get(str(settings.size), "fixed in advance")
    if settings.continuous:
        whom = "held-out subjects" if panel.is_proved else "subjects, cross-validated"
        return (
            f" The final formula's size was {size}. The half-width of its interval was the order "
            f"statistic [5] of the absolute errors of {panel.interval.held_out:,} {whom}."
        )
    who = " and ".join(setters(record, panel, guarantee) for guarantee in panel.guarantees)
    if panel.is_proved:
        cut = f"set by the umbrella algorithm [5] on {who}, kept out of fitting and selection"
    else:
        cut = (
            f"cross-fitted: the umbrella algorithm's rank [5] was taken among the {FOLDS}-fold "
            f"cross-validated scores of {who}, and carried over by regression to the score fitted "
            "to all subjects, a method that is checked by simulation and not proved"
        )
    return (
        f" The final test's size was {size}, and its cut-off was {cut}. Its error rates were its "
        "apparent ones, less the optimism found by refitting it without each of "
        f"{settings.outer_splits if panel.is_proved else FOLDS} folds."
    )


def _questions(found: Assessment) -> str:
    text = " Its C-statistic and calibration came from those refits' predictions." * found.has_calls
    if (contest := found.contests.get(OVERALL)) is not None:
        ways = {
            "c_statistic": "the paired difference in C (with DeLong's variance)",
            "matched_sensitivity": "sensitivity at the same specificity",
            "sensitivity": "McNemar's exact test at each test's own cut-off",
            "net_benefit": "net benefit",
        }
        text += (
            f" The {found.name} was compared with {found.comparator}, on cross-validated "
            "predictions and among subjects with both results, by "
            f"{in_words([way for measure, way in ways.items() if measure in contest.index])}."
        )
    if len(groups := found.subgroups):
        columns = in_words(groups.index.unique("column").tolist())
        text += (
            f" The {found.name} was assessed by {columns}, with no allowance for the number of "
            "groups; a group of one class was set against all of the other class."
        )
    return text


def methods(record: Record, panel: Any, found: Assessment | None, tables: Mapping[str, Any]) -> str:
    """A paragraph for a paper. Numbers in brackets refer to the report's list of references."""
    settings = record.settings
    prior = {
        "RegularizedHorseshoe": "a regularised horseshoe prior [1]",
        "Horseshoe": "a horseshoe prior [1]",
        "HierarchicalNormal": "a hierarchical normal prior",
    }[settings.prior.kind]
    stated = ", ".join(
        f"{name} = {value:g}" for name, value in settings.prior.stated().items() if name != "kind"
    )
    engine = "Hamiltonian and Gibbs moves" if settings.engine == "embedded" else "Stan"
    if settings.program:
        prior, stated = "the prior of a custom Stan program", ""
    logs = {
        "auto": "Extreme values were winsorised, and skewed markers and covariates log-transformed",
        "log": "Extreme values were winsorised, and markers and covariates log-transformed",
        "none": "No value was transformed",
    }
    transform = (
        logs[settings.marker_transform]
        if isinstance(settings.marker_transform, str)
        else "Markers were transformed as listed in the settings"
    )
    grouped = (
        f", keeping together the rows of each of {record.n_subjects:,} {record.unit}s, which "
        "shared a weight of 1 within each class"
    ) * (record.n_subjects < record.n_rows and not settings.matched_sets)
    measures = "the C-statistic and the expected information for discrimination [3]"
    measures = "R² and calibration" if settings.continuous else measures
    again = f", repeated {settings.repeats} times" * (settings.repeats > 1)
    search = {"forward": "forward search", "lasso": "a lasso path", "backward": "backward removal"}[
        settings.search
    ]
    bends = ", whose slopes could change at up to two knots under a shrinkage scale of their own"
    bends *= record.may_bend
    lacking = f"We excluded {counted(record.n_without_covariates, 'row')} that lacked a covariate. "
    lacking *= bool(record.n_without_covariates)
    text = (
        f"We analysed {counted(record.n_markers, 'marker')} in {participants(record)}, using "
        f"bayespanel {record.versions['bayespanel']} (seed {settings.random_state}). {lacking}"
        f"{transform}; markers' missing values were replaced by the median and "
        "markers were standardised, using training subjects only. We fitted "
        f"{model_name(settings)} with {prior}{f' ({stated})' * bool(stated)} on the markers{bends}"
        + (
            f", and normal priors on the covariates ({in_words(record.covariates)})"
            if record.covariates
            else ""
        )
        + f", sampling {settings.chains} chains by {engine} and checking rank-normalised "
        "R-hat and effective sample size [2]. "
        f"Prediction was assessed by stratified {record.n_folds}-fold cross-validation{again}"
        f"{grouped}, as log-likelihood, {measures}; "
        "95% intervals reflect the sampling of test subjects and, by a "
        "jackknife over the folds, of training subjects. Markers were ranked by projecting "
        f"the posterior [4], using {search} repeated within each fold."
    )
    text += design_methods(settings, COMPETING in set(tables["labels"]["side"]))
    if "npc" in tables:
        text += (
            " Panels were compared by the Neyman-Pearson criterion [6] over "
            f"{settings.npc_splits} splits."
        )
    return (
        text
        + ("" if panel is None else _locking(record, panel))
        + (_questions(found) if found else "")
    )
