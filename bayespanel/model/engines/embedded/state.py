"""The arrays that the kernels read and write.

Columns are numbered intercept, covariates, markers, halves of bends; every per-column array has
that length, so that one index serves them all. Subjects are padded with zeros to whole vectors.
"""

from typing import NamedTuple

import numpy as np

from ....outcomes.binary import Logistic
from ....outcomes.continuous import Gaussian
from ....outcomes.matched import Conditional
from ..problem import Problem, Rows
from .rows import by_place_in_set, by_site

VECTOR = 16  # float32 values in the widest register
_CLEARANCE = 16 * VECTOR


LOGISTIC_CODE, GAUSSIAN_CODE, CONDITIONAL_CODE = Logistic.code, Gaussian.code, Conditional.code


class Data(NamedTuple):
    """Chains share all but the offset and the last three arrays; see `Extras`."""

    likelihood: int
    columns: np.ndarray  # (column, padded subject), float32
    outcome: np.ndarray  # (padded subject,), float32
    weight: np.ndarray  # (padded subject,)
    offset: np.ndarray  # (padded subject,)
    is_plain: bool  # logistic, with every weight 1 and every offset 0, which allows faster loops
    n_subjects: int
    first_half: int  # the column from which on all are halves of bends
    fixed_precision: np.ndarray  # prior precision of the intercept and each covariate
    association: np.ndarray  # (column,) weighted dot product with the centred outcome
    starts: np.ndarray  # of each site, or of each place in the matched sets; and the end
    noise_precision: np.ndarray  # (1,) of a continuous outcome
    odds: np.ndarray  # (padded subject,) working space for matched sets, as is the next
    by_set: np.ndarray

    @property
    def capacity(self) -> float:
        """How many outcomes there are to fit. Rows that share a weight of 1 count once."""
        return float(np.minimum(self.weight, 1).sum())

    @classmethod
    def of(cls, problem: Problem, rows: Rows, starts: np.ndarray) -> "Data":
        (n_subjects, n_terms), code = rows.design.shape, problem.likelihood.code
        n_padded = padded(n_subjects)
        columns = isolated_zeros((1 + n_terms) * n_padded, np.float32).reshape(-1, n_padded)
        columns[0, :n_subjects], columns[1:, :n_subjects] = code != CONDITIONAL_CODE, rows.design.T
        outcome, weight, offset = (isolated_zeros(n_padded, t) for t in (np.float32, float, float))
        outcome[:n_subjects] = rows.response
        weight[:n_subjects], offset[:n_subjects] = rows.weight, rows.offset
        scales = [problem.intercept_scale] + [problem.covariate_scale] * problem.n_covariates
        has_offsets = rows.offset.any() or problem.has_sites or problem.time_curve is not None
        mean = float(np.average(rows.response, weights=rows.weight))
        return cls(
            likelihood=code,
            columns=columns,
            outcome=outcome,
            weight=weight,
            offset=offset,
            is_plain=bool(code == LOGISTIC_CODE and (rows.weight == 1).all() and not has_offsets),
            n_subjects=n_subjects,
            first_half=len(columns) - problem.n_halves,
            fixed_precision=np.array(scales, float) ** -2,
            association=columns @ (weight * (outcome - mean)).astype(np.float32),
            starts=starts,
            noise_precision=np.ones(1),
            odds=isolated_zeros(n_padded),
            by_set=isolated_zeros(n_padded),
        )


class Layout(NamedTuple):
    """What the moves of `Extras` need of the data. Without times or sites its arrays are empty."""

    ramps: np.ndarray  # (period, padded subject)
    events: np.ndarray  # (period,)
    rough_slope: float
    site_share: np.ndarray
    rough_site: np.ndarray
    site_information: np.ndarray

    @classmethod
    def of(cls, problem: Problem, rows: Rows) -> "Layout":
        n_periods, n_padded = rows.ramps.shape[1], padded(len(rows.weight))
        ramps = isolated_zeros(n_periods * n_padded).reshape(n_periods, n_padded)
        ramps[:, : len(rows.weight)] = rows.ramps.T
        slope = 1.0 if problem.time_curve is None else problem.time_curve.rough_slope
        sites = rows.of_sites(problem.likelihood) if problem.has_sites else np.zeros((3, 0))
        return cls(ramps, isolated(rows.events * 1.0), slope, *map(isolated, sites))


class Extras(NamedTuple):
    """A chain's parameters beside the coefficients. They act through its own copy of `Data`."""

    log_time_slope: np.ndarray  # (period,)
    site: np.ndarray  # (site,) which enter the offset less their weighted mean
    site_sd: np.ndarray  # (1,)
    noise_precision: np.ndarray  # (1,)


def laid_out(problem: Problem, rows: Rows | None = None) -> tuple[Data, Layout]:
    rows, starts = problem.checked_rows() if rows is None else rows, np.zeros(1, np.int64)
    if problem.likelihood.code == CONDITIONAL_CODE:
        rows, starts = by_place_in_set(rows)
    elif problem.has_sites:
        rows, starts = by_site(rows)
    return Data.of(problem, rows, starts.astype(np.int64)), Layout.of(problem, rows)


