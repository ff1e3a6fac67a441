"""The workbook: Samples for the lab, Check for the worked examples, and the sheets behind them."""

import io
import textwrap
from datetime import datetime
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.utility import xl_range_abs, xl_rowcol_to_cell

from ...base.files import WORKBOOK_OPTIONS
from ...features.categories import CategoryTerm
from ...features.formula import SCORE_DECIMALS
from ...outcomes.calls import NO_RESULT
from ..panel import Panel
from .calculation import RESULTS, Calculation
from .constants import Ledger
from .wording import assay, prevalence, unit, valid_values

SHEETS = "Samples", "Check", "Formula", "Lists", "Steps"
FIRST_ROW = 7  # of both tables, counted from 0
PASSED = "Self-check passed: the worked examples give their stored results."
FAILED = "SELF-CHECK FAILED, so no sample is scored. Use a fresh copy of this workbook."

_CELL = {"border": 1, "border_color": "#D0D0D0", "align": "center"}
_OPEN = _CELL | {"locked": False, "bg_color": "#FFFBE6"}
_HEAD = _CELL | {"text_wrap": True, "valign": "vcenter", "bg_color": "#F0F6FA"}
_STYLES: dict[str, dict[str, Any]] = {
    "title": {"bold": True, "font_size": 14},
    "strong": {"bold": True},
    "text": {"num_format": "@", "align": "left"},
    "constant": {"align": "left"},
    "alarm": {"font_color": "#9C2A00", "bg_color": "#FDE4D5"},
    "about": _HEAD | {"font_color": "#555555", "font_size": 9},
    "name": _HEAD | {"bold": True},
    "number entry": _OPEN,
    "text entry": _OPEN | {"num_format": "@"},  # or a level such as 1-2 would become a date
    "given": _CELL,
    "Score": _CELL | {"num_format": "0.0000"},
    "Risk": _CELL | {"num_format": "0.0%"},
    "Call": _CELL | {"bold": True},
    "Flags": _CELL | {"align": "left"},
}
_CHARACTERS_IN_A_LINE, _POINTS_IN_A_LINE = 14, 14


