"""How the workbook and the procedure describe a test's columns."""

from ...features.categories import CategoryTerm
from ...features.formula import AnyTerm
from ..panel import Panel


def unit(panel: Panel, term: AnyTerm) -> str:
    unstated = "" if isinstance(term, CategoryTerm) else "as in the study"
    return (panel.units or {}).get(term.column, unstated)


def assay(panel: Panel, term: AnyTerm) -> str:
    stated = (each.get(term.column) for each in (panel.assay_names, panel.assay_ids) if each)
    return ", ".join(filter(None, stated))


def valid_values(term: AnyTerm) -> str:
    if isinstance(term, CategoryTerm):
        return "; ".join(term.levels)
    return "{:.7g} to {:.7g}".format(*term.training_range)


def prevalence(panel: Panel) -> str:
    if panel.prevalence is None:
        return "none, from matched sets"
    by = f"by {panel.design.deadline}, " if panel.design and panel.design.horizon else ""
    return f"{by}at {100 * panel.prevalence:.3g}% prevalence"
