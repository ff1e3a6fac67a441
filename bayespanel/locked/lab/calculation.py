"""The workbook's Steps sheet: a row for each sample, and a column for each step."""

from typing import Any

from xlsxwriter.utility import xl_col_to_name

from ...features.categories import CategoryTerm
from ..panel import Panel
from .constants import Ledger, References, category_cells, number_cells, rule_cells, word_cells
from .steps import Steps, category_steps, number_steps, result_steps

RESULTS = "Score", "Risk", "Call", "Flags"


class Calculation:
    def __init__(
        self, panel: Panel, sheet: Any, heading: Any, formula: Ledger, lists: Ledger
    ) -> None:
        self.sheet, self.row = sheet, 1
        self.shared = rule_cells(panel, formula) | word_cells(lists)
        self.cells: list[References] = []
        self.steps: list[Steps] = []
        for term in panel.formula.terms:
            if isinstance(term, CategoryTerm):
                self.cells.append(category_cells(term, formula, lists))
                self.steps.append(category_steps())
            else:
                self.cells.append(number_cells(term, formula, lists))
                self.steps.append(number_steps(term, panel, self.cells[-1]))
        self.last = result_steps(len(self.steps))
        self.last |= {} if panel.gives_risk else {"Risk": '""'}
        places = [(j, name) for j, steps in enumerate(self.steps) for name in steps]
        places.sort(key=lambda place: place[1] == "points")  # side by side, to be counted
        names = [f"{panel.columns[j]}: {name}" for j, name in places] + list(self.last)
        keys = [f"{name}{j}" for j, name in places] + list(self.last)
        self.letters = {key: xl_col_to_name(column) for column, key in enumerate(keys)}
        sheet.write_row(0, 0, names, heading)
        sheet.set_row(0, 45)
        sheet.set_column(0, len(names) - 1, 14)
        sheet.freeze_panes(1, 0)

    def add_row(self, typed: list[str], whole_row: str, sound: str) -> References:
        """Score what is `typed` for each term, and return where the `RESULTS` are."""
        self.row += 1
        at = {key: f"{letter}{self.row}" for key, letter in self.letters.items()}
        for j, (steps, cells) in enumerate(zip(self.steps, self.cells, strict=True)):
            own = {name: at[f"{name}{j}"] for name in steps}
            self._write(steps, self.shared | cells | own | {"typed": typed[j]})
        self._write(self.last, self.shared | at | {"whole_row": whole_row, "sound": sound})
        return {name: f"{self.sheet.name}!{at[name]}" for name in RESULTS}

    def _write(self, steps: Steps, references: References) -> None:
        for name, template in steps.items():
            self.sheet.write_formula(references[name], template.format_map(references), None, "")
