"""Which rows come from one subject, whether or not the user said who is who."""

import re
from typing import Literal

import numpy as np
import pandas as pd

from ...base.messages import counted, listed

SUBJECT_NAME = re.compile(
    r"(?i)(patient|subject|individual|participant|donor|person)[ _.-]*(id|no|number|code)?[ #.]*"
)
ID_NAME = re.compile(
    r"(?i)(.*[ _.#-]|sample|patient|subject)?(id|barcode)[ #.]*|sample([ _.]?(no|number))?\.?"
)
BATCH_NAME = re.compile(
    r"(?i)(.*[ _.-])?(plate|batch|site|centre|center|run|lot)([ _.-]*(id|no|number))?"
)
_WELL_NAME = re.compile(r"(?i).*(well|position|plate|slide|array|scanner).*")
FEWEST_IDS = 10  # a column with fewer values names groups of subjects, such as "patient: yes"
MOST_ROWS_OF_AN_ID = 10  # typically; a plain ID with more is a hospital's or an instrument's


def unit_of(groups: str | None) -> Literal["subject", "group"]:
    """What to call rows that belong together. A family or a site is not a subject."""
    names_people = groups is None or SUBJECT_NAME.fullmatch(groups) or groups.casefold() == "id"
    return "subject" if names_people else "group"


def _names_subjects(ids: pd.Series, is_index: bool) -> bool:
    name = str(ids.name)
    if BATCH_NAME.fullmatch(name) or _WELL_NAME.fullmatch(name):
        return False
    if not (is_index or SUBJECT_NAME.fullmatch(name) or ID_NAME.fullmatch(name)):
        return False
    counts = ids.value_counts()
    few_rows = SUBJECT_NAME.fullmatch(name) or counts.median() <= MOST_ROWS_OF_AN_ID
    return len(counts) >= FEWEST_IDS and bool(few_rows)


def _placeholders(ids: pd.Series) -> pd.Index:
    """Entries such as "unknown", which stand in an ID column for many different subjects."""
    counts = ids.value_counts()
    return counts.index[counts > max(len(ids) / 10, 20 * counts.median())]


def _id_columns(table: pd.DataFrame, id: str | None, unused: list[str]) -> list[pd.Series]:
    named = (name for name in unused if SUBJECT_NAME.fullmatch(name) or ID_NAME.fullmatch(name))
    found = [table[name] for name in named if name != id and _names_subjects(table[name], False)]
    if id is not None:
        return [table[id], *found]
    index = table.index.to_series()
    return [index, *found] if _names_subjects(index, True) else found


def links_by_id(
    table: pd.DataFrame, groups: str | None, id: str | None, unused: list[str], notes: list[str]
) -> list[np.ndarray]:
    """Codes for the rows, from `groups` or else from each column that repeats a subject's ID."""
    if groups is not None and (gaps := table[groups].isna().sum()):
        raise ValueError(
            f"{groups!r} is empty in {counted(gaps, 'row')}. Name every row's subject."
        )
    links = []
    for ids in _id_columns(table, id, unused) if groups is None else [table[groups]]:
        if groups is None and len(fillers := _placeholders(ids)):
            ids = ids.mask(ids.isin(fillers).to_numpy())
            notes.append(
                f"In {ids.name!r}, {listed(fillers)} fills too many rows to be one subject, so "
                "those rows count as separate subjects. If it is one, name the column as groups."
            )
        if ids.dropna().duplicated().any():
            links.append(pd.factorize(ids)[0])
            unit = unit_of(groups)
            notes.append(
                f"{ids.name!r} shows {ids.nunique()} {unit}s in {ids.count()} rows. Each "
                f"{unit}'s rows stay together, and count as one."
            )
    return links


def links_by_values(table: pd.DataFrame, distinct: pd.Series, notes: list[str]) -> list[np.ndarray]:
    """Codes that join identical rows. `distinct` counts the values of each column in use."""
    # Rows can be equal by chance unless the columns allow far more patterns than there are pairs.
    if np.log(distinct.clip(lower=1).astype(float)).sum() <= 4 * np.log(len(table)):
        return []
    rows = pd.util.hash_pandas_object(table[distinct.nlargest(200).index], index=False)
    if not (again := rows.duplicated()).any():
        return []
    notes.append(
        f"{counted(again.sum(), 'row')} repeat an earlier row's values "
        f"({listed(table.index[again], 5)}). Each is kept with its twin, as one subject."
    )
    return [pd.factorize(rows)[0]]
