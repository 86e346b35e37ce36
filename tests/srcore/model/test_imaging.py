import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scenes import dense, texture
from srcore.geometry import Box
from srcore.model.imaging import BlurredPicture, DataTerm, Samples
from srcore.model.psf import Psf

SHAPE = (14, 17)


def scattered(rng, psf, shape=SHAPE, margin=-2, count=(9, 11)):
    x, y = (rng.uniform(margin, side - 1 - margin, count).astype(np.float32) for side in shape[::-1])
    return Samples(0, Box.of(count), x, y, *rng.random((2, *count), np.float32), psf)


def matrix_of(samples):
    return dense(lambda picture: np.nan_to_num(BlurredPicture(picture).predict(samples)), SHAPE)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.floats(0, 2.5), st.floats(0, 4))
def test_spreading_is_the_adjoint_of_reading(seed, sigma, box):
    rng, psf = np.random.default_rng(seed), Psf(sigma, box)
    samples, picture, spread = scattered(rng, psf), rng.random(SHAPE, np.float32), np.zeros((*SHAPE, 1), np.float32)
    samples.spread(samples.value, spread)
    forward = np.nansum(BlurredPicture(picture).predict(samples) * samples.value)
    assert forward == pytest.approx(np.sum(picture * psf.spline_coefficients(spread[..., 0])), rel=1e-4)


def test_the_stencils_equal_the_dense_normal_equations():
    rng = np.random.default_rng(0)
    frames = [scattered(rng, psf) for psf in (Psf(1.2), Psf(1.2), Psf(0.6, 1.5))]
    data = DataTerm(SHAPE, frames)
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
    from dataclasses import replace

    samples, blurred = scattered(np.random.default_rng(2), Psf(1), margin=2), BlurredPicture(texture(SHAPE))
    _, *slopes = blurred.predict_slopes(samples)
    for slope, axis in zip(slopes, "xy", strict=True):
        ahead, behind = (blurred.predict(replace(samples, **{axis: getattr(samples, axis) + d})) for d in (0.01, -0.01))
        np.testing.assert_allclose(slope, (ahead - behind) / 0.02, atol=3e-3)


def test_fading_evenly_scales_the_data_term():
    frames, picture = [scattered(np.random.default_rng(3), Psf(1))], texture(SHAPE)
    whole, faded = DataTerm(SHAPE, frames), DataTerm(SHAPE, frames)
    faded.fade(np.full(SHAPE, 0.25, np.float32), picture)
    np.testing.assert_allclose(faded.apply(picture), whole.apply(picture) / 4, atol=1e-6)
    np.testing.assert_allclose(faded.target(), whole.target() / 4, atol=1e-6)
