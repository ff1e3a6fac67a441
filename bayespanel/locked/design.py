"""The design of the study that a test came from, and what that means for its promise."""

from typing import Any, Self

from ..base.stored import Stored, added_field


class Design(Stored):
    """Names are those of the study's columns. None is needed to score a sample."""

    horizon: float | None = added_field()
    time: str | None = added_field()
    competing_labels: list[str] | None = added_field()
    matched_sets: str | None = added_field()
    site: str | None = added_field()
    sites: list[str] | None = added_field()
    weights: str | None = added_field()

    @classmethod
    def of(cls, model: Any) -> Self | None:
        """From a fitted model; None for a plain study."""
        named = {"site": model.site, "weights": model.sampling_weights}
        named["matched_sets"] = getattr(model, "matched_sets", None)
        design = cls(
            horizon=getattr(model, "horizon_", None),
            sites=list(model.context_.site_shares) or None,
            **{role: str(name) for role, name in named.items() if name is not None},  # type: ignore[arg-type]
        )
        return design if design.model_dump() else None

    @property
    def deadline(self) -> str:
        return f"{self.time or 'time'} = {self.horizon:g}"

    @property
    def caveats(self) -> list[str]:
        found = []
        if self.horizon is not None:
            competing = ", and a competing event makes a control" * bool(self.competing_labels)
            found.append(
                f"A case has the event by {self.deadline}{competing}. It assumes that censoring is "
                "unrelated to the markers and the outcome, and as frequent as was estimated."
            )
        if self.matched_sets:
            found.append(
                "Any specificity is among controls matched like the study's, and not in the "
                "population."
            )
        if self.sites:
            found.append(
                f"It is for the study's mix of {len(self.sites)} sites, not for each or for a new "
                "one."
            )
        if self.weights:
            found.append("It is for the population that the sampling weights stand for.")
        return found
