"""A Gaussian process's hyper-parameters, and observations that are only bounds."""

import numpy as np
from scipy.special import log_ndtr

from optuna_asr.search.gp import (
    Data,
    Posterior,
    Prior,
    covariance,
    evidence_and_gradient,
    inverse_factor,
)
from optuna_asr.search.space import Array

_MAX_DEVIATIONS = 4.0
_MAX_EVALUATIONS = 25
_BURN_IN = 10
_THINNING = 3
_EP_SWEEPS = 8


def most_probable(data: Data, prior: Prior) -> Array:
    """Return the θ of highest posterior density.

    BFGS runs on θ whitened by its prior, where the identity is a good first inverse Hessian.
    A few steps suffice, and cost less than the set-up of a general optimiser.
    """
    centre, spread = prior.moments(data.x.shape[1])
    basis = prior.basis(data.x)
    trend = basis @ basis.T

    def energy(z: Array) -> tuple[float, Array]:
        evidence, gradient = evidence_and_gradient(data, centre + spread * z, trend)
        return float(z @ z) / 2 - evidence, z - spread * gradient

    z, inverse_hessian, reach = np.zeros(len(centre)), np.eye(len(centre)), 1.0
    value, gradient = energy(z)
    for _ in range(_MAX_EVALUATIONS):
        step = -inverse_hessian @ gradient
        if -step @ gradient < 0.02:
            break
        step *= min(1.0, reach / np.abs(step).max())
        step = np.clip(z + step, -_MAX_DEVIATIONS, _MAX_DEVIATIONS) - z
        new_value, new_gradient = energy(z + step)
        change = new_gradient - gradient
        if (curvature := step @ change) > 1e-10:
            left = np.eye(len(z)) - np.outer(step, change) / curvature
            inverse_hessian = left @ inverse_hessian @ left.T + np.outer(step, step) / curvature
        if new_value < value:
            z, value, gradient, reach = z + step, new_value, new_gradient, min(1.0, 2 * reach)
        elif (reach := np.abs(step).max() / 2) < 1e-3:
            break
    return centre + spread * z


def sample_hyperparameters(
    data: Data, prior: Prior, count: int, rng: np.random.Generator
) -> list[Array]:
    """Draw θ from its posterior by elliptical slice sampling, starting at the mode."""
    centre, spread = prior.moments(data.x.shape[1])
    offset = most_probable(data, prior) - centre
    evidence = Posterior(data, centre + offset, prior).log_evidence()
    chain = []
    for _ in range(_BURN_IN + _THINNING * count):
        other = spread * rng.standard_normal(len(centre))
        level = evidence - rng.exponential()
        angle = rng.uniform(0, 2 * np.pi)
        low, high = angle - 2 * np.pi, angle
        while True:
            proposal = offset * np.cos(angle) + other * np.sin(angle)
            evidence = Posterior(data, centre + proposal, prior).log_evidence()
            if evidence >= level:
                break
            low, high = (angle, high) if angle < 0 else (low, angle)
            angle = rng.uniform(low, high)
        offset = proposal
        chain.append(centre + offset)
    return chain[_BURN_IN + _THINNING - 1 :: _THINNING]


def inverse_mills(z: Array) -> Array:
    """Return the mean of a standard normal variable, given that it exceeds ``-z``."""
    return np.exp(-z * z / 2 - np.log(2 * np.pi) / 2 - log_ndtr(z))


def propagate_bounds(x: Array, y: Array, side: Array, theta: Array, prior: Prior) -> Data:
    """Replace bounds with Gaussian observations of equal effect, by expectation propagation.

    ``side`` is 1 where the noisy function is known to exceed ``y``, -1 where it is known to be
    below, and 0 where ``y`` was observed.
    """
    bounded, noise = np.flatnonzero(side), np.exp(theta[-1])
    bound, sign = y[bounded], side[bounded]
    gram = covariance(x, x, theta, prior)
    y, variance = y.copy(), np.zeros(len(y))
    # Each site is held as the natural parameters of an observation of the noisy function.
    precision, shift = np.full(len(bound), 1e-4), 1e-4 * bound
    for sweep in range(_EP_SWEEPS):
        y[bounded], variance[bounded] = shift / precision, 1 / precision
        whiten = inverse_factor(gram, noise + variance)
        left_out = 1 / (whiten * whiten).sum(axis=0)[bounded]
        cavity_mean = y[bounded] - (whiten.T @ (whiten @ y))[bounded] * left_out
        cavity_variance = np.maximum(left_out - variance[bounded], noise)
        deviation = np.sqrt(cavity_variance)
        z = sign * (cavity_mean - bound) / deviation
        ratio = inverse_mills(z)
        shrink = np.clip(ratio * (ratio + z), 1e-9, 1 - 1e-6)
        new_precision = shrink / (1 - shrink) / cavity_variance
        new_shift = new_precision * (cavity_mean + sign * deviation * ratio / shrink)
        # All sites move at once, which oscillates unless it is damped.
        rate = 0.7 if sweep else 1.0
        precision = np.maximum(precision + rate * (new_precision - precision), 1e-6)
        shift += rate * (new_shift - shift)
    y[bounded], variance[bounded] = shift / precision, 1 / precision
    return Data(x, y, variance)


def fit(x: Array, y: Array, side: Array, prior: Prior) -> Posterior:
    """Return the posterior at the most probable θ, given observations and bounds."""
    if not side.any():
        data = Data(x, y, np.zeros(len(y)))
        return Posterior(data, most_probable(data, prior), prior)
    start = prior.moments(x.shape[1])[0]
    theta = most_probable(propagate_bounds(x, y, side, start, prior), prior)
    return Posterior(propagate_bounds(x, y, side, theta, prior), theta, prior)
