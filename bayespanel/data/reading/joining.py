"""Joining a sample sheet to a table by the samples' IDs."""

import warnings

import pandas as pd

from ...base.messages import counted, listed
from ..columns import bare_name, find_columns
from ..levels import label_keys
from .cleaning import as_text
from .layouts import require_distinct
from .sheet import Sheet


class UnmatchedSamplesWarning(UserWarning):
    """The table and its sample sheet do not list the same IDs.

    The message names the samples.

    Examples
    --------
    >>> import bayespanel as bp
    >>> import warnings
    >>> with warnings.catch_warnings(action="error", category=bp.UnmatchedSamplesWarning):
    ...     pass  # in here, it stops the program
    """


def _key_columns(
    sheet: Sheet, samples: pd.DataFrame, id: str | None, samples_id: str | None
) -> tuple[str, str]:
    """By default: the table's own ID or first column, and its namesake or the sheet's first."""
    table = sheet.frame
    own = find_columns([id or (sheet.keys or table.columns)[0]], table.columns, "named as the ID")
    own = sheet.keys if own == sheet.keys[:1] else own
    namesakes = [name for key in own for name in samples if bare_name(name) == bare_name(key)]
    wanted = samples_id or (namesakes or samples.columns)[0]
    theirs = find_columns([wanted], samples.columns, "named as the sample sheet's ID")[0]
    listed_ids = as_text(samples[theirs])
    return max(own, key=lambda key: as_text(table[key]).isin(listed_ids).sum()), theirs


def join(sheet: Sheet, samples: Sheet, id: str | None, samples_id: str | None) -> None:
    """Add the sample sheet's columns. A sample that it lacks keeps its row, with gaps."""
    own, theirs = _key_columns(sheet, samples.frame, id, samples_id)
    ids, listed_ids = as_text(sheet.frame[own]), as_text(samples.frame[theirs])
    wanted = ~listed_ids.isin(list(sheet.set_aside))
    described, listed_ids = samples.frame[wanted], listed_ids[wanted]
    require_distinct(ids, "the table")
    require_distinct(listed_ids, "the sample sheet")
    known, measured = ids.isin(listed_ids).to_numpy(), listed_ids.isin(ids).to_numpy()
    if not known.any():
        raise ValueError(
            f"no ID in {own!r} ({listed(ids, 2)}) is in the sample sheet's {theirs!r} "
            f"({listed(listed_ids, 2)}). Name the two ID columns, with --id and --samples-id."
        )
    sheet.notes += samples.notes
    for unmatched, lack in (
        (ids[~known], "not in the sample sheet"),
        (listed_ids[~measured], "not measured"),
    ):
        if len(unmatched):
            note = f"{counted(len(unmatched), 'sample')} {lack}: {listed(unmatched, 20)}."
            sheet.notes.append(note)
            warnings.warn(note, UnmatchedSamplesWarning, stacklevel=4)
    added = described.drop(columns=theirs).set_axis(listed_ids).reindex(ids).set_axis(ids.index)
    shared = added.columns.intersection(sheet.frame.columns)
    for name in shared:
        ours, others = label_keys(sheet.frame[name]), label_keys(added[name])
        if (clash := (ours != others) & ours.notna() & others.notna()).any():
            raise ValueError(
                f"the table and the sample sheet disagree on {name!r} for {listed(ids[clash], 3)}."
            )
    sheet.frame = pd.concat([sheet.frame.fillna(added[shared]), added.drop(columns=shared)], axis=1)
    sheet.descriptors += [own, *added.columns.drop(shared)]
