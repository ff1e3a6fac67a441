"""Which figures a study and a validation have, and their rendering as SVG."""

import io
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from ...decision.roc_bands import np_roc_from_scores
from ...evidence.regression import RegressionEvaluation
from ...locked.design import Design
from ...plots import curves, decision, effects, evidence, selection
from ...plots.style import SIZE
from ..results.study import Study
from ..results.validation import Validated, ValidatedFormula
from .clinical_figures import Routines, clinical_figures
from .design_figures import design_figures, formula_figure

_ROW_HEIGHT = 0.27  # inches, in a forest plot of subgroups


def evaluation_figures(evaluation: Any, ax: Axes | None, has_risks: bool = True) -> Routines:
    kinds = ["evidence", "cumulative", "roc", "precision_recall", "calibration", "decision"]
    if isinstance(evaluation, RegressionEvaluation):
        kinds = ["calibration", "errors"]
    return {kind: partial(evaluation.plot, ax, kind) for kind in (kinds if has_risks else ["roc"])}


def validation_figures(result: Validated, ax: Axes | None) -> Routines:
    design = result.panel.design or Design()
    return (
        evaluation_figures(result.evaluation, ax, result.fit_p_value is not None)
        | clinical_figures(result.assessment, ax)
        | design_figures(result.tables, result.panel, design.time or "time", design.horizon, ax)
    )


def formula_validation_figures(result: ValidatedFormula, ax: Axes | None) -> Routines:
    table = result.tables["predictions"]
    own = partial(formula_figure, table["prediction"], table["outcome"], result.panel, ax)
    errors = partial(result.evaluation.plot, ax, "errors")
    by_site = design_figures(result.tables, result.panel, None, None, ax)
    return {"test_calibration": own, "errors": errors, **by_site}


def _np_roc(result: Study, ax: Axes | None) -> Axes | None:
    protect: Any = (
        "controls" if result.record.specificity and not result.record.sensitivity else "cases"
    )
    for name, evaluation in result.evidence.evaluations.items():
        scores, is_case, _ = evaluation.data.pooled(evaluation.data.evidence_nats)
        if name == "baseline" and not result.record.covariates:
            continue  # it ranks nobody
        fair = np.tile(evaluation.data.outcome.fair, evaluation.data.repeats)
        ax = np_roc_from_scores(
            scores[is_case & fair],
            scores[~is_case & fair],
            protect,
            result.record.settings.confidence,
        ).plot(ax, name)
    return ax


def _curve(term: Any, bins: pd.DataFrame) -> curves.Curve:
    """Its points are counted from those of a typical value."""
    edges = np.r_[bins["lower"], bins["upper"].iloc[-1]]
    values = np.sort([*edges, *(bend.knot for bend in getattr(term, "bends", []))])
    points = term.points(values) - term.points_if_missing
    shares = bins["cases"].to_numpy(), bins["controls"].to_numpy()
    return curves.Curve(term.column, term.arithmetic.logged, values, points, edges, *shares)


def _marker_curves(panel: Any, table: pd.DataFrame, ax: Axes | None) -> Axes:
    terms = {term.column: term for term in panel.formula.terms}
    by_marker = table.groupby(level="marker", sort=False)
    return curves.marker_curves([_curve(terms[name], bins) for name, bins in by_marker], ax)


def _of_classes(result: Study, ax: Axes | None) -> Routines:
    models = result.evidence.evaluations
    others = {name: model for name, model in models.items() if name != "full"}

    def decision_curve() -> Axes:
        benefit = models["full"].decision_curve(others=others).rename(columns={"model": "full"})
        return evidence.decision_curve(benefit[[*models, "treat all", "treat none"]], ax)

    def roc() -> Axes:
        title = "{}" if models["full"].data.is_matched else "{} (C = {:.3f})"
        named = {title.format(n, m.c_statistic): m.roc_curve() for n, m in models.items()}
        return evidence.roc(named, ax)

    routines: Routines = {"roc": roc, "np_roc": lambda: _np_roc(result, ax)}
    return routines | ({} if models["full"].data.is_matched else {"decision": decision_curve})


def study_figures(result: Study, ax: Axes | None) -> Routines:
    tables, record, settings = result.tables, result.record, result.record.settings
    routines = evaluation_figures(
        result.evidence.evaluations["full"], ax, not settings.matched_sets
    )
    routines |= {} if settings.continuous else _of_classes(result, ax)
    routines |= design_figures(tables, result.panel, settings.time, settings.horizon, ax)
    routines |= {
        "effects": lambda: effects.forest(tables["effects"].head(20), len(tables["effects"]), ax),
        "explanatory_power": lambda: selection.explanatory_power(tables["selection"], ax),
        "performance": lambda: selection.performance(
            tables["selection"], record.headline.suggested_size, ax
        ),
    }
    if len(tables["stability"]):
        routines["stability"] = lambda: selection.stability(tables["stability"], ax)
    if "test_prediction" in (table := tables["predictions"]):
        points = table["test_prediction"], table["outcome"]
        routines["test_calibration"] = partial(formula_figure, *points, result.panel, ax)
    if "marker_values" in tables:
        routines["curves"] = lambda: _marker_curves(result.panel, tables["marker_values"], ax)
    if "npc" in tables:
        by_size = tables["npc"].rename(lambda name: int(name) if name.isdigit() else name)
        other = "specificity" if record.sensitivity else "sensitivity"
        routines["npc"] = lambda: decision.npc({"panel": by_size}, other, ax)
    if "test_calibration" in tables:
        subjects = table[table["outcome"].isin([record.case, record.control])].dropna(
            subset="test_risk"
        )
        risks = subjects[["is_case"]].assign(risk=subjects["test_risk"].to_numpy())
        routines["test_calibration"] = lambda: evidence.calibration(
            tables["test_calibration"], risks, ax
        )
    return routines | (clinical_figures(found, ax) if (found := result.assessment) else {})


def rendered(figures: Callable[[Axes | None], Routines]) -> dict[str, str]:
    """Every figure as SVG. Text stays text, so that any script shows in the reader's own fonts."""
    drawings = {}
    style = {
        "svg.fonttype": "none",
        "svg.hashsalt": "bayespanel",
        "figure.autolayout": False,
        "figure.constrained_layout.use": False,
        "text.usetex": False,
        "text.parse_math": True,
    }
    with rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        for name in figures(None):
            figure, svg = Figure(SIZE, dpi=72, layout="constrained"), io.StringIO()
            FigureCanvasSVG(figure)
            ax = figures(figure.subplots())[name]()
            if name.startswith(("subgroup", "site")):
                figure.set_figheight(1.3 + _ROW_HEIGHT * max(ax.get_ylim()))
            # Left to `savefig`, the layout would take a further drawing.
            ConstrainedLayoutEngine().execute(figure)
            figure.set_layout_engine(None)
            figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
            drawings[name] = svg.getvalue()
    return drawings
