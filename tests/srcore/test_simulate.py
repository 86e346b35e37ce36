import numpy as np
import pytest

from srcore.errors import InputError, SettingsError
from srcore.estimates import FrameEstimate
from srcore.geometry import Box, magnification, project
from srcore.simulate import Camera, sample, simulate


def pixels_of(simulation):
    return np.stack([simulation.burst.read(k).pixels for k in range(len(simulation.burst))])


def centres(shape):
    return np.dstack(np.indices(shape)[::-1])


def test_defaults_are_the_papers_protocol():
    made = simulate(np.random.default_rng(0).random((256, 384)))
    assert pixels_of(made).shape == (16, 64, 96)
    assert made.psf_width == pytest.approx(2)
    assert np.array_equal(made.matrices[0], np.eye(3))
    centre, frames = Box.of((64, 96)).centre, [FrameEstimate(matrix) for matrix in made.matrices]
    assert 1.5 < max(4 * np.abs(frame.shift(centre)).max() for frame in frames) <= 2
    assert 3 < max(abs(frame.rotation(centre)) for frame in frames) <= 4


@pytest.mark.parametrize("zoom", [1, 1.5, 2.37, 4])
def test_frames_lie_where_their_matrices_say_on_the_truth(zoom):
    """Blur leaves a ramp as it is, so each sample tells where it was taken."""
    ramps = np.dstack([*np.indices((201, 230))[::-1], np.zeros((201, 230))])
    moves = {"shift": 2, "scale": 0.03, "perspective": 0.03, "recede": 0.1, "exposure": 0.1}
    made = simulate(ramps, Camera(frames=4, zoom=zoom, noise=0, pixel_box=True, shape=(21, 30), **moves))
    assert made.truth.shape == (round(21 * zoom), round(30 * zoom), 3)
    for frame, matrix, gain in zip(pixels_of(made), made.matrices, made.gains, strict=True):
        on_truth = project(magnification(zoom) @ matrix, centres((21, 30)))
        assert frame[..., :2] / gain - made.truth[0, 0, :2] == pytest.approx(on_truth, abs=0.01)


@pytest.mark.parametrize("pixel_box", [False, True])
def test_the_blur_has_the_stated_width_in_every_frames_own_pixels(pixel_box):
    """Blur raises a parabola by its variance."""
    parabola = np.tile((np.arange(192) - 95.5) ** 2, (192, 1))
    camera = Camera(frames=2, noise=0, shift=0, rotation=0, recede=0.5, pixel_box=pixel_box, shape=(17, 17))
    made = simulate(parabola, camera)
    assert np.sqrt(pixels_of(made)[:, 8, 8]) == pytest.approx(made.psf_sigma * np.array([4, 6]), rel=0.01)


def test_noise_is_a_share_of_the_range_and_follows_the_seed():
    scene = np.random.default_rng(0).uniform(-40, 60, (128, 128))
    clean, noisy = (pixels_of(simulate(scene, Camera(noise=noise), 3)) for noise in (0, 0.05))
    assert (noisy - clean).std() == pytest.approx(5, rel=0.03)
    assert np.array_equal(simulate(scene, Camera(noise=0.05), 3).burst.read(9).pixels, noisy[9])
    assert not np.array_equal(pixels_of(simulate(scene, Camera(noise=0.05), 4)), noisy)


@pytest.mark.parametrize(
    ("given", "top", "recorded"),
    [
        ("uint8", 255, "uint8"),
        ("uint16", 65535, "uint16"),
        ("int16", -900, "float32"),
        ("bool", 1, "float32"),
    ],
)
def test_frames_keep_the_scenes_units_and_never_wrap(given, top, recorded):
    scene = np.zeros((64, 128), given)
    scene[:, 64:] = top
    frame = simulate(scene).burst.read(0).pixels
    assert frame.dtype == recorded
    assert frame[:, :12].astype(float) == pytest.approx(0, abs=0.05 * abs(top))
    assert frame[:, 20:].astype(float) == pytest.approx(top, rel=0.05)


def test_colour_grey_and_mosaic():
    scene = np.full((64, 64, 4), (200, 100, 50, 255), np.uint8)
    colour, grey, mosaic = (
        simulate(scene, Camera(noise=0, **options)) for options in ({}, {"colour": False}, {"bayer": "GRBG"})
    )
    assert colour.burst.read(1).pixels[5, 5].tolist() == [200, 100, 50]
    assert grey.burst.read(1).pixels[5, 5] == 124
    assert mosaic.burst.read(1).pixels[:2, :2].tolist() == [[100, 200], [50, 100]]
    assert [made.burst.colour for made in (colour, grey, mosaic)] == [True, False, True]
    assert mosaic.burst.metadata.bayer == "GRBG"


@pytest.mark.parametrize(
    ("scene", "cause"),
    [
        (np.ones((63, 200)), "200x63, but zoom 4 needs at least 64x64"),
        (np.ones(500), "must be"),
        (np.full((64, 64), np.nan), "NaN"),
    ],
)
def test_an_unusable_picture_is_refused_with_the_cause(scene, cause):
    with pytest.raises(InputError, match=cause):
        simulate(scene)


@pytest.mark.parametrize("option", [{"frames": 0}, {"zoom": 9}, {"noise": np.nan}, {"bayer": "RGB"}])
def test_an_impossible_camera_is_refused(option):
    with pytest.raises(SettingsError):
        Camera(**option)


def test_the_sample_is_paper_sized_with_a_contrasty_centre():
    made = sample()
    frames = pixels_of(made)
    assert frames.shape == (16, 64, 96, 3)
    assert made.truth.shape == (256, 384, 3)
    assert frames[0, 28:37, 44:53].std() > 0.15 * 255
    assert np.array_equal(frames, pixels_of(sample()))
