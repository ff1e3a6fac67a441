"""A fitted model as one netCDF file: ArviZ's groups, a group for the terms, and JSON settings."""

import io
import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_regressor

from ..base.files import write_bytes
from ..base.stored import Content, Format, reading
from ..features.preprocessor import Preprocessor
from .context import Context
from .diagnostics import Diagnostics
from .engines.problem import Draws
from .engines.stan import StanEngine
from .priors import PRIORS, Prior


def _from_version_1(stored: Content) -> Content:
    """It has no limits or bends, and its risks were given whether or not `case` was stated."""
    terms = stored["terms"]
    kind = np.where(terms["level"] == "", "number", "category")
    return stored | {
        "terms": terms.assign(kind=kind, lower_limit=-np.inf, upper_limit=np.inf),
        "settings": stored["settings"] | {"case": stored["case"], "marker_shape": "linear"},
    }


FORMAT = Format(2, {1: _from_version_1})


def _plain(value: Any) -> Any:
    """The JSON form of a setting that has none of its own."""
    if isinstance(value, Prior):
        return {"kind": type(value).__name__} | value.get_params()
    if isinstance(value, StanEngine):
        return asdict(value)
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return None
    return value.tolist() if hasattr(value, "tolist") else dict(value)


def setting_to_json(value: Any, whole_paths: bool = False) -> Any:
    """A saved model names a Stan program without saying where the user keeps it."""
    if isinstance(value, StanEngine) and value.program is not None:
        value = replace(
            value, program=str(value.program) if whole_paths else Path(value.program).name
        )
    return json.loads(json.dumps(value, default=_plain))


def settings_from_json(stored: dict[str, Any]) -> dict[str, Any]:
    settings = dict(stored)
    if prior := dict(settings.get("prior") or {}):
        settings["prior"] = PRIORS[prior.pop("kind", "RegularizedHorseshoe")](**prior)
    if isinstance(settings.get("engine"), dict):
        settings["engine"] = StanEngine(**settings["engine"])
    return settings


def _netcdf(tree: Any) -> io.BytesIO:
    """In memory, as HDF5 crashes on a full disk. `to_netcdf` would load Dask, and its loggers."""
    import h5netcdf
    from xarray.backends import H5NetCDFStore

    with h5netcdf.File(content := io.BytesIO(), "w") as file:
        for node in tree.subtree:
            group = file if node.is_root else file.create_group(node.path)
            node.to_dataset(inherit=False).dump_to_store(H5NetCDFStore(group, mode="w"))
    return content


def save(model: Any, tree: Any, path: Path) -> None:
    from xarray import Dataset

    terms = model.preprocessor_.terms_.assign(shrinkage=model.shrinkage_)
    columns = {name: ("term", cells.to_numpy()) for name, cells in terms.items()}
    tree["terms"] = Dataset(columns, {"term": terms.index.to_numpy(dtype=object)})
    description = {
        "format_version": FORMAT.version,
        "settings": {
            name: setting_to_json(value) for name, value in model.get_params(deep=False).items()
        },
        "context": model.context_.model_dump(),
        "n_columns": model.n_features_in_,
        "columns": getattr(model, "feature_names_in_", None),
        "diagnostics": asdict(model.diagnostics_),
    }
    if is_regressor(model):
        description["mean"] = model.mean_
    else:
        description |= {"classes": model.classes_, "case": model.case_}
        description["prevalence"] = model.prevalence_
    tree.attrs["bayespanel"] = json.dumps(description, default=_plain)
    write_bytes(path, _netcdf(tree))


def load(estimator_type: type, path: Path) -> Any:
    from xarray import open_datatree

    with reading(path, "a saved model"), open_datatree(path, engine="h5netcdf") as tree:
        stored = json.loads(tree.attrs.get("bayespanel", "{}"))
        stored = FORMAT.upgraded(stored | {"terms": tree["terms"].to_dataset().to_dataframe()})
        if ("mean" in stored) != is_regressor(estimator_type()):
            raise ValueError(
                f"open it with Panel{'Regressor' if 'mean' in stored else 'Classifier'}.load."
            )
        model = estimator_type(**settings_from_json(stored["settings"]))
        if "mean" in stored:
            model.mean_ = stored["mean"]
        else:
            model.classes_, model.case_ = np.array(stored["classes"]), stored["case"]
            model.stated_case_ = None if model.case is None else model.case_
            model.prevalence_ = stored["prevalence"]
        model.context_ = Context.checked(**stored.get("context", {}))
        model.n_features_in_ = stored["n_columns"]
        if stored["columns"] is not None:
            model.feature_names_in_ = np.array(stored["columns"], dtype=object)
        diagnostics = stored["diagnostics"]
        diagnostics |= {name: tuple(diagnostics[name]) for name in ("quantities", "r_hat", "ess")}
        model.diagnostics_ = Diagnostics(**diagnostics)
        groups: list[Any] = [tree[name].data_vars if name in tree else {} for name in Draws._fields]
        model.draws_ = Draws(*({str(name): g[name].to_numpy() for name in g} for g in groups))
        if "bend" in (variables := model.draws_.posterior):
            variables["coef"] = np.dstack([variables["coef"], variables.pop("bend")])
        terms: pd.DataFrame = stored["terms"]
        model.shrinkage_ = terms.pop("shrinkage").to_numpy()
    model.preprocessor_ = Preprocessor.like(model)
    model.preprocessor_.terms_, model._training = terms, None
    return model
