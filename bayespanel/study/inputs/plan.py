"""Step 1 of a study: everything that can be checked or decided before any sampling."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from ...base.limits import require_within_limits
from ...base.messages import counted, listed
from ...base.result import Result
from ...data.columns import find_columns
from ...data.frames import as_table, has_values, subject_index
from ...data.levels import label_key
from ...data.reading.provenance import Provenance, fingerprint
from ...data.reading.table import LAYOUT_ADVICE
from ...data.splits import affordable_folds, count_subjects
from ...decision.criterion import SmallestNPC
from ...decision.grey_zone import GreyZoneClassifier
from ...decision.targets import (
    GROUPS_COUNT_ONCE,
    Target,
)
from ...decision.tolerance import IntervalRegressor
from ...decision.umbrella import Method, NeymanPearsonClassifier
from ...features.bends import knots_a_marker
from ...fitting.cohort import Cohort
from ...locked.naming import descriptions
from ...model.estimator import PanelModel
from ...outcomes.reading import designed, read_continuous, read_outcome
from ...runtime.runner import affordable_workers
from ...runtime.seeds import spawn_seeds
from ...selection.classifier import ProjectedClassifier
from ...selection.estimator import ProjectedModel
from ...selection.regressor import ProjectedRegressor
from ...selection.search import MarkerSearch
from .audit import Findings, audit
from .cell_checks import row_names
from .design_checks import about_design, leave_out_constant_within, unnamed_designs
from .designs import (
    COLUMNS,
    by_horizon,
    column_of,
    design_cells,
    event_sides,
    measured_sides,
    observed,
    refuse_combinations,
)
from .objects import model_of
from .promise import choose_promise
from .questions import Asked, ask
from .settings import Settings
from .settings_file import input_files
from .sides import Sides, choose_sides
from .wild_values import name_wild_values, refuse_overflow

FEWEST_IN_A_CLASS = 4
_FIRST_DRAWS_TO_LOCK = 400
_LIBRARIES = 4e8  # bytes
MOST_SITES_LEFT_OUT = 20  # one at a time; more are left out in as many groups


@dataclass(frozen=True, repr=False, eq=False)
class Plan(Result):
    """A checked table: each column's role, what the audit found, and the promise to be sought.

    Attributes
    ----------
    targets : list
        What the locked test will promise; empty if nothing is attainable.
    cutoff_methods : list
        How its cut-off can be set, in the order in which they will be tried.

    Examples
    --------
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> plan = bp.check_study(X.assign(diagnosis=y), outcome="diagnosis", case="malignant")
    >>> print(*plan.targets)
    95% sensitivity at 95% confidence
    """

    settings: Settings
    record: Provenance
    data_sha256: str
    sides: Sides
    findings: Findings
    cohort: Cohort
    targets: list[Target]
    cutoff_methods: list[Method]
    target_note: str
    n_without_covariates: int
    asked: Asked

    @property
    def problems(self) -> list[str]:
        """What could undermine the study, such as a marker that gives the outcome away."""
        return self.findings.problems

    @property
    def notes(self) -> list[str]:
        """What was decided about the table, such as the columns that were left out."""
        return self.findings.notes

    @property
    def prevalence(self) -> float | None:
        """None where the design has none."""
        if self.settings.matched_sets or self.settings.continuous:
            return None
        return self.settings.prevalence or self.cohort.outcome.mean

    @property
    def n_folds(self) -> int:
        return affordable_folds(self.cohort.outcome.strata, self.settings.cv, self.cohort.groups)

    @property
    def terms_a_marker(self) -> int:
        """In the sampler's design: its line, and two halves for each knot."""
        bends = self.settings.marker_shape == "auto" and not self.settings.program
        return 1 + 2 * bends * knots_a_marker(*self.cohort.X.shape)

    def workers(self, n_jobs: int | None) -> int:
        """How many fits to run at once: fewer than `n_jobs` if there is no memory for so many."""
        (n, p), settings = self.cohort.X.shape, self.settings
        terms, draws = p * self.terms_a_marker, settings.chains * max(settings.draws, 1000)
        # The table twice and the posterior; then a fold's rows, its design and its draws.
        shared = _LIBRARIES + 16 * n * p + 4 * n * terms + 8 * draws * terms
        each = 8 * n * p + 16 * n * terms + 16 * draws * terms
        return affordable_workers(n_jobs, shared, each, "Use fewer markers or draws.")

    @property
    def input_files(self) -> list[Path]:
        return input_files(self.settings, self.record.source)

    def seed_of(self, stage: Literal["npc", "locking"]) -> int:
        return spawn_seeds(self.settings.random_state, 2)[stage == "locking"]

    @property
    def model(self) -> PanelModel:
        return _model(self.settings, self.sides, self.findings)

    def _search_options(self) -> dict[str, Any]:
        settings, markers = self.settings, self.findings.having("marker")
        named = {
            name: find_columns(getattr(settings, name), markers, f"{name}, and used as a marker")
            for name in ("forced", "banned")
        }
        return named | {
            "max_size": settings.max_size,
            "method": settings.search,
            "costs": settings.costs,
        }

    @property
    def search(self) -> MarkerSearch:
        return MarkerSearch(self.model, **self._search_options())

    @property
    def small_panel(self) -> ProjectedModel:
        """Unseeded, so that each run of it draws its own splits."""
        size: Any = self.settings.size
        if size == "npc":
            size = SmallestNPC(self.targets[0], self.settings.npc_splits)
        options = self._search_options()
        kind = ProjectedRegressor if self.settings.continuous else ProjectedClassifier
        # Its draws are not reported, so it needs only as many as convergence takes.
        model = self.model.set_params(draws=min(self.settings.draws, _FIRST_DRAWS_TO_LOCK))
        return kind(model, size, cv=self.settings.inner_cv, random_state=None, **options)

    def locking_procedure(self, method: Method) -> Any:
        kind: Any = GreyZoneClassifier if len(self.targets) == 2 else NeymanPearsonClassifier
        kind = IntervalRegressor if self.settings.continuous else kind
        return kind(
            self.small_panel, *self.targets, method=method, complete_only=True, random_state=None
        )

    def to_frame(self) -> pd.DataFrame:
        """The columns.

        Returns
        -------
        DataFrame
            For each: its role, and by class the shares missing and beyond a limit.
        """
        return self.findings.columns

    def _heading(self) -> str:
        counts, columns = self.sides.counts, self.findings.columns
        lines = [f"Outcome {self.findings.having('outcome')[0]!r}:"]
        lines += [
            f"  {self.sides.with_name(label)}: {counted(rows, 'row')}, {side}"
            for label, (rows, side) in counts.iterrows()
        ]
        for role in "time", "site", "matched sets", "weights":
            lines += [f"{role.capitalize()}: {name!r}" for name in self.findings.having(role)]
        for role, title in ("id", "ID"), ("covariate", "Covariates"), ("marker", "Markers"):
            if names := self.findings.having(role):
                lines.append(f"{title} ({len(names):,}): {listed(names, 6)}")
        if rule := self.asked.rule:
            apart = columns.at[rule.column, "role"] == "comparator"
            lines.append(f"Comparator: {rule}{', which is not offered to the panel' * apart}.")
        for name, groups in self.asked.subgroups.items():
            sizes = groups.value_counts(sort=False).items()
            lines.append(f"Subgroups by {name}: {', '.join(f'{g} ({n:,})' for g, n in sizes)}.")
        for reason in "excluded", "not among the markers":
            if names := columns.index[columns["reason"] == reason].tolist():
                lines.append(f"Left out ({reason}): {listed(names)}.")
        classes = ("high values", "low ones") if self.settings.continuous else ("cases", "controls")
        used = columns[columns["role"].isin(["covariate", "marker"])]
        for kind, title in ("missing", "Gaps"), ("beyond_limit", "Values beyond a detection limit"):
            shares = used[[f"{kind}_in_cases", f"{kind}_in_controls"]]
            if len(affected := shares[shares.sum(axis=1) > 0]):
                worst = affected.loc[affected.sum(axis=1).nlargest(3).index]
                examples = "; ".join(
                    f"{name} {a:.0%} of {classes[0]}, {b:.0%} of {classes[1]}"
                    for name, (a, b) in worst.iterrows()
                )
                lines.append(f"{title} in {counted(len(affected), 'column')}. Most: {examples}.")
        return "\n".join(
            [*lines, *self.notes, *(f"PROBLEM: {p}" for p in self.problems), self.target_note]
        )

    def __repr__(self) -> str:
        return self._heading()


