"""Statistics of many columns at once, in which a row of weight 2 is the same as two rows."""

import numpy as np

_SLACK = 1e-7  # sums of weights that differ by less are equal


def degrees_of_freedom(weight: np.ndarray) -> float:
    return float(max(weight.sum() - 1, weight.sum() / 2))


class Ranked:
    """Columns in order of value. Gaps have no weight, and a column of nothing else gives NaN."""

    def __init__(self, values: np.ndarray, weight: np.ndarray) -> None:
        known = ~np.isnan(values)
        self.total, self.last = weight @ known, known.sum(axis=0) - 1
        self.running = None
        if (weight == 1).all():  # sorting alone is several times quicker
            self.ordered = np.sort(values, axis=0)
        else:
            order = np.argsort(values, axis=0)
            self.ordered = np.take_along_axis(values, order, axis=0)
            self.running = np.cumsum(weight[order], axis=0)

    def _at(self, mass: np.ndarray) -> np.ndarray:
        passed = np.floor(mass) if self.running is None else (self.running <= mass).sum(axis=0)
        position = np.minimum(passed, self.last).clip(min=0).astype(int)
        return self.ordered[position, np.arange(len(position))]

    def lowest_after(self, mass: np.ndarray) -> np.ndarray:
        """The lowest value once this much weight is taken from the bottom."""
        return self._at(mass + _SLACK)

    def highest_after(self, mass: np.ndarray) -> np.ndarray:
        return self._at(self.total - mass - _SLACK)


def moments(values: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Means, standard deviations and skewnesses, of values however large or small."""
    # Dividing by a power of two is exact, and keeps the cubes within range.
    unit = np.ldexp(0.5, np.frexp(np.abs(values).max(axis=0, initial=0))[1])
    deviations, shares = values / unit, weight / weight.sum()
    mean = shares @ deviations
    deviations -= mean
    squares = deviations * deviations
    variance = shares @ squares
    skewness = shares @ (squares * deviations) / (variance**1.5 + 1e-300)
    spread = np.sqrt(variance * weight.sum() / degrees_of_freedom(weight))
    return mean * unit, spread * unit, skewness
