from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import fft, ndimage

from scenes import dense, texture
from srcore.geometry import Box
from srcore.model.data_term import MatrixFreeTerm, StencilTerm
from srcore.model.imaging import BlurredPicture, Samples
from srcore.model.psf import Kernel, Psf

SHAPE = (14, 17)


def scattered(rng, psf, shape=SHAPE, margin=-2, count=(9, 11)):
    x, y = (rng.uniform(margin, side - 1 - margin, count).astype(np.float32) for side in shape[::-1])
    return Samples(0, Box.of(count), x, y, *rng.random((2, *count), np.float32), psf)


def matrix_of(samples):
    return dense(lambda picture: np.nan_to_num(BlurredPicture(picture).predict(samples)), SHAPE)


def lopsided(rng, radius):
    taps = rng.random((2 * radius + 1,) * 2) * (rng.random((2 * radius + 1,) * 2) < 0.4)
    taps[0, radius] = 1
    return Kernel(taps / taps.sum())


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.floats(0, 2.5), st.floats(0, 4), st.integers(0, 16))
def test_the_adjoint_passes_the_dot_test(seed, sigma, box, radius):
    rng = np.random.default_rng(seed)
    samples = scattered(rng, Psf(sigma, box, lopsided(rng, radius) if radius else None))
    picture = rng.random(SHAPE, np.float32)
    forward = np.nansum(samples.forward(picture) * samples.value)
    assert forward == pytest.approx(np.sum(picture * samples.adjoint(samples.value, SHAPE)), rel=1e-4)


def test_a_kernel_is_a_correlation_with_mirrored_borders():
    kernel, picture = lopsided(np.random.default_rng(0), 3), texture(SHAPE)
    np.testing.assert_allclose(kernel.forward(picture), ndimage.correlate(picture, kernel.taps), atol=1e-5)


def test_the_power_is_the_diagonal_in_the_cosine_basis():
    psf = Psf(0.8, 1.5, Kernel(np.outer([1, 2, 1], [1, 3, 1]) / 20))
    for index in ((0, 0), (2, 5), (6, 3)):
        wave = np.zeros(SHAPE, np.float32)
        wave[index] = 1
        assert np.sum(psf.blur(fft.idctn(wave, norm="ortho")) ** 2) == pytest.approx(psf.power(SHAPE)[index], abs=0.01)


@pytest.mark.parametrize("form", [StencilTerm, MatrixFreeTerm])
def test_both_forms_equal_the_dense_normal_equations(form):
    rng = np.random.default_rng(0)
    frames = [scattered(rng, psf) for psf in (Psf(1.2), Psf(1.2), Psf(0.6, 1.5), Psf(1.2, 0, lopsided(rng, 2)))]
    data = form(SHAPE, frames)
    data.add(frames[0], -frames[0].weight / 2)
    frames[0] = replace(frames[0], weight=frames[0].weight / 2)
    parts = [(matrix_of(samples), samples.weight.ravel(), samples.value.ravel()) for samples in frames]
    np.testing.assert_allclose(dense(data.apply, SHAPE), sum(w.T * d @ w for w, d, _ in parts), atol=1e-5)
    np.testing.assert_allclose(data.target().ravel(), sum(w.T @ (d * y) for w, d, y in parts), atol=1e-5)


@pytest.mark.parametrize("width", [1.5, 2.0, 4.0])
def test_samples_match_the_papers_rows_of_w(width):
    picture = texture((40, 40))
    samples = scattered(np.random.default_rng(1), Psf(width / np.sqrt(2)), (40, 40), margin=12)
    y, x = np.indices(picture.shape)
    rows = np.exp(-((x - samples.x[..., None, None]) ** 2 + (y - samples.y[..., None, None]) ** 2) / width**2)
    expected = (rows * picture).sum((2, 3)) / rows.sum((2, 3))
    np.testing.assert_allclose(BlurredPicture(picture).predict(samples), expected, atol=0.015)


def test_no_blur_reads_the_pixels_themselves():
    picture = texture((20, 20))
    y, x = np.indices((10, 10), np.float32) + 5
    samples = Samples(0, Box.of(x.shape), x, y, x, x, Psf(0))
    np.testing.assert_allclose(BlurredPicture(picture).predict(samples), picture[5:15, 5:15], atol=0.02)


def test_slopes_match_finite_differences():
    samples, blurred = scattered(np.random.default_rng(2), Psf(1), margin=2), BlurredPicture(texture(SHAPE))
    _, *slopes = blurred.predict_slopes(samples)
    for slope, axis in zip(slopes, "xy", strict=True):
        ahead, behind = (blurred.predict(replace(samples, **{axis: getattr(samples, axis) + d})) for d in (0.01, -0.01))
        np.testing.assert_allclose(slope, (ahead - behind) / 0.02, atol=3e-3)


def test_fading_evenly_scales_the_data_term():
    frames, picture = [scattered(np.random.default_rng(3), Psf(1))], texture(SHAPE)
    whole, faded = StencilTerm(SHAPE, frames), StencilTerm(SHAPE, frames)
    faded.fade(np.full(SHAPE, 0.25, np.float32), picture)
    np.testing.assert_allclose(faded.apply(picture), whole.apply(picture) / 4, atol=1e-6)
    np.testing.assert_allclose(faded.target(), whole.target() / 4, atol=1e-6)
