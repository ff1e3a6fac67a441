"""A study's answer, and its methods, in plain sentences."""

from ...base.messages import counted
from ...locked.panel import Guarantee, Panel
from .record import Record


def _names(names: list[str], most: int = 12) -> str:
    shown = names if len(names) <= most else [*names[:most], f"{len(names) - most} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def _evidence(record: Record) -> list[str]:
    found = record.headline
    baseline = (
        f"the covariates ({_names(record.covariates)})"
        if record.covariates
        else "knowing only the prevalence"
    )
    if record.n_without_covariates:
        rows = counted(record.n_cases + record.n_controls, "row")
        baseline += f", in the {rows} that have them ({record.n_without_covariates:,} do not)"
    gain = f"cross-validated log-likelihood changes by {found.gain_over_baseline_bits:+.1f} bits"
    if not found.markers_add_information:
        return [
            f"No marker is shown to add information beyond {baseline}: with all "
            f"{record.n_markers:,}, {gain}, and C is {found.c_statistic:.2f}."
        ]
    alone = (
        f", against {found.baseline_c_statistic.value:.2f} and "
        f"{found.baseline_lambda_bits.value:.1f} bits without them"
    )
    if not (found.gain_over_baseline_bits.lower or 0) > 0:
        gain = f"they clearly raise C, and {gain}"
    sentences = [
        f"The markers add information beyond {baseline}: {gain}.",
        f"With all {counted(record.n_markers, 'marker')}, cross-validated C is "
        f"{found.c_statistic:.3f} and the expected information for discrimination, Λ, is "
        f"{found.lambda_bits:.1f} bits{alone * bool(record.covariates)}.",
    ]
    if found.suggested_size is None:
        sentences.append(
            f"No panel of up to {len(found.ranking)} markers predicts as well as the full model."
        )
    elif found.suggested_size:
        sentences.append(
            f"A panel of {counted(found.suggested_size, 'marker')} predicts about as well as the "
            "full model. On all subjects the search picks "
            f"{_names(found.ranking[: found.suggested_size])}."
        )
    return sentences


def _locked_test(record: Record, panel: Panel) -> list[str]:
    rates, covariates = (
        record.headline.locked_test,
        [term.column for term in panel.formula.terms if term.role == "covariate"],
    )
    uses = [
        _names(panel.markers) if panel.markers else "no marker",
        *([_names(covariates)] if covariates else []),
    ]
    sentences = [
        "The locked test, built without the subjects who set its cut-off, uses "
        f"{', with '.join(uses)}.",
        panel.promise,
    ]
    estimated = "Allowing for its having been trained on these subjects,"
    if len(panel.guarantees) == 2 and len(rates) == 4:
        sentences.append(
            f"{estimated} it rules in {rates['sensitivity']:.0%} of cases and rules out "
            f"{rates['specificity']:.0%} of controls; {rates['indeterminate_in_cases']:.0%} of "
            f"cases and {rates['indeterminate_in_controls']:.0%} of controls are indeterminate."
        )
    elif len(rates) == 1:
        ((name, rate),) = rates.items()
        sentences.append(f"{estimated} its {name} is {rate:.0%}.")
    else:
        sentences.append(
            "There were too few subjects to refit it, so its other error rate is not known."
        )
    if record.headline.no_result_share:
        sentences.append(
            f"A missing value leaves {record.headline.no_result_share:.1%} of these subjects with "
            "no result."
        )
    return sentences


def answer(record: Record, panel: Panel | None) -> list[str]:
    return _evidence(record) + (
        [record.why_no_test] if panel is None else _locked_test(record, panel)
    )


def participants(record: Record) -> str:
    if record.n_subjects == record.n_cases + record.n_controls:
        return f"{record.n_cases:,} cases and {record.n_controls:,} controls"
    return (
        f"{record.n_cases:,} case rows and {record.n_controls:,} control rows from "
        f"{counted(record.n_subjects, record.unit)}"
    )


def held_out(record: Record, guarantee: Guarantee) -> str:
    """Who set a cut-off, and how many more were held out in vain."""
    side, spare = (
        "case" if guarantee.measure == "sensitivity" else "control",
        guarantee.held_out_without_result,
    )
    total = guarantee.held_out + (spare or 0)
    whom = counted(total, f"held-out {side}")
    if record.n_subjects < record.n_cases + record.n_controls:
        whom = f"one {side} row from each of {counted(total, f'held-out {record.unit}')}"
    return f"{whom} ({guarantee.held_out:,} with a result)" if spare else whom


def methods(record: Record, panel: Panel | None) -> str:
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
    ) * (record.n_subjects < record.n_cases + record.n_controls)
    search = {"forward": "forward search", "lasso": "a lasso path", "backward": "backward removal"}[
        settings.search
    ]
    lacking = f"We excluded {counted(record.n_without_covariates, 'row')} that lacked a covariate. "
    lacking *= bool(record.n_without_covariates)
    text = (
        f"We analysed {counted(record.n_markers, 'marker')} in {participants(record)} with "
        f"bayespanel {record.versions['bayespanel']} (seed {settings.random_state}). {lacking}"
        f"{transform}; markers' missing values were replaced by the median and "
        "markers were standardised, using training subjects only. We fitted logistic regression "
        f"with {prior}{f' ({stated})' * bool(stated)} on the markers"
        + (
            f" and normal priors on the covariates ({_names(record.covariates)})"
            if record.covariates
            else ""
        )
        + f", sampling {settings.chains} chains by {engine} and checking rank-normalised "
        "R-hat and effective sample size [2]. "
        f"Prediction was assessed by stratified {record.n_folds}-fold cross-validation{grouped}, "
        "as log-likelihood, the C-statistic and the expected information for discrimination [3]; "
        "95% intervals reflect the sampling of test subjects and, by a jackknife over the folds, "
        "of training subjects. Markers were ranked by projecting "
        f"the posterior [4], using {search} repeated within each fold."
    )
    if record.sensitivity or record.specificity:
        text += (
            " Panels were compared by the Neyman-Pearson criterion [6] over "
            f"{settings.npc_splits} splits."
        )
    if panel is not None:
        held = " and ".join(held_out(record, guarantee) for guarantee in panel.guarantees)
        sizes = {
            "auto": f"chosen by {settings.inner_cv}-fold cross-validation",
            "npc": "chosen by the Neyman-Pearson criterion",
            "all": "not reduced",
        }
        text += (
            f" The final test's cut-off was set by the umbrella algorithm [5] on {held}, which "
            "took no part in fitting or selection; its size was "
            f"{sizes.get(str(settings.size), 'fixed in advance')}. Its other error rate was "
            f"its apparent one, less the optimism found by {settings.outer_splits}-fold "
            "cross-validation with the same held-out subjects."
        )
    return text
