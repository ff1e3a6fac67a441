"""A validation as a folder."""

from pathlib import Path

import pandas as pd

from ...base.files import csv_text, write_text
from ...base.result import Estimate
from ..results.record import StoredEstimate, ValidationRecord
from ..results.validation import Validated, ValidatedFormula
from .folder import digests_in, require_apart, staged


def _contents(result: Validated) -> tuple[dict[str, pd.DataFrame], dict[str, Estimate]]:
    names = "labels", "calls", "counts", "drift"
    tables = {name: getattr(result, name) for name in names} | result.tables
    tables |= {"rates": result.to_frame(), "evidence": result.evaluation.to_frame()}
    tables |= {"error_rates": result.error_rates.to_frame()} if result.error_rates else {}
    figures = result.rates | {name: Estimate(*row) for name, row in tables["evidence"].iterrows()}
    return tables, result.assessment.performance | figures


def save_validation(result: Validated | ValidatedFormula, folder: Path, overwrite: bool) -> None:
    from ..report.pages import write_validation_report  # loads matplotlib

    if (folder / "study.json").exists():
        raise FileExistsError(f"{folder} holds a study. Name another folder for the validation.")
    tables, figures = (
        _contents(result) if isinstance(result, Validated) else (result.tables, result.performance)
    )
    record = ValidationRecord(
        kind="apparent" if result.own_subjects else "external",
        panel_sha256=result.panel.sha256,
        data_sha256=result.data_sha256,
        problems=result.problems,
        notes=result.notes,
        summary=result.sentences,
        fit_p_value=getattr(result, "fit_p_value", None),
        headline={name: StoredEstimate.of(estimate) for name, estimate in figures.items()},
    )
    require_apart(folder, ["paper.xlsx", *(f"tables/{n}.csv" for n in tables)], result.inputs)
    with staged(folder, "validation.json", overwrite) as stage:
        for name, table in tables.items():
            write_text(stage / "tables" / f"{name}.csv", csv_text(table))
        write_validation_report(result, stage)
        record = record.model_copy(update={"files": digests_in(stage)})
        write_text(stage / "validation.json", record.model_dump_json(indent=2) + "\n")
