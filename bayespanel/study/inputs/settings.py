"""Every setting, declared once for Python, `study.toml` and the command line.

The command line's help needs this file, so it loads nothing heavy.
"""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_serializer

from ...base.limits import MAX_CHAINS, MAX_COLUMNS, MAX_SPLITS, MAX_SUBJECTS
from ...base.options import Flag
from ...base.stored import Stored, TextList, added_field

Share = Annotated[float, Field(gt=0, lt=1)]
Transform = Literal["auto", "log", "none"]
_column = partial(Flag, section="Columns and labels", metavar="COL")
_design = partial(Flag, section="The design", metavar="COL")
_test = partial(Flag, section="The locked test")
_question = partial(Flag, section="Against what, and in whom")
_model = partial(Flag, section="Model and resampling")
Prevalence = Annotated[
    Share | None, _test("The prevalence where the test will be used, such as 0.02.", kind=float)
]


def _with_text_keys(given: Any) -> Any:
    return {str(key): name for key, name in given.items()} if isinstance(given, Mapping) else given


Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class _Options(Stored):
    """Options of something else, whose own defaults stand for those that are left out."""

    @model_serializer
    def stated(self) -> dict[str, Any]:
        return {name: value for name, value in self if value is not None}


class PriorSettings(_Options):
    kind: Literal["RegularizedHorseshoe", "Horseshoe", "HierarchicalNormal"] = (
        "RegularizedHorseshoe"
    )
    expected_nonzero: Annotated[
        float | None, _model("A guess at how many markers matter; 5 by default.")
    ] = None
    global_scale: float | None = None
    global_df: float | None = None
    local_df: float | None = None
    slab_scale: float | None = None
    slab_df: float | None = None


class StanSettings(_Options):
    program: Annotated[str, BeforeValidator(str)] | None = None
    data: dict[str, Any] | None = None
    keep: TextList | None = None
    warmup: int | None = None
    adapt_delta: float | None = None
    max_treedepth: int | None = None


class Labels(Stored):
    """Who is a case, and who is who."""

    outcome: Annotated[str, _column("The column of class labels, or of a continuous outcome.")]
    case: Annotated[
        TextList, _column("A label of the cases. Repeat it for several.", metavar="LABEL")
    ] = []
    control: Annotated[TextList, _column("A label of the controls.", metavar="LABEL")] = []
    id: Annotated[str | None, _column("The column that names each row.", name="--id")] = None
    groups: Annotated[
        str | None, _column("The column that names each row's subject, if subjects repeat.")
    ] = None
    time: Annotated[
        str | None, _design("The column of times to the event, or to the end of follow-up.")
    ] = added_field()
    competing: Annotated[
        TextList, _design("A label of an event that rules out the one studied.", metavar="LABEL")
    ] = []
    matched_sets: Annotated[
        str | None, _design("The column that names each set of one case and its controls.")
    ] = added_field()
    weights: Annotated[
        str | None, _design("The column of sampling weights: one over the chance of being sampled.")
    ] = added_field()


class Questions(Labels):
    """What a study and a validation both ask of a test."""

    site: Annotated[str | None, _design("The column that names each row's site or batch.")] = (
        added_field()
    )
    label_names: Annotated[
        dict[str, Name] | None,
        BeforeValidator(_with_text_keys),
        _column("What a label means.", name="--label-name", metavar="LABEL=NAME", kind=list[str]),
    ] = added_field()
    real_values: Annotated[
        list[float] | None,
        _column(
            "A measurement, such as 999, that only looks like a code for missing.",
            name="--real-value",
            metavar="VALUE",
            kind=list[float],
        ),
    ] = added_field()
    comparator: Annotated[
        Name | None,
        _question(
            'The current test: a column, or a rule such as "CA19_9>37" or "scan=positive".',
            metavar="RULE",
            kind=str,
        ),
    ] = added_field()
    subgroups: Annotated[
        TextList,
        _question(
            'Report each level too. "stage: early=I,II; late=III,IV" pools, and "age: 50,65" cuts.',
            name="--subgroup",
            metavar="COL",
        ),
    ] = []


class ValidationSettings(Questions):
    prevalence: Prevalence = None
    random_state: int = Field(0, ge=0)


