"""Gaussian-process regression with a Matérn-5/2 ARD kernel, a trend and noise.

The kernel is eq. 15 and 16 of Watanabe and Le Roux (2014), with the exponent corrected to
``-sqrt(5 s)``. Hyper-parameters are ``θ = log [φ_1 ... φ_D, φ_0, noise variance]``.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from optuna_asr.search.space import Array

_JITTER = 1e-8
_HARMONICS = 3
_HARMONIC_DECAY = 0.3


@dataclass(frozen=True)
class Prior:
    """Log-normal priors on the hyper-parameters, as (median, deviation of the log).

    The rest are the fixed prior variances of a trend: ``offset`` of its intercept, ``slope`` of
    each input's linear weight, and ``waves`` of a sum of smooth curves, one in each input. Those
    carry what a trial shows about one parameter to trials that differ in all the others.
    """

    length: tuple[float, float]
    amplitude: tuple[float, float]
    noise: tuple[float, float]
    slope: float | Array = 0.0
    waves: float = 0.0
    offset: float = 1.0

    def moments(self, n_features: int) -> tuple[Array, Array]:
        """Return the mean and standard deviation of θ."""
        medians, deviations = np.array([*[self.length] * n_features, self.amplitude, self.noise]).T
        return np.log(medians), deviations

    def basis(self, x: Array) -> Array:
        """Return the trend's functions at inputs in [-0.5, 0.5], scaled for N(0, 1) weights."""
        columns = [np.full((len(x), 1), self.offset**0.5), x * self.slope**0.5]
        for m in range(_HARMONICS if self.waves else 0):
            variance = self.waves / x.shape[1] * _HARMONIC_DECAY**m
            columns.append(np.cos((m + 1) * np.pi * (x + 0.5)) * variance**0.5)
        return np.hstack(columns)


@dataclass(frozen=True)
class Data:
    """Inputs (n, D), targets (n,), and each target's own variance on top of the noise."""

    x: Array
    y: Array
    variance: Array


def scaled_distance(a: Array, b: Array, lengths: Array) -> Array:
    """Return ``sqrt(5 s)`` between all rows of ``a`` and ``b`` (eq. 16)."""
    a, b = a * (5**0.5 / lengths), b * (5**0.5 / lengths)
    squares = a @ (-2 * b.T)
    squares += (a * a).sum(axis=1)[:, None]
    squares += (b * b).sum(axis=1)
    return np.sqrt(np.abs(squares, out=squares), out=squares)


def covariance(a: Array, b: Array, theta: Array, prior: Prior) -> Array:
    """Return the prior covariance of the noise-free function (eq. 15, plus the trend)."""
    r = scaled_distance(a, b, np.exp(theta[:-2]))
    return (1 + r * (1 + r / 3)) * np.exp(theta[-2] - r) + prior.basis(a) @ prior.basis(b).T


def inverse_factor(gram: Array, diagonal: Array) -> Array:
    """Return ``L⁻¹``, where ``L Lᵀ = gram + diag(diagonal)``."""
    matrix = gram.copy()
    matrix.flat[:: len(matrix) + 1] += diagonal + _JITTER
    lower, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("the covariance matrix is not positive definite")
    return lapack.dtrtri(lower, lower=True, overwrite_c=True)[0]


class Posterior:
    """The predictive distribution for one θ (eq. 11 and 12)."""

    def __init__(self, data: Data, theta: Array, prior: Prior) -> None:
        self.data, self.theta, self.prior = data, theta, prior
        self.noise = float(np.exp(theta[-1]))
        gram = covariance(data.x, data.x, theta, prior)
        self._whiten = inverse_factor(gram, self.noise + data.variance)
        self._white_y = self._whiten @ data.y

    def predict(self, x: Array) -> tuple[Array, Array]:
        """Return the mean and variance of the noise-free function at each row of ``x``."""
        white = covariance(x, self.data.x, self.theta, self.prior) @ self._whiten.T
        before = np.exp(self.theta[-2]) + (self.prior.basis(x) ** 2).sum(axis=1)
        return white @ self._white_y, np.maximum(before - (white * white).sum(axis=1), 1e-12)

    def log_evidence(self) -> float:
        """Return the log marginal likelihood of the data, less its constant term (eq. 9)."""
        return float(np.log(self._whiten.diagonal()).sum() - self._white_y @ self._white_y / 2)

    def believing(self, x: Array) -> "Posterior":
        """Return the posterior after results at ``x`` that equal the present predictions."""
        if not len(x):
            return self
        data = Data(
            np.vstack([self.data.x, x]),
            np.append(self.data.y, self.predict(x)[0]),
            np.append(self.data.variance, np.zeros(len(x))),
        )
        return Posterior(data, self.theta, self.prior)


def evidence_and_gradient(data: Data, theta: Array, trend: Array) -> tuple[float, Array]:
    """Return ``Posterior.log_evidence`` and its gradient in θ, ``tr((ααᵀ - K⁻¹) dK) / 2``.

    ``trend`` is the trend's covariance at the data, which does not depend on θ.
    """
    x, lengths, noise = data.x, np.exp(theta[:-2]), np.exp(theta[-1])
    r = scaled_distance(x, x, lengths)
    decay = np.exp(theta[-2] - r)
    first_order = (1 + r) * decay
    matern = first_order + r * r * decay / 3
    whiten = inverse_factor(matern + trend, noise + data.variance)
    precision = whiten.T @ whiten
    alpha = precision @ data.y
    weights = alpha[:, None] * alpha - precision
    pairs = weights * first_order
    gradient = np.empty_like(theta)
    gradient[:-2] = (pairs.sum(axis=1) @ (x * x) - (x * (pairs @ x)).sum(axis=0)) / lengths**2
    gradient[:-2] *= 5 / 3
    gradient[-2] = np.vdot(weights, matern) / 2
    gradient[-1] = noise * weights.trace() / 2
    return float(np.log(whiten.diagonal()).sum() - data.y @ alpha / 2), gradient
