"""What the tables of mass spectrometry and sequencing share."""

import re

import pandas as pd

from ....base.messages import counted
from ..cleaning import Notation, replaced, text_positions
from ..sheet import Sheet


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
    name = re.split(r"[\\/]", path)[-1]
    return re.sub(r"(?i)(\.(d|raw|wiff2?|mzml|dia|bam|sam))+$", "", name)
