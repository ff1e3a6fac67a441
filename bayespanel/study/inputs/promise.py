"""What a study will promise, and by which methods its cut-off can be set."""

from typing import NamedTuple, get_args

from ...data.splits import count_subjects
from ...decision.cross_fitting import require_enough_to_cross_fit
from ...decision.grey_zone import as_cut
from ...decision.held_out import number_to_hold_out, protected_rows
from ...decision.targets import (
    Coverage,
    Sensitivity,
    Target,
    TooFewSubjects,
    stated_targets,
)
from ...decision.umbrella import Method
from ...fitting.cohort import Cohort
from .settings import Settings

DEFAULT_SENSITIVITIES = (0.95, 0.9, 0.8)
DEFAULT_COVERAGES = (0.9, 0.8)
FEWEST_LEFT_BY_DEFAULT = 15


class Promise(NamedTuple):
    targets: list[Target]
    methods: list[Method]  # each is tried only if the one before gives no test of markers
    note: str


def protected_count(cohort: Cohort, target: Target) -> int:
    return count_subjects(protected_rows(cohort, target), cohort.groups)


def _within_reach(cohort: Cohort, targets: list[Target], wanted: list[Method]) -> list[Method]:
    """Those of the `wanted` methods that have subjects enough; failing any, the last's refusal."""
    possible: list[Method] = []
    for method in wanted:
        try:
            for target in as_cut(targets):
                if method == "held-out":
                    number_to_hold_out(cohort, target, both_classes=len(targets) == 2)
                else:
                    require_enough_to_cross_fit(cohort, target)
        except TooFewSubjects:
            if not possible and method == wanted[-1]:
                raise
        else:
            possible.append(method)
    return possible


def _require_enough_for_npc(cohort: Cohort, targets: list[Target], method: Method) -> None:
    target = as_cut(targets)[0]
    left = protected_count(cohort, target)
    if method == "held-out":
        left -= number_to_hold_out(cohort, target, both_classes=len(targets) == 2)
    if not targets[0].can_hold_out(left):
        raise ValueError(
            f'Too few {target.protected_class} remain to choose the size by NPC. Use size "auto".'
        )


def _by_default(settings: Settings, cohort: Cohort, wanted: list[Method]) -> Promise:
    given = "No target was given, so the study aims for"
    for level in DEFAULT_SENSITIVITIES:
        target = Sensitivity(level, settings.confidence)
        needed = target.min_held_out + max(target.min_held_out, FEWEST_LEFT_BY_DEFAULT)
        if protected_count(cohort, target) >= needed:
            reason = "the highest of 95%, 90% and 80% that leaves enough cases to learn from"
            methods = _within_reach(cohort, [target], wanted)
            return Promise([target], methods, f"{given} {target}: {reason}.")
    # With so few cases, holding some out would leave too little to learn from.
    methods = _within_reach(cohort, [target], wanted[-1:])
    return Promise([target], methods, f"{given} {target}, the lowest of its choices.")


def _for_an_interval(settings: Settings, cohort: Cohort, wanted: list[Method]) -> Promise:
    for level in [settings.coverage] if settings.coverage else DEFAULT_COVERAGES:
        target = Coverage(level, settings.confidence)
        if protected_count(cohort, target) >= target.min_held_out:
            break
    return Promise([target], _within_reach(cohort, [target], wanted)[:1], f"Target: {target}.")


def _thinning(cohort: Cohort, targets: list[Target]) -> str:
    """Of those who could set a cut-off, how many may."""
    outcome, parts = cohort.outcome, []
    if outcome.stands_for is None:
        return ""
    for target in targets or [Coverage(0.9) if cohort.is_continuous else Sensitivity(0.9)]:
        member = (outcome.sides == target.protects_cases) & (outcome.weight > 0)
        whole, fair = count_subjects(member, cohort.groups), protected_count(cohort, target)
        parts += [f"{fair:,} of the {whole:,} {target.protected_class}"] * (fair < whole)
    return bool(parts) * (
        f" A cut-off needs a plain random sample, so {' and '.join(parts)} were drawn to be "
        "eligible, each by how many they stand for."
    )


def choose_promise(settings: Settings, cohort: Cohort) -> Promise:
    try:
        promise = _choose(settings, cohort)
    except TooFewSubjects as refusal:
        stated = stated_targets(settings.sensitivity, settings.specificity, settings.confidence)
        raise TooFewSubjects(f"{refusal}{_thinning(cohort, stated)}") from None
    return promise._replace(note=promise.note + _thinning(cohort, promise.targets))


def _choose(settings: Settings, cohort: Cohort) -> Promise:
    wanted = [settings.cutoff_method] if settings.cutoff_method else list(get_args(Method))
    if targets := stated_targets(settings.sensitivity, settings.specificity, settings.confidence):
        methods = _within_reach(cohort, targets, wanted)
        promise = Promise(targets, methods, f"Target: {' and '.join(map(str, targets))}.")
        if settings.size == "npc":
            _require_enough_for_npc(cohort, targets, methods[0])
    elif settings.coverage:
        promise = _for_an_interval(settings, cohort, wanted)
    elif settings.size == "npc":
        raise ValueError("Choosing the size by NPC needs a stated sensitivity or specificity.")
    else:
        try:
            promise = (_for_an_interval if settings.continuous else _by_default)(
                settings, cohort, wanted
            )
        except TooFewSubjects as refusal:
            return Promise([], [], f"There is no locked test. {refusal}")
    if promise.methods[0] == wanted[0]:
        return promise
    what = "interval" if settings.continuous else "cut-off"
    fallback = f"There are too few subjects to hold some out, so the {what} will be cross-fitted."
    return promise._replace(note=f"{promise.note} {fallback}")
