"""The HTML reports. Everything that came from a user's file passes through autoescaping."""

import re
from base64 import b64encode
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from ...base.files import write_text
from ...base.result import Estimate
from ..results.assessment import Assessment
from ..results.clinical_wording import percent
from ..results.study import Study
from ..results.validation import Validated, ValidatedFormula
from ..results.wording import participants, setters
from .figures import formula_validation_figures, rendered, study_figures, validation_figures
from .printed import printed_tables, sites
from .workbook import write_tables


def _interval(row: pd.Series, name: str, spec: str, prefix: str | None = None) -> str:
    """A table's cell `name` with its limits, which are called `prefix` + lower and upper."""
    prefix = f"{name}_" if prefix is None else prefix
    return _unbroken(
        format(Estimate(row[name], row[f"{prefix}lower"], row[f"{prefix}upper"]), spec)
    )


def _unbroken(text: str) -> str:
    """A line may break before an interval, but not inside it."""
    return re.sub(r"(?<=[\d%]) to (?=[-+\d∞])", "\N{NO-BREAK SPACE}to\N{NO-BREAK SPACE}", text)


def _write(
    template: str, drawings: dict[str, str], folder: Path, found: Assessment | None, **values: Any
) -> None:
    for name, svg in drawings.items():
        write_text(folder / "figures" / f"{name}.svg", svg)
    environment = Environment(
        loader=PackageLoader("bayespanel.study.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["show"] = lambda value, spec: (
        "" if value is None or value != value else format(value, spec)
    )
    environment.filters |= {"interval": _interval, "unbroken": _unbroken, "percent": percent}
    # As images, the figures can run no script whatever their labels hold.
    environment.globals["images"] = {
        name: b64encode(svg.encode()).decode() for name, svg in drawings.items()
    }
    values |= {"assessment": found, "paper": printed_tables(found) if found else {}}
    if not found and "sites" in values["tables"]:
        values["paper"]["sites"] = sites(values["tables"]["sites"])
    write_text(folder / "report.html", environment.get_template(template).render(values))
    if found:
        write_text(folder / "paper.html", environment.get_template("paper.html").render(values))
        write_tables(folder / "paper.xlsx", values["paper"])


def write_study_report(result: Study, folder: Path) -> None:
    full = result.evidence.evaluations["full"]
    columns, fits = result.tables["columns"], result.tables["convergence"]
    shares = columns[columns["role"].isin(["covariate", "marker"])].filter(like="_in_").fillna(0)
    _write(
        "continuous.html" if result.record.settings.continuous else "study.html",
        rendered(partial(study_figures, result)),
        folder,
        result.assessment,
        record=result.record,
        tables=result.tables,
        panel=result.panel,
        full=full,
        densities=full.densities() if result.record.prevalence else None,
        incomplete=shares.loc[shares.sum(axis=1).loc[lambda total: total > 0].nlargest(12).index],
        logged=result.tables["effects"].query("per == 'SD of log'")["role"].tolist(),
        stages=fits.groupby(level="stage", sort=False),
        participants=participants(result.record),
        setters=partial(setters, result.record),
    )


def write_validation_report(validation: Validated | ValidatedFormula, folder: Path) -> None:
    values = {"result": validation, "panel": validation.panel, "tables": validation.tables}
    if isinstance(validation, Validated):
        drawings = rendered(partial(validation_figures, validation))
        _write("validation.html", drawings, folder, validation.assessment, **values)
    else:
        drawings = rendered(partial(formula_validation_figures, validation))
        _write("formula_validation.html", drawings, folder, None, **values)
