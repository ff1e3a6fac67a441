"""`study.json` and `validation.json`: settings, provenance and headline numbers."""

from ...base.result import Estimate
from ...base.stored import Format, Stored
from ..inputs.settings import Settings

STUDY_FORMAT = Format(1)
VALIDATION_FORMAT = Format(1)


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
    """All cross-validated, except `effective_markers`. `locked_test` is from the outer splits."""

    markers_add_information: bool
    gain_over_baseline_bits: StoredEstimate
    c_statistic: StoredEstimate
    lambda_bits: StoredEstimate
    calibration_slope: StoredEstimate
    baseline_c_statistic: StoredEstimate
    baseline_lambda_bits: StoredEstimate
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
    n_cases: int
    n_controls: int
    n_subjects: int
    n_markers: int
    n_folds: int
    covariates: list[str]
    sensitivity: float | None
    specificity: float | None
    target_note: str
    why_no_test: str
    problems: list[str]
    notes: list[str]
    headline: Headline
    summary: list[str] = []
    tables: dict[str, TableLayout] = {}
    sha256: dict[str, str] = {}  # of each file that `load_study` reads


class ValidationRecord(Stored):
    """`validation.json`."""

    format_version: int = VALIDATION_FORMAT.version
    panel_sha256: str
    data_sha256: str
    problems: list[str]
    notes: list[str]
    summary: list[str]
    fit_p_value: float
    headline: dict[str, StoredEstimate]