def _design_columns(findings: Findings) -> dict[str, str]:
    roles = {role: findings.having(setting.replace("_", " ")) for setting, role in COLUMNS.items()}
    return {role: names[0] for role, names in roles.items() if names}


def _model(settings: Settings, sides: Sides, findings: Findings) -> PanelModel:
    columns = {"covariates": findings.having("covariate"), **_design_columns(findings)}
    return model_of(settings, sides.case_name, columns)


def _sides(table: pd.DataFrame, labels: pd.Series, settings: Settings) -> Sides:
    if settings.continuous:
        return measured_sides(labels, settings.real_values or ())
    if settings.time is None or settings.horizon is None:
        sides = choose_sides(labels, settings.case, settings.control)
        sides = sides.with_names(settings.label_names)
    else:
        sides, competing = event_sides(labels, settings.case, settings.control, settings.competing)
        sides, time = (
            sides.with_names(settings.label_names),
            column_of(table, settings.time, "time"),
        )
        sides = by_horizon(sides, competing, labels, time, settings.horizon)
    return sides.called(settings.case_name, settings.control_name)


def _require_enough(
    is_case: np.ndarray, findings: Findings, settings: Settings, remark: str
) -> None:
    names = ("high values", "low values") if settings.continuous else ("cases", "controls")
    for name, member in zip(names, (is_case, ~is_case), strict=True):
        if (count := count_subjects(member, findings.groups)) < FEWEST_IN_A_CLASS:
            advice = f"Add more.{GROUPS_COUNT_ONCE * (findings.groups is not None)} {remark}"
            raise ValueError(
                f"A study needs at least {FEWEST_IN_A_CLASS} {name}, and there are {count}. "
                + advice.strip()
            )


