"""A finished study."""

from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from typing import Any

import pandas as pd

from ...base.result import Result
from ...data.reading.source import TableSource
from ...evidence.comparison import Comparison
from ...evidence.evaluation import Evaluation
from ...evidence.predictions import Predictions
from ...evidence.regression import Forecasts, RegressionEvaluation
from ...model.estimator import PanelModel
from ...outcomes.follow_up import TimeToEvent
from ...outcomes.reading import designed, read_continuous, read_outcome
from ..inputs.settings import Settings
from .assessment import Assessment, focus_on
from .design_wording import sample_note
from .record import Record


def assessment_of(record: Record, tables: dict[str, pd.DataFrame]) -> Assessment | None:
    """None for a continuous outcome, and for a study of the first version, which made none."""
    if record.settings.continuous or "performance" not in tables:
        return None
    focus = focus_on({"sensitivity": record.sensitivity, "specificity": record.specificity})
    about = focus, record.prevalence, record.comparator, record.settings.units
    note = sample_note(_design_in(tables["predictions"], record.settings))
    return Assessment(tables, "cross-validated", record.case, record.control, *about, note)


def _design_in(table: pd.DataFrame, settings: Settings) -> dict[str, pd.Series]:
    stated = settings.time, settings.site, settings.matched_sets, settings.weights
    names = "time", "site", "matched_set", "sampling_weight"
    return {name: table[name] for name, column in zip(names, stated, strict=True) if column}


def _outcome_in(table: pd.DataFrame, record: Record) -> Any:
    y, settings = table["outcome"], record.settings
    subject = table["subject"].to_numpy() if table["subject"].duplicated().any() else None
    if settings.horizon:
        ends = table["time"], table["event"], settings.horizon, table["competing"]
        y = TimeToEvent(*ends, (record.control, record.case))
    outcome: Any = (
        read_continuous(y, subject)
        if settings.continuous
        else read_outcome(y, record.case, subject)
    )
    if record.methods_version == 1:
        return replace(outcome, sample_weight=1 / outcome.weight)
    design = _design_in(table, settings)
    return designed(outcome, *map(design.get, ("site", "matched_set", "sampling_weight")))


@dataclass(frozen=True, repr=False, eq=False)
class Study(Result):
    """What `run_study` returns and `load_study` reopens.

    Attributes
    ----------
    record : Record
        The content of `study.json`. `record.headline` has the main numbers.
    tables : dict of DataFrame
        Those of the results folder, by name.
    model : PanelClassifier or PanelRegressor
        Fitted to all subjects.
    panel : LockedPanel, LockedFormula or None
        The locked test, if there is one.

    Examples
    --------
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> X = X[["worst radius", "worst texture", "worst concave points", "mean symmetry"]]
    >>> table = X.assign(diagnosis=y)
    >>> quick = {"size": 2, "cv": 3, "npc_splits": 2, "outer_splits": 2, "progress": False}
    >>> study = bp.run_study(table, outcome="diagnosis", case="malignant", **quick)
    >>> study.panel.predict(X).columns.tolist()
    ['score', 'risk', 'call', 'flags']
    """

    record: Record
    tables: dict[str, pd.DataFrame]
    model: PanelModel
    panel: Any
    source: TableSource | None = None

    @property
    def summary(self) -> str:
        """The answer in plain sentences, after any problem that could undermine it."""
        return "\n".join(
            [*(f"PROBLEM: {problem}" for problem in self.record.problems), *self.record.summary]
        )

    @cached_property
    def evidence(self) -> Comparison:
        """The cross-validated "baseline", "full" model and, if a size is suggested, "panel"."""
        table, evaluations = self.tables["predictions"], dict[str, Any]()
        repeats, scores = self.record.settings.repeats, self.tables.get("fold_scores")
        once = table.iloc[: len(table) // repeats]
        outcome = _outcome_in(once, self.record)

        def column(name: str) -> Any:
            return table[name].to_numpy().reshape(repeats, -1) if name in table else None

        for name in self.tables["evidence"].index.sort_values():
            probes = None if scores is None else scores[name].unstack().to_numpy()
            folds = once.index, column("fold"), probes
            stage = "the baseline" if name == "baseline" else "cross-validation"
            fits = tuple(self.tables["convergence"].loc[stage].itertuples())
            if self.record.settings.continuous:
                own = Forecasts(outcome, column(f"{name}_prediction"), column(f"{name}_sd"), *folds)
                evaluations[name] = RegressionEvaluation(own, "cross-validated", diagnostics=fits)
                continue
            log_odds = column(f"{name}_log_odds"), column("prior_log_odds")
            data = Predictions(outcome, *log_odds, *folds, column(f"{name}_site_log_odds"))
            prevalence = self.record.settings.prevalence
            evaluations[name] = Evaluation(data, "cross-validated", prevalence, diagnostics=fits)
        return Comparison(evaluations, "baseline")

    @property
    def assessment(self) -> Assessment | None:
        return assessment_of(self.record, self.tables)

    def to_frame(self) -> pd.DataFrame:
        """The cross-validated evidence.

        Returns
        -------
        DataFrame
            One row a model.
        """
        return self.tables["evidence"]

    def _heading(self) -> str:
        return self.summary

    def __repr__(self) -> str:
        return self.summary

    def _repr_html_(self) -> str:
        return (
            "".join(f"<p>{escape(line)}</p>" for line in self.summary.splitlines())
            + self.evidence._repr_html_()
        )