def padded(n_subjects: int) -> int:
    return -(-n_subjects // VECTOR) * VECTOR


class State(NamedTuple):
    coef: np.ndarray  # (column,)
    local_variance: np.ndarray  # (column,) lambda squared
    global_variance: np.ndarray  # (1,) tau squared
    bend_variance: np.ndarray  # (1,) rho squared, where rho is the scale of a half's lambda
    slab_precision: np.ndarray  # (1,) 1 / c squared, or 0 without a slab
    eta: np.ndarray  # (padded subject,) the predictor less the offset, kept in step with `coef`


class Ladder(NamedTuple):
    """Settings for a trajectory at each of some values of tau. Every array is (rung,)."""

    log_tau: np.ndarray
    spread: np.ndarray  # of the log odds, under the prior
    chance: np.ndarray  # of making the move at all
    active_above: np.ndarray  # this and the next three are as in `Tuning`
    information: np.ndarray
    steps: np.ndarray
    step: np.ndarray
    fixed_scale: np.ndarray  # of the intercept and the covariates
    global_scale: float  # of log tau
    sweep_chance: float  # that a sweep follows
    warm_up_ceiling: float  # on tau


class Tuning(NamedTuple):
    """All that warm-up adapts. It is fixed while draws are kept."""

    step_size: np.ndarray  # (1,)
    steps: np.ndarray  # (1,) in a trajectory, on average
    scale: np.ndarray  # (2 * column + 2,) of each z, each log lambda, log tau and log c squared
    information: np.ndarray  # (column,) likelihood curvature assumed in defining z
    centre: np.ndarray  # (column,) mean among the subjects who inform the fit; 0 for the intercept
    active_above: np.ndarray  # (1,) lambda squared at which half the markers join a trajectory
    pool: np.ndarray  # columns that are swapped, and swept more often than the rest
    tickets: np.ndarray  # a lottery for swap partners, with every member of the pool in it
    tickets_held: np.ndarray  # (column,)
    mix: np.ndarray  # indexed by the constants below
    ladder: Ladder


ROUNDS, TRAJECTORIES, SWEEP_EVERY, SWAPS, TAU_STEPS, TAIL_TURNS, BEND_STEPS, EXACT_EVERY = range(8)


class Scratch(NamedTuple):
    """Working space. A trajectory's coordinates are packed at the front of each array."""

    every_column: np.ndarray
    active: np.ndarray  # columns in the trajectory
    coordinate: np.ndarray  # where each packed coordinate sits in `Tuning.scale`
    position: np.ndarray
    momentum: np.ndarray
    force: np.ndarray
    step: np.ndarray
    information: np.ndarray
    centre: np.ndarray
    local_scale: np.ndarray  # squared, of lambda's prior
    inverse_local: np.ndarray  # 1 / lambda squared
    coef_scale: np.ndarray  # coefficient / z
    coef: np.ndarray
    score: np.ndarray  # gradient of the log-likelihood in the coefficients
    resting_variance: np.ndarray  # (column,) lambda squared, or 0 if in the trajectory
    resting_eta: np.ndarray  # what the resting markers add to eta, per unit of tau
    residual: np.ndarray  # float32
    eta: np.ndarray
    omega: np.ndarray
    kappa: np.ndarray
    leaders: np.ndarray  # the pool's four largest lambdas

    @classmethod
    def for_data(cls, data: Data) -> "Scratch":
        n_columns, n_padded = data.columns.shape
        n_coordinates = 2 * n_columns + 2
        n_slots = n_columns + 3  # columns are read four at a time
        arrays = (
            np.arange(n_columns),
            np.zeros(n_slots, np.int64),
            np.zeros(n_coordinates, np.int64),
            *(np.zeros(n_coordinates) for _ in range(4)),
            *(np.zeros(n_slots) for _ in range(7)),
            np.zeros(n_columns),
            np.zeros(n_padded),
            np.zeros(n_padded, np.float32),
            *(np.zeros(n_padded) for _ in range(3)),
            np.zeros(4, np.int64),
        )
        return cls._make(map(isolated, arrays))


def isolated_zeros(size: int, dtype: type = float) -> np.ndarray:
    """Zeros that start on a cache line, well clear of any other array.

    Compiled loops fall back to scalar code, which rounds differently, when two arrays lie within
    a few vectors of each other. The draws for a seed would then depend on the allocator.
    """
    spare: np.ndarray = np.zeros(size + 2 * _CLEARANCE + VECTOR, dtype)
    start = _CLEARANCE + -spare.ctypes.data % (4 * VECTOR) // spare.itemsize
    return spare[start : start + size]


def isolated(values: np.ndarray) -> np.ndarray:
    copy = isolated_zeros(values.size, values.dtype.type)
    copy[:] = values
    return copy
