"""Move 7: what a design adds to the model: slopes in time, sites' intercepts, and the noise."""

import math

import numpy as np

from ....outcomes.censored import FIRST_SLOPE_SD, SLOPE_CHANGE_SD
from ....outcomes.continuous import LOG_SIGMA_MEAN
from ..problem import SITE_SCALE
from .arithmetic import add_column
from .compiler import inlined, kernel
from .likelihood import log_likelihood, log_likelihood_of_run
from .state import GAUSSIAN_CODE, Data, Extras, Layout, Scratch, State, isolated, isolated_zeros


def starting_extras(layout: Layout, rng: np.random.Generator) -> Extras:
    slopes = rng.normal(np.log(layout.rough_slope), 0.2, len(layout.events))
    site = layout.rough_site - layout.rough_site @ layout.site_share
    site = rng.normal(site, (1 + layout.site_information) ** -0.5)
    return Extras(slopes, site, np.array([0.1 + np.sqrt(site**2 @ layout.site_share)]), np.ones(1))


def with_extras(data: Data, layout: Layout, extras: Extras) -> Data:
    """A chain's own copy."""
    offset = isolated(data.offset + np.exp(extras.log_time_slope) @ layout.ramps)
    if len(extras.site):
        centred = extras.site - extras.site @ layout.site_share
        offset[: data.n_subjects] += centred.repeat(np.diff(data.starts))
    odds, by_set = (isolated_zeros(len(offset)) for _ in range(2))
    return data._replace(
        offset=offset, noise_precision=extras.noise_precision, odds=odds, by_set=by_set
    )


@inlined
def _stride(rng: np.random.Generator, precision: float) -> float:
    """Two humps waste fewer proposals on short steps than one (Yang and Rodríguez 2013)."""
    hump = math.copysign(0.95, rng.random() - 0.5)
    return 2.3 * (hump + 0.31 * rng.standard_normal()) / math.sqrt(precision)


@inlined
def _slope_prior(log_slopes: np.ndarray) -> float:
    total = (log_slopes[0] / FIRST_SLOPE_SD) ** 2
    for k in range(1, log_slopes.size):
        total += ((log_slopes[k] - log_slopes[k - 1]) / SLOPE_CHANGE_SD) ** 2
    return -0.5 * total


@inlined
def _move_time_slopes(
    rng: np.random.Generator, data: Data, layout: Layout, extras: Extras, state: State
) -> None:
    log_slopes, current = extras.log_time_slope, log_likelihood(data, state.eta)
    for k in range(log_slopes.size):
        old, before = log_slopes[k], _slope_prior(log_slopes)
        log_slopes[k] += _stride(rng, 1.4 * layout.events[k] + 4.0)
        change = math.exp(log_slopes[k]) - math.exp(old)
        add_column(data.offset, layout.ramps[k], change)
        proposed = log_likelihood(data, state.eta)
        gain = _slope_prior(log_slopes) - before + layout.events[k] * (log_slopes[k] - old)
        if rng.random() < math.exp(proposed - current + gain):
            current = proposed
        else:
            log_slopes[k] = old
            add_column(data.offset, layout.ramps[k], -change)


@inlined
def _add_to_site(data: Data, values: np.ndarray, site: int, change: float) -> None:
    own = values[data.starts[site] : data.starts[site + 1]]
    for i in range(own.size):
        own[i] += change


@inlined
def _move_each_site(
    rng: np.random.Generator, data: Data, layout: Layout, extras: Extras, state: State
) -> None:
    """The intercept follows the sites' mean, so that no other site's predictions change."""
    precision, first_intercept = extras.site_sd[0] ** -2, state.coef[0]
    for s in range(extras.site.size):
        start, stop = data.starts[s], data.starts[s + 1]
        known = 0.7 * layout.site_information[s] * data.noise_precision[0]
        change = _stride(rng, known + precision)
        follows = change * layout.site_share[s]
        gain = log_likelihood_of_run(data, state.eta, start, stop, change)
        gain -= log_likelihood_of_run(data, state.eta, start, stop, 0.0)
        gain -= precision * change * (extras.site[s] + 0.5 * change)
        gain -= data.fixed_precision[0] * follows * (state.coef[0] + 0.5 * follows)
        if rng.random() < math.exp(gain):
            extras.site[s] += change
            state.coef[0] += follows
            _add_to_site(data, data.offset, s, change)
    add_column(state.eta, data.columns[0], state.coef[0] - first_intercept)
    add_column(data.offset, data.columns[0], first_intercept - state.coef[0])


