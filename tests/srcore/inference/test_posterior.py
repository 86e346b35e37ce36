"""The solver and every sampler, against the dense posterior of a small problem."""

import numpy as np
import pytest

from scenes import dense, register, shoot, texture
from srcore import Settings
from srcore.geometry import Box, Grid
from srcore.inference.reconstruct import losses
from srcore.inference.reconstruct.luma import solve_luma
from srcore.inference.reconstruct.solver import Posterior
from srcore.inference.reconstruct.uncertainty import deviations
from srcore.interpret import problem_of
from srcore.jobs import finish
from srcore.lab.methods import chains
from srcore.lab.methods.contrastive import WIDTHS, gibbs_sweep, learn_potential
from srcore.lab.methods.gibbs import GibbsSampler, matrix_of
from srcore.lab.methods.hmc import Chain, JointPosterior
from srcore.lab.methods.surface import MARGIN, interpolate, membrane_plane
from srcore.model.mixture import ScaleMixture
from srcore.model.priors import Membrane


@pytest.fixture(scope="module")
def problem():
    burst, options = shoot(frames=5, noise=0.03).burst, {"prior": "multiscale", "noise_model": "gaussian"}
    observations, model = problem_of(burst, Settings(zoom=3, reference=0, **options), register(burst, **options))
    plane = solve_luma(observations, model, Grid.over(Box(20, 14, 7, 7), 3))
    posterior = Posterior(plane.data, plane.prior.irls_precision(plane.unknown))
    covariance = np.linalg.inv(dense(posterior.apply, plane.grid.shape))
    return plane, posterior, covariance @ plane.data.target().ravel(), covariance


def test_the_solver_finds_the_dense_mean(problem):
    plane, _, mean, _ = problem
    np.testing.assert_allclose(plane.unknown.ravel(), mean, atol=2e-3)


def test_perturbed_solves_have_the_dense_variance(problem):
    plane, _, _, covariance = problem
    ratio = deviations(plane, 400, np.random.default_rng(0), 30).var(0).ravel() / covariance.diagonal()
    assert ratio.mean() == pytest.approx(1, abs=0.03)
    assert np.abs(ratio - 1).max() < 0.3


@pytest.mark.parametrize("multiresolution", [False, True])
def test_gibbs_draws_have_the_dense_mean_and_variance(problem, multiresolution):
    plane, posterior, mean, covariance = problem
    sampler = GibbsSampler(matrix_of(posterior.apply, plane.grid.shape), plane.grid.shape, multiresolution)
    state, target, rng, draws = mean.copy(), plane.data.target().ravel().astype(float), np.random.default_rng(0), []
    for _ in range(2000):
        sampler.step(state, target, rng)
        draws.append(state.copy())
    assert np.mean((np.mean(draws, 0) - mean) ** 2 / covariance.diagonal()) < 0.05
    assert np.mean(np.var(draws, 0) / covariance.diagonal()) == pytest.approx(1, abs=0.06)


def test_the_pyramid_forgets_a_membranes_shape_far_sooner():
    shape, sizes = (24, 24), []
    membrane = Membrane(1).irls_precision(np.zeros(shape))
    matrix = matrix_of(lambda picture: membrane.apply(picture) + 1e-3 * picture, shape)
    for multiresolution in (False, True):
        sampler, state, rng, trace = (
            GibbsSampler(matrix, shape, multiresolution),
            np.zeros(576),
            np.random.default_rng(0),
            [],
        )
        for _ in range(600):
            sampler.step(state, np.zeros(576), rng)
            trace.append(state[:288].mean() - state[288:].mean())
        sizes.append(chains.effective_size(np.array([trace])) / sampler.work)
    assert sizes[1] > 5 * sizes[0]


def test_hmc_gradients_match_finite_differences(problem):
    joint, rng = JointPosterior(problem[0], (-0.6, 0.6)), np.random.default_rng(0)
    state = joint.start + rng.normal(0, 0.005, joint.start.size)
    gradient = joint.energy(state)[1]
    for index in (200, 241, joint.size, joint.size + 1, joint.size + 2, -1):
        step = 2e-3 * np.eye(len(state))[index]
        numeric = (joint.energy(state + step)[0] - joint.energy(state - step)[0]) / 4e-3
        assert gradient[index] == pytest.approx(numeric, rel=0.03, abs=0.5)


