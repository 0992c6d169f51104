"""The Gaussian process and its inference, against scikit-learn, quadrature and sampling."""

import numpy as np
import pytest
from scipy import integrate, optimize, stats
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from optuna_asr.search.gp import Data, Posterior, Prior, covariance, evidence_and_gradient
from optuna_asr.search.inference import most_probable, propagate_bounds, sample_hyperparameters
from optuna_asr.search.loss_model import log_expected_improvement

PRIOR = Prior(length=(0.5, 1.0), amplitude=(1.0, 1.0), noise=(0.01, 1.0), slope=2.0, waves=1.0)


def problem(seed, n=25, dimensions=3):
    rng = np.random.default_rng(seed)
    x = rng.random((n, dimensions)) - 0.5
    y = np.sin(7 * x[:, 0]) + x[:, -1] + 0.1 * rng.standard_normal(n)
    centre, spread = PRIOR.moments(dimensions)
    return Data(x, y, 0.01 * rng.random(n)), centre + spread * rng.standard_normal(len(centre)) / 2


def log_density(data, theta):
    centre, spread = PRIOR.moments(data.x.shape[1])
    return (
        Posterior(data, theta, PRIOR).log_evidence() - (((theta - centre) / spread) ** 2).sum() / 2
    )


@pytest.mark.parametrize("seed", range(3))
def test_posterior_matches_scikit_learn(seed):
    data, theta = problem(seed)
    *lengths, amplitude, noise = np.exp(theta)
    kernel = amplitude * kernels.Matern(lengths, nu=2.5) + 2.0 * kernels.DotProduct(0.5**0.5)
    oracle = GaussianProcessRegressor(kernel, alpha=noise + data.variance, optimizer=None)
    oracle.fit(data.x, data.y)
    ours = Posterior(data, theta, Prior(PRIOR.length, PRIOR.amplitude, PRIOR.noise, slope=2.0))
    new = problem(seed + 10)[0].x
    mean, deviation = oracle.predict(new, return_std=True)
    np.testing.assert_allclose(ours.predict(new), (mean, deviation**2), atol=1e-5)
    constant = len(data.y) * np.log(2 * np.pi) / 2
    expected = oracle.log_marginal_likelihood()
    assert ours.log_evidence() - constant == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_gradient_matches_finite_differences(seed):
    data, theta = problem(seed)
    basis = PRIOR.basis(data.x)
    value, gradient = evidence_and_gradient(data, theta, basis @ basis.T)

    def evidence(at):
        return Posterior(data, at, PRIOR).log_evidence()

    assert value == pytest.approx(evidence(theta))
    np.testing.assert_allclose(gradient, optimize.approx_fprime(theta, evidence, 1e-6), atol=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_fit_reaches_the_mode_that_scipy_finds(seed):
    data, _ = problem(seed)
    theta = most_probable(data, PRIOR)
    polished = optimize.minimize(lambda at: -log_density(data, at), theta)
    assert log_density(data, theta) > -polished.fun - 0.2


def test_mcmc_matches_importance_sampling():
    data, _ = problem(0, n=8, dimensions=1)
    rng = np.random.default_rng(0)
    centre, spread = PRIOR.moments(1)
    draws = centre + spread * rng.standard_normal((4000, 3))
    weights = np.exp([Posterior(data, theta, PRIOR).log_evidence() for theta in draws])
    mean = np.average(draws, axis=0, weights=weights)
    deviation = np.average((draws - mean) ** 2, axis=0, weights=weights) ** 0.5
    chain = np.array(sample_hyperparameters(data, PRIOR, 600, rng))
    np.testing.assert_allclose(
        [chain.mean(axis=0), chain.std(axis=0)], [mean, deviation], atol=0.15
    )


def test_bounds_match_rejection_sampling():
    x = np.linspace(-0.5, 0.5, 5)[:, None]
    y, side = np.array([0.0, 0.2, 0.0, 0.5, 1.0]), np.array([-1.0, 0, 1, 1, 1])
    theta = PRIOR.moments(1)[0]
    ours = Posterior(propagate_bounds(x, y, side, theta, PRIOR), theta, PRIOR)

    rng = np.random.default_rng(0)
    gram = covariance(x, x, theta, PRIOR)
    latent = rng.multivariate_normal(np.zeros(5), gram, 400_000)
    noisy = latent + ours.noise**0.5 * rng.standard_normal(latent.shape)
    kept = latent[(side * (noisy - y) >= 0).all(axis=1) & (abs(noisy[:, 1] - y[1]) < 0.05)]
    mean, variance = ours.predict(x)
    np.testing.assert_allclose([mean, variance**0.5], [kept.mean(0), kept.std(0)], atol=0.1)


def test_believing_a_running_trial_keeps_the_mean_and_removes_the_doubt():
    data, theta = problem(0)
    before = Posterior(data, theta, PRIOR)
    new = problem(1)[0].x
    mean, variance = before.believing(new[:3]).predict(new)
    np.testing.assert_allclose(mean, before.predict(new)[0], atol=1e-6)
    assert (variance[:3] < before.noise).all()


@pytest.mark.parametrize("z", [3.0, 0.0, -2.0, -12.0, -29.0, -45.0])
def test_expected_improvement_matches_quadrature(z):
    # The density's factor exp(-z² / 2) is taken out of the integral, where it would underflow.
    integral = integrate.quad(lambda gain: gain * np.exp(z * gain - gain**2 / 2), 0, 20)[0]
    expected = np.log(2 * integral) + stats.norm.logpdf(z)
    ours = log_expected_improvement(np.array([1 - 2 * z]), np.array([4.0]), 1.0)
    assert ours[0] == pytest.approx(expected, abs=0.005)