class _Table:
    """A sheet with a row for each sample: its name, the test's columns, and the results."""

    def __init__(self, sheet: Any, styles: dict[str, Any], panel: Panel, n_rows: int) -> None:
        self.sheet, self.styles, self.panel = sheet, styles, panel
        self.rows = range(FIRST_ROW, FIRST_ROW + n_rows)
        self.results = {name: len(panel.columns) + 1 + j for j, name in enumerate(RESULTS)}
        sheet.set_column(0, self.results["Call"], 15)
        sheet.set_column(self.results["Score"], self.results["Risk"], 10)
        sheet.set_column(self.results["Flags"], self.results["Flags"], 40)
        self._write_headings()

    def _write_headings(self) -> None:
        panel, terms, gaps = self.panel, self.panel.formula.terms, [""] * len(RESULTS)
        lines = [
            ["Assay", *(assay(panel, term) for term in terms), *gaps],
            ["Unit", *(unit(panel, term) for term in terms), *gaps],
            ["Valid range", *map(valid_values, terms), "", prevalence(panel), "", ""],
            ["Sample", *panel.columns, *RESULTS],
        ]
        title = f"Locked test {panel.sha256[:12]}: {panel.case} or {panel.control}"
        self.sheet.write(0, 0, title, self.styles["title"])
        for row, texts in enumerate(lines, FIRST_ROW - len(lines)):
            style = self.styles["name" if texts is lines[-1] else "about"]
            self.sheet.write_row(row, 0, texts, style)
            height = min(-(-max(map(len, texts)) // _CHARACTERS_IN_A_LINE), 5)
            self.sheet.set_row(row, _POINTS_IN_A_LINE * height)

    def entries(self, row: int, left: int, right: int) -> str:
        """By position between two locked rows, as a plain reference follows a cell that is cut."""
        block = xl_range_abs(FIRST_ROW - 1, left, self.rows.stop, right)
        return f"INDEX({self.sheet.name}!{block},{row - FIRST_ROW + 2},{int(left == right)})"

    def calculate(self, calculation: Calculation, sound: str) -> None:
        n_terms = len(self.panel.columns)
        for row in self.rows:
            typed = [self.entries(row, j + 1, j + 1) for j in range(n_terms)]
            formulas = calculation.add_row(typed, self.entries(row, 0, n_terms), sound)
            for name, column in self.results.items():
                self.sheet.write_formula(row, column, formulas[name], self.styles[name], "")

    def alarm(self, top: int, bottom: int, column: int, text: str) -> None:
        rule = {"type": "cell", "criteria": "==", "value": f'"{text}"'}
        self.sheet.conditional_format(
            top, column, bottom, column, rule | {"format": self.styles["alarm"]}
        )

    def show_status(self, sound: str) -> None:
        status = f'IF({sound},"{PASSED}","{FAILED}")'
        self.sheet.write_formula(1, 0, status, self.styles["strong"], "")
        self.alarm(1, 1, 0, FAILED)


def _write_check(table: _Table, calculation: Calculation, ledgers: list[Ledger]) -> str:
    """Return the cell that says whether the workbook is sound."""
    sheet, styles, panel = table.sheet, table.styles, table.panel
    sheet.write(2, 0, "Made-up values, scored by the same formulas as the samples.")
    table.calculate(calculation, "TRUE")
    score, risk, call = (table.results[name] for name in RESULTS[:3])
    checks, below = [ledger.is_unchanged() for ledger in ledgers], len(table.rows) + 1
    for row, letter, example in zip(table.rows, "ABC", panel.examples, strict=True):
        values = [example.values[name] for name in panel.columns]
        sheet.write_row(row, 0, [f"Example {letter}", *values], styles["given"])
        sheet.write(row + below, 0, f"Stored result {letter}", styles["given"])
        for name, stored in zip(RESULTS, (example.score, example.risk, example.call), strict=False):
            sheet.write(row + below, table.results[name], stored, styles[name])
        found, wanted = (
            [xl_rowcol_to_cell(at, column) for column in (score, risk, call)]
            for at in (row, row + below)
        )
        numbers = range(1 + panel.gives_risk)
        checks += [f"ABS({found[j]}-{wanted[j]})<1E-{SCORE_DECIMALS - 1}" for j in numbers]
        checks.append(f"EXACT({found[2]},{wanted[2]})")
    row = table.rows.stop + below + 1
    sheet.write(row, 0, "All agree", styles["strong"])
    sheet.write_formula(row, 1, f"IFERROR(AND({','.join(checks)}),FALSE)", None, "")
    promise = textwrap.wrap(panel.promise, 110)
    about = [f"Call {panel.rule}.", *promise, f"Checksum, as in panel.json: {panel.sha256}"]
    sheet.write_column(row + 2, 0, about)
    return f"{sheet.name}!{xl_rowcol_to_cell(row, 1, True, True)}"


def _write_samples(table: _Table, calculation: Calculation, sound: str) -> None:
    sheet, styles, top, bottom = table.sheet, table.styles, table.rows[0], table.rows[-1]
    sheet.write(
        2,
        0,
        "Type or paste values into the yellow cells. If the line above is empty, enable editing.",
    )
    for column, term in enumerate([None, *table.panel.formula.terms]):
        is_text = term is None or isinstance(term, CategoryTerm)
        for row in table.rows:
            sheet.write_blank(
                row, column, None, styles["text entry" if is_text else "number entry"]
            )
        if isinstance(term, CategoryTerm):
            choices = {"validate": "list", "source": f"={calculation.cells[column - 1]['choices']}"}
            sheet.data_validation(top, column, bottom, column, choices | {"show_error": False})
    table.calculate(calculation, sound)
    table.alarm(top, bottom, table.results["Call"], NO_RESULT)
    sheet.write(bottom + 1, 0, "No row below this is scored. Use another copy for more samples.")
    sheet.freeze_panes(FIRST_ROW, 1)
    sheet.repeat_rows(0, FIRST_ROW - 1)


def workbook(panel: Panel, n_rows: int) -> io.BytesIO:
    """No formula has a stored result: LibreOffice would show that, and not calculate."""
    content = io.BytesIO()
    with Workbook(content, WORKBOOK_OPTIONS) as book:
        book.set_properties({"created": datetime(2000, 1, 1)})  # one test, one file
        styles = {name: book.add_format(style) for name, style in _STYLES.items()}
        sheets = list(map(book.add_worksheet, SHEETS))
        for sheet in sheets:
            sheet.protect(options={"format_columns": True, "format_rows": True})
            sheet.set_landscape()
            sheet.fit_to_pages(1, 0)
        samples = _Table(sheets[0], styles, panel, n_rows)
        check = _Table(sheets[1], styles, panel, len(panel.examples))
        ledgers = [Ledger(sheet, styles) for sheet in sheets[2:4]]
        calculation = Calculation(panel, sheets[4], styles["name"], *ledgers)
        sound = _write_check(check, calculation, ledgers)
        _write_samples(samples, calculation, sound)
        for table in samples, check:
            table.show_status(sound)
            table.sheet.hide_gridlines(2)
    return content