@inlined
def _move_site_spread(
    rng: np.random.Generator,
    data: Data,
    layout: Layout,
    extras: Extras,
    state: State,
    work: Scratch,
) -> None:
    """With the intercepts held, which suits large sites; then with them in step, for small ones."""
    site, sd, mean, centre, squares = extras.site, extras.site_sd[0], 0.0, 0.0, 0.0
    for s in range(site.size):
        mean += site[s] / site.size
    # The likelihood does not see the sites' common level.
    shift = sd * rng.standard_normal() / math.sqrt(site.size) - mean
    for s in range(site.size):
        site[s] += shift
        centre += layout.site_share[s] * site[s]
        squares += site[s] ** 2
    for _ in range(3):
        step = _stride(rng, 2.0 * site.size)
        new = sd * math.exp(step)
        gain = (1 - site.size) * step - 0.5 * squares * (new**-2 - sd**-2)
        if rng.random() < math.exp(gain - 0.5 * (new**2 - sd**2) / SITE_SCALE**2):
            sd = new
    step = _stride(rng, 4.0 + 0.5 * site.size)
    growth = math.exp(step)
    for i in range(work.eta.size):
        work.eta[i] = state.eta[i]
    for s in range(site.size):
        _add_to_site(data, work.eta, s, (growth - 1.0) * (site[s] - centre))
    gain = log_likelihood(data, work.eta) - log_likelihood(data, state.eta)
    if rng.random() < math.exp(gain + step - 0.5 * (growth**2 - 1.0) * (sd / SITE_SCALE) ** 2):
        sd *= growth
        for s in range(site.size):
            _add_to_site(data, data.offset, s, (growth - 1.0) * (site[s] - centre))
            site[s] *= growth
    extras.site_sd[0] = sd


@inlined
def _move_noise(rng: np.random.Generator, data: Data, state: State) -> None:
    """Proposed from the likelihood alone, so that only the prior is left to accept it."""
    old, count = data.noise_precision[0], 0.0
    for i in range(data.n_subjects):
        count += data.weight[i]
    new = rng.standard_gamma(0.5 * count) * old / -log_likelihood(data, state.eta)
    gain = (0.5 * math.log(old) + LOG_SIGMA_MEAN) ** 2 - (0.5 * math.log(new) + LOG_SIGMA_MEAN) ** 2
    if rng.random() < math.exp(0.5 * gain):
        data.noise_precision[0] = new


@kernel
def extra_moves(
    rng: np.random.Generator,
    data: Data,
    layout: Layout,
    extras: Extras,
    state: State,
    work: Scratch,
) -> None:
    for _ in range(2):
        if extras.log_time_slope.size:
            _move_time_slopes(rng, data, layout, extras, state)
        if extras.site.size:
            _move_each_site(rng, data, layout, extras, state)
            _move_site_spread(rng, data, layout, extras, state, work)
    if data.likelihood == GAUSSIAN_CODE:
        _move_noise(rng, data, state)


@inlined
def record_extras(extras: Extras, record: np.ndarray) -> None:
    """In the order of their fields."""
    n_periods = extras.log_time_slope.size
    for k in range(n_periods):
        record[k] = extras.log_time_slope[k]
    for s in range(extras.site.size):
        record[n_periods + s] = extras.site[s]
    record[-2], record[-1] = extras.site_sd[0], extras.noise_precision[0]
