import numpy as np
import pytest

from scenes import dense, texture
from srcore.model.mixture import ScaleMixture
from srcore.model.priors import EdgePreserving, GaussianProcess, Learned, Membrane, kernels

PRIORS = {
    "gp": GaussianProcess(kernels(True, 0.04, 1.0, 4)),
    "membrane": Membrane(0.1),
    "edge": EdgePreserving(0.1, 0.5, 0.5),
    "learned": Learned(ScaleMixture(((0.5, 0.5), (0.5, 2.0))), 1.0, 0.5),
}


@pytest.mark.parametrize("name", PRIORS)
def test_a_precision_is_symmetric_positive_and_the_covariance_of_its_noise(name):
    precision, rng = PRIORS[name].irls_precision(texture((5, 6))), np.random.default_rng(0)
    matrix = dense(precision.apply, (5, 6))
    size = np.abs(matrix).max()
    np.testing.assert_allclose(matrix, matrix.T, atol=1e-5 * size)
    assert np.linalg.eigvalsh(matrix).min() > -1e-5 * size
    draws = np.array([precision.noise(rng).ravel() for _ in range(4000)])
    np.testing.assert_allclose(np.cov(draws.T), matrix, atol=0.08 * size)


@pytest.mark.parametrize("length", [0.5, 1.0, 1.5])
def test_the_gp_has_the_papers_covariance_away_from_the_border(length):
    shape = (15, 15)
    covariance = np.linalg.inv(
        dense(GaussianProcess(kernels(True, 0.04, length, 4)).irls_precision(np.zeros(shape)).apply, shape)
    )
    y, x = np.indices(shape) - 7
    np.testing.assert_allclose(
        covariance[7 * 15 + 7].reshape(shape), 0.04 * np.exp(-(x**2 + y**2) / length**2), atol=2e-4
    )


def test_the_membrane_sums_squared_differences():
    picture = np.pad(texture((6, 6)), 2)
    energy = sum(np.sum(np.diff(picture, axis=axis) ** 2) for axis in (0, 1)) / 0.1
    assert np.vdot(picture, Membrane(0.1).irls_precision(picture).apply(picture)) == pytest.approx(energy, rel=1e-5)


def test_a_planted_mixture_is_recovered():
    rng = np.random.default_rng(0)
    values = rng.standard_normal(20000) * np.where(rng.random(20000) < 0.1, 6, 1)
    np.testing.assert_allclose(ScaleMixture.fit(values, 2).components, [(0.9, 1), (0.1, 6)], rtol=0.08)
