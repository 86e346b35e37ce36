from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import fft, ndimage

from scenes import dense, texture
from srcore.geometry import Box
from srcore.model import _psf
from srcore.model.data_term import MatrixFreeTerm, StencilTerm, terms_of_pairs
from srcore.model.imaging import BlurredPicture, Samples
from srcore.model.psf import Kernel, Psf, power
from srcore.model.spectra import Wrapped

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
        assert np.sum(psf.blur(fft.idctn(wave, norm="ortho")) ** 2) == pytest.approx(
            power({psf: 1}, SHAPE)[index], abs=0.01
        )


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


@pytest.mark.parametrize("blurs", [1, 3])
def test_a_pair_of_planes_gives_what_each_does_alone(blurs):
    rng = np.random.default_rng(0)
    first = [scattered(rng, Psf(1 + n % blurs)) for n in range(3)]
    second = [replace(samples, value=1 - 2 * samples.value) for samples in first]
    for data, frames in zip(
        terms_of_pairs(SHAPE, list(zip(first, second, strict=True)), 0.5), (first, second), strict=True
    ):
        alone = MatrixFreeTerm(SHAPE, frames, 0.5)
        np.testing.assert_allclose(data.target(), alone.target(), atol=1e-5)
        np.testing.assert_allclose(data.density(), alone.density(), atol=1e-5)
        np.testing.assert_allclose(data.apply(texture(SHAPE)), alone.apply(texture(SHAPE)), atol=1e-5)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(1, 9), st.integers(1, 140), st.integers(0, 12))
def test_the_short_filter_mirrors_a_picture_of_any_size(height, width, radius):
    rng = np.random.default_rng(radius)
    picture, taps = rng.random((height, width), np.float32), rng.random(2 * radius + 1, np.float32)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(picture, radius, "symmetric"), (len(taps),) * 2)
    np.testing.assert_allclose(_psf.filtered(picture, taps), windows @ taps @ taps, rtol=1e-4)


@pytest.mark.parametrize("shape", [(24, 30), (25, 30), (24, 31), (27, 29)])
def test_the_wrapped_power_is_that_of_blurring_and_its_adjoint(shape):
    rng = np.random.default_rng(0)
    shares = {Psf(0.9, 0, lopsided(rng, 1)): 0.3, Psf(0.9, 0, lopsided(rng, 2)): 0.5, Psf(1.0): 0.2}
    picture = rng.random(shape, np.float32)
    tiled = np.tile(picture, (3, 3))
    twice = sum(share * psf.blur(psf.blur(tiled)[::-1, ::-1].copy())[::-1, ::-1] for psf, share in shares.items())
    found = Wrapped(power(shares, shape, wrapped=True), shape[1]).apply(picture)
    np.testing.assert_allclose(found, twice[shape[0] :, shape[1] :][: shape[0], : shape[1]], atol=2e-3)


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
