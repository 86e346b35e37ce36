import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

from scenes import texture
from srcore.estimates import IntensityScale
from srcore.geometry import Box
from srcore.model.data_term import StencilTerm, linearised
from srcore.model.imaging import Samples
from srcore.model.noise import Noise
from srcore.model.psf import Psf
from srcore.model.shapes import Spots
from srcore.model.sharpening import UnsharpMask
from srcore.model.tone import Tone

TONE = Tone(IntensityScale(130, 220), 255, 2.2)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.floats(1.01, 3), st.floats(110, 200))
def test_a_tone_curve_has_its_inverse_and_its_slope_even_under_black(gamma, centre):
    tone, scaled = Tone(IntensityScale(centre, 220), 255, gamma), np.linspace(-1.2, 0.8, 41)
    np.testing.assert_allclose(tone.encode(tone.decode(scaled)), scaled, atol=1e-9)
    np.testing.assert_allclose(
        (tone.decode(scaled + 1e-6) - tone.decode(scaled - 1e-6)) / 2e-6, tone.slope(scaled), rtol=1e-4
    )


def test_light_is_the_recorded_value_to_the_power():
    recorded = np.array([40.0, 90, 130, 250])
    assert np.corrcoef(TONE.decode((recorded - 130) / 220), recorded**2.2)[0, 1] == pytest.approx(1, abs=1e-12)


def test_the_linearised_term_has_the_gradient_of_the_misfit_in_light():
    rng, shape = np.random.default_rng(0), (14, 15)
    x, y = rng.uniform(2, 11, (2, 9, 9)).astype(np.float32)
    samples = Samples(0, Box.of((9, 9)), x, y, *rng.random((2, 9, 9), np.float32), Psf(1.0))
    picture, direction = (0.15 * texture(shape, seed) for seed in (1, 2))

    def misfit(picture):
        return np.sum(samples.weight * (samples.forward(TONE.decode(picture)) - samples.value) ** 2) / 2

    data = linearised(StencilTerm(shape, [samples]), TONE, picture)
    numeric = (misfit(picture + 0.02 * direction) - misfit(picture - 0.02 * direction)) / 0.04
    assert np.vdot(data.apply(picture) - data.target(), direction) == pytest.approx(numeric, rel=0.01)


def test_noise_that_is_even_in_recorded_values_has_the_stated_variance_in_light():
    rng = np.random.default_rng(0)
    for level in (-0.3, 0.4):
        light = TONE.decode(level + 0.01 * rng.standard_normal(20000))
        stated = Noise(0.01, tone=TONE).variance(TONE.decode(np.array(level)), np.array(0.0))
        assert light.var() == pytest.approx(stated, rel=0.04)


@pytest.mark.parametrize("amount", [0.4, 1.0, 2.0])
def test_an_unsharp_mask_is_undone(amount):
    picture = texture((60, 60), length=0.8)
    sharpened = picture + amount * (picture - cv2.GaussianBlur(picture, (0, 0), 1))
    assert np.std(UnsharpMask(amount).undo(sharpened) - picture) < 0.03 * np.std(sharpened - picture)


@pytest.mark.parametrize("zoom", [2, 3.3])
def test_a_drawn_disc_and_line_have_their_transfer_functions(zoom):
    frequency = np.linspace(0.05, 1.5, 12)

    def transfer(spots):
        taps = spots.drawn(zoom * np.eye(2))
        return np.cos(np.outer(frequency, np.arange(len(taps)) - len(taps) // 2)) @ taps.sum(0)

    phase = 2 * zoom * frequency
    np.testing.assert_allclose(transfer(Spots.disc(2, 0.7 / zoom)), 2 * special.j1(phase) / phase, atol=0.01)
    np.testing.assert_allclose(transfer(Spots.line((4, 1), 0.7 / zoom)), np.sin(phase) / phase, atol=0.01)