def _without_covariates(rows: pd.DataFrame, findings: Findings) -> str:
    gappy = [name for name in findings.having("covariate") if not has_values(rows, [name]).all()]
    whose = ", or whose case has none" * bool(findings.having("matched sets"))
    return (
        f"Set aside {counted(len(rows), 'row')} with no value of {listed(gappy)}{whose} "
        f"({listed(rows.index, 5)}): what markers add can be judged only beside the covariates."
    )


def _about_names(sides: Sides, settings: Settings) -> list[str]:
    found = set(sides.counts.index.map(label_key))
    if unknown := [label for label in settings.label_names or () if label_key(label) not in found]:
        raise ValueError(
            f"There is no label {listed(unknown)} to name, only {listed(sides.counts.index)}."
        )
    names = sides.case_name, sides.control_name
    advice = f"The classes are called {listed(names)}. Give them --case-name and --control-name."
    return [advice] * any(name.removeprefix("not ").isdigit() for name in names)


def _as_understood(table: pd.DataFrame, record: Provenance) -> str:
    """For a refusal that may come of misreading a file's layout."""
    if record.source is None:
        return ""
    top = table.iloc[:3, :7].to_string(index=False, max_colwidth=16)
    joined = record.source.samples or record.source.samples_sheet
    sheet = "If the outcomes are in another file, join it with --samples. " * (not joined)
    return f"\nThese are its first rows, as they were understood:\n{top}\n{sheet}{LAYOUT_ADVICE}"


def make_plan(table: pd.DataFrame, settings: Settings) -> Plan:
    require_within_limits(*np.shape(table))
    refuse_combinations(settings)
    record = Provenance.of(table := as_table(table))
    try:
        outcome = find_columns([settings.outcome], table.columns, "named as the outcome")[0]
    except ValueError as error:
        raise ValueError(f"{error}{_as_understood(table, record)}") from None
    sides = _sides(table, table[outcome], settings)
    descriptions(table.columns, settings.units, settings.assay_names)
    rows = table.set_axis(subject_index(table, settings.id))
    rows = rows if sides.used.all() else rows[sides.used]
    rows.attrs = {"bayespanel": Provenance(assay_ids=record.assay_ids).model_dump_json()}
    is_case, design = sides.is_case[sides.used], design_cells(rows, settings)
    y = observed(rows, settings, sides, settings.horizon)
    whole = designed(
        read_continuous(y) if settings.continuous else read_outcome(y, sides.case_name), **design
    )
    findings = audit(rows, settings, is_case, record, np.flatnonzero(sides.used))
    findings.notes[:0] = sides.notes + _about_names(sides, settings)
    unnamed_designs(rows, settings, findings, sides)
    for role in design.keys() - {"sampling_weights"}:
        leave_out_constant_within(rows, design[role], findings)
    if not findings.having("marker"):
        refusal = f"No column is left to be a marker. {' '.join(findings.notes)}".strip()
        raise ValueError(refusal + _as_understood(table, record))
    complete, remark = has_values(rows, findings.having("covariate")), ""
    complete = whole.fitted_among(complete).is_counted
    if not complete.all():
        findings.notes.append(remark := _without_covariates(rows[~complete], findings))
        lacking = sides.used.copy()
        lacking[lacking] = ~complete
        sides = sides.without(lacking, table[outcome], "without a covariate")
        rows, is_case = rows[complete], is_case[complete]
        findings.groups = None if findings.groups is None else findings.groups[complete]
    _require_enough(is_case, findings, settings, remark)
    terms = findings.having("covariate") + findings.having("marker")
    X, y = rows[[*terms, *_design_columns(findings).values()]], y[complete]
    X = X.copy()  # which joins the columns of a parsed file into one block, quick to slice
    model = _model(settings, sides, findings)
    cohort: Cohort = Cohort.of(X, y, findings.groups, sides.case_name, model)
    findings.notes += about_design(cohort.outcome, sides)
    digest = record.fingerprint or fingerprint(table)
    promise = choose_promise(settings, cohort)
    asked = ask(rows, settings, sides, cohort.outcome, record)
    findings.notes += asked.notes
    findings.problems += asked.problems
    lacking_count = int((~complete).sum())
    plan = Plan(settings, record, digest, sides, findings, cohort, *promise, lacking_count, asked)
    if plan.n_folds < settings.cv:
        findings.notes.append(
            f"The smaller class allows only {plan.n_folds} folds, not {settings.cv}."
        )
    if isinstance(settings.size, int) and settings.size > len(findings.having("marker")):
        raise ValueError(
            f"size is {settings.size}, but there are only {len(findings.having('marker'))} markers."
        )
    plan.workers(1)
    plan.search.check(cohort.X)
    preprocessor = model.check(cohort.X, y, cohort.groups)
    refuse_overflow(preprocessor)
    name_wild_values(preprocessor, cohort.X.set_axis(row_names(rows, record.id)), findings)
    if plan.targets:
        plan.small_panel.unfitted_search()
    return plan
