"""What the tables of mass spectrometry and sequencing share."""

import re
from collections.abc import Collection

import pandas as pd

from ....base.messages import counted
from ...columns import bare_name
from ..cleaning import Notation, replaced, text_positions
from ..layouts import without_numbers
from ..sheet import Sheet

RAW_FILE = re.compile(r"(?i)(\.(d|raw|wiff2?|mzml|dia|bam|sam))+$")


def blank_zeros(sheet: Sheet, columns: list[str], notation: Notation) -> None:
    """An intensity of 0 was not quantified, which is not to say that there was none."""
    block = sheet.frame[columns]
    zeros = block.eq(0)
    for name in block.columns[text_positions(block)]:
        zeros[name] = notation.parse(block[name]).values == 0
    if count := int(zeros.to_numpy().sum()):
        sheet.notes.append(f"Read as gaps (not quantified): {counted(count, 'zero')}.")
        sheet.frame = replaced(sheet.frame, block.mask(zeros).to_dict("series"))


def add_short_names(sheet: Sheet, column: str, names: list[str]) -> None:
    """Another name for each sample, on which a sample sheet may also be joined."""
    if names != sheet.frame[sheet.keys[0]].tolist() and len(set(names)) == len(names):
        short = pd.Series(names, sheet.frame.index, name=column)
        sheet.frame = pd.concat([sheet.frame.iloc[:, :1], short, sheet.frame.iloc[:, 1:]], axis=1)
        sheet.keys.append(column)
        sheet.descriptors.append(column)


def file_stem(path: str) -> str:
    return RAW_FILE.sub("", re.split(r"[\\/]", path)[-1])


def sample_columns(sheet: Sheet, notation: Notation, annotations: Collection[str]) -> list[str]:
    """All but the `annotations`, which are bare names, and those that a user or a script added."""
    names = [name for name in sheet.frame if bare_name(name) not in annotations]
    files = {name for name in names if RAW_FILE.search(name)}
    words = {"column 1", *without_numbers(sheet, notation)} - files
    if 2 * len(files) > len(names):
        words = set(names) - files
    sheet.note("Skipped as notes on the markers", [n for n in names if n in words], "column")
    return [name for name in names if name not in words]
