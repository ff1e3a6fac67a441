"""Every setting of a study, and `study.toml`, which holds them."""

import os
import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import tomli_w
from pydantic import Field, model_validator

from ..data.files import Stored, reading, require_format
from ..data.reading.table import TableSource, TextList
from ..decision.targets import Sensitivity, Specificity, Target

if TYPE_CHECKING:
    from ..model.classifier import PanelClassifier

FORMAT_VERSION = 1
Share = Annotated[float, Field(gt=0, lt=1)]
Transform = Literal["auto", "log", "none"]


class Settings(Stored):
    """See docs/study.md for what each setting means."""

    outcome: str
    case: TextList = []
    control: TextList = []
    covariates: TextList = []
    markers: TextList = []
    exclude: TextList = []
    id: str | None = None
    groups: str | None = None

    sensitivity: Share | None = None
    specificity: Share | None = None
    confidence: Share = 0.95
    prevalence: Share | None = None

    size: Annotated[int, Field(ge=0)] | Literal["auto", "npc", "all"] = "auto"
    max_size: int = Field(20, ge=1)
    search: Literal["forward", "lasso", "backward"] = "forward"
    forced: TextList = []
    banned: TextList = []
    costs: dict[str, float] | None = None

    prior: dict[str, Any] = {"kind": "RegularizedHorseshoe"}
    marker_transform: Transform | dict[str, Transform] = "auto"
    intercept_scale: float = 5.0
    covariate_scale: float = 2.5
    engine: Literal["embedded", "stan"] | dict[str, Any] = "embedded"
    chains: int = 4
    draws: int = 1000
    max_draws: int | None = None

    cv: int = Field(10, ge=2)
    inner_cv: int = Field(5, ge=2)
    npc_splits: int = Field(10, ge=2)
    outer_splits: int = Field(5, ge=2)
    random_state: int = Field(0, ge=0)

    @model_validator(mode="before")
    @classmethod
    def _from_objects(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Accept the API's objects where the file has plain values."""
        fields = dict(given)
        targets = fields.pop("target", None) or []
        targets = list(targets) if isinstance(targets, list | tuple) else [targets]
        if not all(isinstance(target, Sensitivity | Specificity) for target in targets):
            raise ValueError("target takes Sensitivity(0.9), Specificity(0.9), or a pair of them")
        if len({t.confidence for t in targets}) > 1 or len({t.name for t in targets}) < len(
            targets
        ):
            raise ValueError(
                "two targets must be a Sensitivity and a Specificity of one confidence"
            )
        for target in targets:
            fields |= {target.name: target.level, "confidence": target.confidence}
        for name in "prior", "engine":
            if name in fields and not isinstance(fields[name], str | dict):
                from ..model.storage import setting_to_json

                value = fields.pop(name)
                fields |= {} if value is None else {name: setting_to_json(value, whole_paths=True)}
        return fields

    @property
    def targets(self) -> list[Target]:
        stated = (Sensitivity, self.sensitivity), (Specificity, self.specificity)
        return [kind(level, self.confidence) for kind, level in stated if level is not None]

    def model(self, case: str, covariates: list[str]) -> "PanelClassifier":
        from ..model.classifier import PanelClassifier
        from ..model.storage import settings_from_json

        shared = self.model_dump(include=set(PanelClassifier().get_params()) - {"markers"})
        try:
            model = PanelClassifier(**settings_from_json(shared))
        except (KeyError, TypeError) as error:
            raise ValueError(
                f"The prior or the engine has a setting that is not known: {error}"
            ) from None
        return model.set_params(case=case, covariates=covariates)

    def with_program(self, move: Any) -> Self:
        """With `move` applied to the path of the user's Stan program, if there is one."""
        if isinstance(self.engine, str) or not self.engine.get("program"):
            return self
        engine = self.engine | {"program": str(move(Path(self.engine["program"])))}
        return self.model_copy(update={"engine": engine})


def _with_paths(source: TableSource, move: Any) -> TableSource:
    paths = {name: move(path) for name in ("path", "samples") if (path := getattr(source, name))}
    return source.model_copy(update=paths)


def _without_none(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_none(entry) for name, entry in value.items() if entry is not None}
    return value


def to_toml(settings: Settings, source: TableSource | None, folder: Path) -> str:
    """Paths are relative to `folder`, so that the file moves with the project."""

    def relative(path: Path) -> Path:
        same_drive = path.resolve().anchor == folder.resolve().anchor
        return (
            Path(os.path.relpath(path.resolve(), folder.resolve()))
            if same_drive
            else path.resolve()
        )

    content = {"format_version": FORMAT_VERSION} | settings.with_program(relative).model_dump(
        mode="json"
    )
    if source is not None:
        content["table"] = _with_paths(source, relative).model_dump(
            mode="json", exclude_defaults=True
        )
    return tomli_w.dumps(_without_none(content))


def from_toml(path: Path) -> tuple[dict[str, Any], TableSource | None]:
    """The settings that a file states, and where its table is."""
    with reading(path, "a study's settings"):
        content = {"format_version": FORMAT_VERSION} | tomllib.loads(
            path.read_text(encoding="utf-8-sig")
        )
        require_format(content, FORMAT_VERSION)
        del content["format_version"]
        table: Any = content.pop("table", None)
        source = (
            None
            if table is None
            else TableSource.checked(**{"path": table} if isinstance(table, str) else table)
        )
        settings = Settings.checked(**content).with_program(path.parent.joinpath)
    return settings.model_dump(), source and _with_paths(source, path.parent.joinpath)