def test_hmc_with_motion_and_blur_held_has_the_dense_posterior(problem):
    plane = problem[0]
    joint = JointPosterior(plane, (-50, 50))
    joint.other_mass = joint.other_mass * 1e12
    at_zero = np.zeros_like(joint.start)
    pull = -joint.energy(at_zero)[1][: joint.size]
    precision = (
        dense(lambda u: joint.energy(np.append(0.1 * u, at_zero[joint.size :]))[1][: joint.size] + pull, joint.shape)
        * 10
    )
    covariance, chain, draws = np.linalg.inv(precision), Chain(joint, joint.start, np.random.default_rng(0)), []
    for step in range(-40, 200):
        chain.advance(tuning=step < 0)
        draws.append(chain.state[: joint.size])
    assert np.mean((np.mean(draws[40:], 0) - covariance @ pull) ** 2 / covariance.diagonal()) < 0.1
    assert np.mean(np.var(draws[40:], 0) / covariance.diagonal()) == pytest.approx(1, abs=0.15)


def test_hmc_pictures_stay_within_their_bounds(problem):
    joint = JointPosterior(problem[0], (-0.1, 0.2))
    picture = joint.picture(100 * np.random.default_rng(0).standard_normal(joint.start.size))
    assert (picture.min(), picture.max()) == pytest.approx((-0.1, 0.2))


def test_surface_interpolation_has_the_dense_mean_and_variance():
    picture, known = texture((12, 12), length=3), np.random.default_rng(0).random((12, 12)) < 0.15
    plane = membrane_plane(picture, known, 0.05, 0.1)
    covariance = np.linalg.inv(
        dense(Posterior(plane.data, plane.prior.irls_precision(plane.unknown)).apply, plane.grid.shape)
    )
    exact = [
        part.reshape(plane.grid.shape)[MARGIN:-MARGIN, MARGIN:-MARGIN]
        for part in (covariance @ plane.data.target().ravel(), covariance.diagonal())
    ]
    mean, variance = finish(interpolate(picture, known, 0.05, 0.1, draws=200))
    np.testing.assert_allclose(mean, exact[0], atol=0.01)
    assert np.mean(variance / exact[1]) == pytest.approx(1, abs=0.08)
    assert variance[known].max() < variance[~known].min()


def test_the_chain_of_a_gaussian_posterior_has_its_spread_mean_and_median(problem):
    plane, _, mean, covariance = problem
    draws = losses._chain(plane, np.random.default_rng(0))
    # Mirrored draws have the right mean whatever their spread, so the spread is what can be wrong.
    spread = np.mean((draws.reshape(len(draws), -1) - mean) ** 2 / covariance.diagonal())
    assert spread == pytest.approx(1, abs=0.15)
    for loss in ("mean", "median"):
        np.testing.assert_allclose(losses.summarise(draws, loss).ravel(), mean, atol=3e-3)
    assert (losses.summarise(np.array([0, 1, 8]), "mean"), losses.summarise(np.array([0, 1, 8]), "median")) == (3, 1)


def test_contrastive_divergence_recovers_a_planted_potential():
    planted = ScaleMixture(tuple(zip((1e-6, 1e-6, 0.5, 0.5, 1e-6), WIDTHS, strict=True)))
    pictures, rng = np.zeros((4, 48, 48)), np.random.default_rng(0)
    for _ in range(150):
        gibbs_sweep(pictures, planted, rng)
    learned = finish(learn_potential(list(pictures[:, 8:-8, 8:-8]), 80))
    differences = np.linspace(0, 4, 9)
    shapes = [np.log(mixture.density(differences) / mixture.density(differences)[2]) for mixture in (learned, planted)]
    np.testing.assert_allclose(*shapes, atol=0.35)


def test_chain_diagnostics_on_known_chains():
    rng = np.random.default_rng(0)
    independent = rng.standard_normal((2, 4000))
    assert chains.r_hat(independent) == pytest.approx(1, abs=0.01)
    assert chains.r_hat(independent + np.array([[0], [3]])) > 1.5
    assert chains.effective_size(np.repeat(independent[:, :1000], 4, axis=1)) == pytest.approx(2000, rel=0.2)
