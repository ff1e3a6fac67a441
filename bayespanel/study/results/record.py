"""`study.json` and `validation.json`: settings, provenance and headline numbers."""

from typing import Literal

from ...base.result import Estimate
from ...base.stored import Content, Format, Stored, added_field
from ..inputs.settings import Settings
from ..inputs.settings_file import from_version_1


def _study_from_version_1(stored: Content) -> Content:
    methods = "An earlier version ran this study. Its methods are in the report written then."
    added = {"methods_version": 1, "methods": methods, "files": stored["sha256"]}
    share = stored["n_cases"] / (stored["n_cases"] + stored["n_controls"])
    added["prevalence"] = stored["settings"]["prevalence"] or share
    return stored | added | {"settings": from_version_1(stored["settings"])}


def _validation_from_version_1(stored: Content) -> Content:
    return stored | {"kind": "external", "files": {}}


STUDY_FORMAT = Format(2, {1: _study_from_version_1})
VALIDATION_FORMAT = Format(2, {1: _validation_from_version_1})


class StoredEstimate(Stored):
    """A number with its 95% interval; null where it is not defined."""

    value: float | None
    lower: float | None
    upper: float | None

    @classmethod
    def of(cls, estimate: Estimate) -> "StoredEstimate":
        return cls(
            **{name: x if abs(x) < float("inf") else None for name, x in estimate._asdict().items()}
        )

    def __format__(self, spec: str) -> str:
        return format(Estimate(*(float("nan") if x is None else x for _, x in self)), spec)


class Headline(Stored):
    """All cross-validated, except `effective_markers`. `locked_test` is of that test alone."""

    markers_add_information: bool
    gain_over_baseline_bits: StoredEstimate
    c_statistic: StoredEstimate | None = added_field()
    lambda_bits: StoredEstimate | None = added_field()
    r_squared: StoredEstimate | None = added_field()  # this and the next, if it is continuous
    rmse: StoredEstimate | None = added_field()
    calibration_slope: StoredEstimate
    baseline_c_statistic: StoredEstimate | None = added_field()
    baseline_lambda_bits: StoredEstimate | None = added_field()
    baseline_r_squared: StoredEstimate | None = added_field()
    baseline_rmse: StoredEstimate | None = added_field()
    effective_markers: StoredEstimate | None
    ranking: list[str]
    suggested_size: int | None
    locked_markers: list[str] | None
    locked_test: dict[str, StoredEstimate]
    no_result_share: float | None
    converged: bool


class TableLayout(Stored):
    """What a CSV file does not say about itself."""

    index: list[str]
    types: dict[str, str]


class Record(Stored):
    format_version: int = STUDY_FORMAT.version
    versions: dict[str, str]
    data_sha256: str
    settings: Settings
    case: str
    control: str
    n_cases: int  # rows, as are the controls
    n_controls: int
    n_unclassed: int = 0  # censored before the horizon, or with a continuous outcome
    n_subjects: int
    unit: Literal["subject", "group", "matched set"] = "subject"  # what `n_subjects` counts
    methods_version: int = 2  # 1 counted every row, and drew new held-out subjects in each split
    n_without_covariates: int = 0
    n_markers: int
    may_bend: bool = False  # whether any marker had a knot
    n_folds: int
    covariates: list[str]
    sensitivity: float | None
    specificity: float | None
    prevalence: float | None  # as stated, or else the study's own if its design has one
    comparator: str | None = added_field()
    target_note: str
    why_no_test: str
    problems: list[str]
    notes: list[str]
    headline: Headline
    summary: list[str] = []
    methods: str = ""
    tables: dict[str, TableLayout] = {}
    sha256: dict[str, str] = {}  # of each file that `load_study` reads
    files: dict[str, str] = {}  # the same of every file written, so that no other is replaced

    @property
    def n_rows(self) -> int:
        return self.n_cases + self.n_controls + self.n_unclassed


class ValidationRecord(Stored):
    """`validation.json`."""

    format_version: int = VALIDATION_FORMAT.version
    kind: Literal["external", "apparent"]
    panel_sha256: str
    data_sha256: str
    problems: list[str]
    notes: list[str]
    summary: list[str]
    fit_p_value: float | None
    headline: dict[str, StoredEstimate]
    files: dict[str, str] = {}
