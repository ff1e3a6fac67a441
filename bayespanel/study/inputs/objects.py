"""Between settings, which are plain values, and the API's targets, priors and models."""

from collections.abc import Mapping
from typing import Any

from ...decision.targets import Sensitivity, Specificity
from ...fitting.estimators import with_case
from ...model.classifier import PanelClassifier
from ...model.estimator import PanelModel
from ...model.regressor import PanelRegressor
from ...model.storage import setting_to_json, settings_from_json
from .settings import Settings


def _target_fields(target: Any) -> dict[str, float]:
    targets = list(target) if isinstance(target, list | tuple) else [target] if target else []
    if not all(isinstance(each, Sensitivity | Specificity) for each in targets):
        raise ValueError("target takes Sensitivity(0.9), Specificity(0.9), or a pair of them.")
    levels = {each.name: each.level for each in targets}
    if len({each.confidence for each in targets}) > 1 or len(levels) < len(targets):
        raise ValueError("Two targets must be a Sensitivity and a Specificity of one confidence.")
    return levels | ({"confidence": targets[0].confidence} if targets else {})


def settings_from(options: Mapping[str, Any]) -> Settings:
    """Accept the API's objects where the file has plain values."""
    given = dict(options)
    given |= _target_fields(given.pop("target", None))
    for name in {"prior", "engine"} & given.keys():
        if (value := given.pop(name)) is not None:
            given[name] = setting_to_json(value, whole_paths=True)
    return Settings.checked(**given)


def model_of(settings: Settings, case: str, columns: dict[str, Any]) -> PanelModel:
    """`columns` has the covariates and the design's, as the table spells them."""
    kind = PanelRegressor if settings.continuous else PanelClassifier
    shared = settings.model_dump(include=set(kind().get_params()) - {"markers", "case"})
    try:
        model = kind(**settings_from_json(shared) | columns)
    except TypeError as error:
        raise ValueError(f"The prior has a setting that is not one of its own: {error}") from None
    return with_case(model, case)