class Settings(Questions):
    """Those of a study. docs/study.md says what each means."""

    horizon: Annotated[
        Annotated[float, Field(gt=0)] | None,
        _design("A case has the event by this time.", metavar="TIME", kind=float),
    ] = added_field()
    continuous: Annotated[
        bool | None,
        _design("The outcome is a measurement.", name="--continuous", metavar=None, kind=bool),
    ] = added_field()
    case_name: Annotated[
        Name | None,
        _column("What to call the cases, and a positive call.", metavar="NAME", kind=str),
    ] = added_field()
    control_name: Annotated[
        Name | None, _column("What to call the controls.", metavar="NAME", kind=str)
    ] = added_field()
    covariates: Annotated[
        TextList, _column("A clinical column that is never shrunk or dropped.", name="--covariate")
    ] = []
    markers: Annotated[
        TextList,
        _column("A marker, or a pattern with *. By default every numeric column.", name="--marker"),
    ] = []
    exclude: Annotated[TextList, _column("A column to leave out, or a pattern with *.")] = []

    sensitivity: Annotated[
        Share | None, _test("The sensitivity to promise, such as 0.9.", kind=float)
    ] = None
    specificity: Annotated[
        Share | None,
        _test("The specificity to promise. With both, the test has a grey zone.", kind=float),
    ] = None
    coverage: Annotated[
        Share | None,
        _test("The share of a continuous outcome's values that its interval holds.", kind=float),
    ] = added_field()
    confidence: Annotated[Share, _test("How sure the promise is.")] = 0.95
    cutoff_method: Annotated[
        Literal["held-out", "cross-fitted"] | None,
        _test("held-out or cross-fitted. By default held-out, where it gives a test.", kind=str),
    ] = added_field()
    prevalence: Prevalence = None

    size: Annotated[
        Annotated[int, Field(ge=0)] | Literal["auto", "cv", "npc", "all"],
        _test("The number of markers, or auto, cv, npc or all.", kind=str),
    ] = "auto"
    max_size: Annotated[int, Field(ge=1, le=MAX_COLUMNS), _test("The largest panel to try.")] = 20
    search: Annotated[
        Literal["forward", "lasso", "backward"], _test("forward, lasso or backward.", kind=str)
    ] = "forward"
    forced: Annotated[
        TextList, _test("A marker that every panel must have.", name="--force", metavar="COL")
    ] = []
    banned: Annotated[
        TextList, _test("A marker that no panel may have.", name="--ban", metavar="COL")
    ] = []
    costs: dict[str, float] | None = None
    units: dict[str, str] | None = added_field()
    assay_names: dict[str, str] | None = added_field()

    prior: PriorSettings = PriorSettings()
    marker_transform: Annotated[
        Transform | dict[str, Transform], _model("auto, log or none.", kind=str)
    ] = "auto"
    marker_shape: Annotated[
        Literal["auto", "linear"], _model("auto lets effects bend; linear does not.", kind=str)
    ] = "auto"
    intercept_scale: float = 5.0
    covariate_scale: float = 2.5
    engine: Annotated[
        Literal["embedded", "stan"] | StanSettings, _model("embedded or stan.", kind=str)
    ] = "embedded"
    chains: Annotated[int, Field(le=MAX_CHAINS), _model("Chains in each fit.")] = 4
    draws: Annotated[int, _model("The draws first taken from each chain.")] = 1000
    max_draws: Annotated[int | None, _model("The cap on a chain's length.")] = None

    cv: Annotated[
        int, Field(ge=2, le=MAX_SUBJECTS), _model("Cross-validation folds.", name="--folds")
    ] = 10
    repeats: Annotated[
        int, Field(ge=1, le=MAX_SPLITS), _model("How often to repeat the cross-validation.")
    ] = 1
    inner_cv: Annotated[
        int, Field(ge=2, le=MAX_SUBJECTS), _model("Folds that choose the size, if it is cv.")
    ] = 5
    npc_splits: Annotated[int, Field(ge=2, le=MAX_SPLITS), _model("Splits for NPC.")] = 10
    outer_splits: Annotated[
        int, Field(ge=2, le=MAX_SPLITS), _model("Folds that refit the locked test.")
    ] = 5
    random_state: Annotated[int, Field(ge=0), _model("The seed.", name="--seed")] = 0

    @property
    def program(self) -> Path | None:
        """The user's own Stan program, if there is one."""
        path = None if isinstance(self.engine, str) else self.engine.program
        return Path(path) if path else None

    def with_program(self, move: Callable[[Path], object]) -> Self:
        """With `move` applied to the path of that program."""
        if isinstance(self.engine, str) or self.program is None:
            return self
        engine = self.engine.model_copy(update={"program": str(move(self.program))})
        return self.model_copy(update={"engine": engine})
