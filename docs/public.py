"""The names that the API pages show, and whose docstrings the tests hold to numpydoc's rules."""

import inspect
from typing import Any

import bayespanel as bp
from bayespanel.base.result import Result
from bayespanel.base.stored import Stored

MODULES = {
    "datasets": ["load_breast_cancer"],
    "families": ["Logistic", "Laplace", "Normal", "LogNormal", "Custom"],
}
# Members by which the package's parts work with one another.
_INTERNAL = {
    "Cutoff": "margin",
    "Diagnostics": "mixed",
    "Family": "gradient log_odds start",
    "Formulated": "recut lab_pack",
    "Frozen": "checked denies_impossible lineage own_columns sealed share_of_own_subjects"
    " shares_recognised standing",
    "Judged": "sided uncounted_note",
    "MarkerSearch": "candidate_forecasts check",
    "Panel": "calls gives_risk log_odds risk_is_inherited risk_shift risk_slope",
    "PanelModel": "linear_posterior row_weights set_params site_codes",
    "Plan": "input_files locking_procedure model n_folds prevalence search seed_of small_panel"
    " terms_a_marker workers",
    "Preprocessor": "bends design formula gaps like n_covariates n_straight of_terms only split",
    "Prior": "resolve",
    "ProjectedModel": "unfitted_search with_settled_size",
    "Projection": "onto",
    "Result": "assessment of",
    "NPROC": "other_name",
    "StanEngine": "source",
    "Target": "advice at can_hold_out held_out name other_name protected_class",
    "TimeToEvent": "shape",
}


def public_objects() -> dict[str, Any]:
    names = [name for name in bp.__all__ if name not in MODULES]
    found = {name: getattr(bp, name) for name in names}
    for module, members in MODULES.items():
        found |= {f"{module}.{name}": getattr(getattr(bp, module), name) for name in members}
    return found


def is_made_for_you(kind: Any) -> bool:
    """A result, whose fields are attributes and not parameters."""
    return inspect.isclass(kind) and issubclass(kind, Result | Stored | tuple | Exception)


def members_of(kind: type) -> list[str]:
    """Our own methods and properties, but for those that the class lists as its attributes."""
    own = [base for base in kind.__mro__ if base.__module__.startswith("bayespanel")]
    hidden = " ".join(_INTERNAL.get(base.__name__, "") for base in own).split()
    names = {
        name
        for base in own
        for name, member in vars(base).items()
        if (inspect.isroutine(member) or isinstance(member, property))
        and not name.startswith(("_", "model_"))
        and not name.endswith("_request")
    }
    return sorted(n for n in names - {*hidden} if f"\n{n} : " not in inspect.getdoc(kind))
