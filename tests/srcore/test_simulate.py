import ast
from dataclasses import fields
from pathlib import Path

import cv2
import numpy as np
import pytest

import srcore
from srcore.errors import InputError, SettingsError
from srcore.estimates import FrameEstimate
from srcore.geometry import Box, magnification, project
from srcore.simulate import CAMERA_HELP, CAMERA_RANGES, Camera, sample, simulate
from srgui.cli.main import run_command_line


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


def still(scene, **options):
    """A burst without motion or noise, whose middle pixel is (16, 16)."""
    return simulate(
        scene, Camera(**{"frames": 3, "zoom": 3, "noise": 0, "shift": 0, "rotation": 0, "shape": (33, 33)} | options)
    )


Y, X = (np.indices((201, 201)) - 100) / 3  # in frame pixels from the middle
GRAIN = cv2.GaussianBlur(np.random.default_rng(0).uniform(0, 255, (201, 201, 3)), (0, 0), 2).astype(np.uint8)


def displacements(**options):
    """(frames, rows, columns, 2): how far from its own place each pixel looks. Centred blur keeps a ramp."""
    return pixels_of(still(np.dstack([X, Y, 0 * X]), **options))[..., :2] - (centres((33, 33)) - 16)


def covariances(**options):
    """(frames, rows, columns, 3): the blur's xx, yy and xy, by how far it raises these parabolas."""
    x, y = np.moveaxis(displacements(**options) + centres((33, 33)) - 16, -1, 0)
    return pixels_of(still(np.dstack([X * X, Y * Y, X * Y]), **options)) - np.stack([x * x, y * y, x * y], -1)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"defocus": 2}, (1, 1, 0)),
        ({"smear": 6}, (3, 0, 0)),
        ({"smear": 6, "smear_angle": 45}, (1.5, 1.5, 1.5)),
        ({"drift": 4, "drift_angle": 90, "shutter": 0.75}, (0, 0.75, 0)),
        ({"drift": 4}, (0, 0, 0)),
        ({"defocus": 2, "smear": 6, "pixel_box": True}, (4 + 1 / 12, 1 + 1 / 12, 0)),
        ({"enlargement": 2, "pixel_box": True}, (1 / 3, 1 / 3, 0)),
    ],
)
def test_a_shared_blur_raises_parabolas_by_its_covariance(options, expected):
    found = covariances(blur=0.5, **options)[:, 16, 16]
    assert found - (0.25, 0.25, 0) == pytest.approx(np.tile(expected, (3, 1)), abs=0.005)
    assert still(X, blur=0.5, **options).psf_sigma ** 2 == pytest.approx(found[0, :2].mean(), abs=0.005)


@pytest.mark.parametrize("options", [{"shake": 6}, {"seeing": 0.6}])
def test_each_frame_has_its_own_blur_and_the_median_is_stated(options):
    variances = covariances(frames=9, **options)[:, 16, 16, :2].mean(-1)
    made = still(X, frames=9, **options)
    assert variances == pytest.approx(made.camera.blur**2 + np.array(made.own_blurs), abs=0.005)
    assert variances.max() > 2 * variances.min()
    assert made.psf_sigma**2 == pytest.approx(np.median(variances), abs=0.005)


def test_shake_follows_a_curve_no_longer_than_stated():
    xx, yy, xy = covariances(frames=20, shake=9, blur=0)[:, 16, 16].T
    across, along = np.linalg.eigvalsh(np.array([[xx, xy], [xy, yy]]).T).T
    assert 7 < np.sqrt(12 * along.max()) <= 9
    assert 0.03 < across.max() < 0.2


def test_defocus_erases_the_wave_at_the_first_zero_of_a_discs_spectrum():
    wave = np.cos(3.8317 / 2 * (0.6 * X + 0.8 * Y))
    assert pixels_of(still(wave)).max() > 0.7
    assert np.abs(pixels_of(still(wave, defocus=2))).max() < 0.005


def test_corners_are_softer_with_the_square_of_the_distance():
    found = covariances(blur=0.5, corner_blur=0.8)[0, ..., 0] - 0.25
    assert [found[16, 16], found[8, 8], found[0, 32]] == pytest.approx([0, 0.16, 0.64], abs=0.005)


def test_blurs_are_centred_and_drift_is_in_the_matrices():
    options = {"shake": 6, "defocus": 1, "smear": 3, "corner_blur": 1, "drift": 2, "drift_angle": 90, "shutter": 1}
    for k, (moved, matrix) in enumerate(zip(displacements(**options), still(X, **options).matrices, strict=True)):
        assert np.abs(moved - (0, 2 * k)).max() < 0.005
        assert matrix[:2, 2] == pytest.approx((0, 2 * k))


@pytest.mark.parametrize("part", ["rolling", "seeing"])
def test_a_bend_has_the_stated_size_and_spares_frame_0(part):
    moved = displacements(frames=12, **{part: 0.5})
    assert np.abs(moved[0]).max() < 0.005
    assert np.sqrt(np.mean(moved[1:] ** 2)) == pytest.approx(0.5, rel=0.05)
    assert moved[1:].std(1).mean() > 0.2
    assert (moved[1:].std(2).mean() < 0.005) == (part == "rolling")


@pytest.mark.parametrize("options", [{"odd_rows": 1.5}, {"interlace": True, "drift": 3}])
def test_odd_rows_look_elsewhere(options):
    moved = displacements(**options)
    assert np.abs(moved[0, ::2]).max() < 0.005
    assert np.abs(moved[:, 1::2] - moved[:, :-1:2] - (1.5, 0)).max() < 0.005


def test_photon_noise_has_the_variance_of_its_count():
    counts = pixels_of(still(np.where(X < 0, 0.25, 1), frames=30, photons=80)) * 80
    for part, mean in ((counts[..., :12], 20), (counts[..., -12:], 80)):
        assert part.mean() == pytest.approx(mean, rel=0.01)
        assert part.var() == pytest.approx(mean, rel=0.05)


def test_blur_mixes_light_and_not_recorded_values():
    stripes = np.tile(np.uint8([0, 255]), (200, 100))
    made = still(stripes, blur=1, gamma=2.2)
    assert np.unique(pixels_of(made)).tolist() == [round(255 * 0.5 ** (1 / 2.2))]
    assert np.unique(made.truth).tolist() == [0, 255]


@pytest.mark.parametrize("pattern", ["RGGB", "GBRG"])
def test_an_interpolated_mosaic_keeps_its_sites_and_fills_in_between(pattern):
    scene = GRAIN.astype(float)
    raw, developed = (pixels_of(still(scene, noise=0.02, **{name: pattern}))[0] for name in ("bayer", "mosaic"))
    for (row, column), colour in zip(np.ndindex(2, 2), pattern, strict=True):
        assert developed[row::2, column::2, "RGB".index(colour)] == pytest.approx(raw[row::2, column::2])
    ramps = np.dstack([X, X + Y, Y])
    error = pixels_of(still(ramps, mosaic=pattern)) - pixels_of(still(ramps))
    assert np.abs(error[:, 1:-1, 1:-1]).max() < 0.005


def test_sharpening_is_an_unsharp_mask_on_the_noisy_frame():
    plain, sharp = (pixels_of(still(X, noise=0.05, sharpening=amount))[0] for amount in (0, 0.8))
    soft = cv2.GaussianBlur(plain, (9, 9), 1, borderType=cv2.BORDER_REFLECT)
    assert sharp == pytest.approx(plain + 0.8 * (plain - soft), abs=1e-3)


def test_enlarged_frames_stay_in_place_and_lack_fine_detail():
    assert np.abs(displacements(enlargement=1.5)[:, 6:-6, 6:-6]).max() < 0.005
    noise = pixels_of(still(X, noise=0.05, enlargement=2)) - pixels_of(still(X, enlargement=2))
    power = np.abs(np.fft.rfft(noise * np.hanning(33))) ** 2
    assert power[..., 12:].mean() < 0.01 * power[..., :6].mean()


def test_jpeg_is_what_another_encoder_gives():
    plain, coded = (pixels_of(still(GRAIN[..., 0], noise=0.05, jpeg=quality))[0] for quality in (0, 60))
    expected = cv2.imdecode(cv2.imencode(".jpg", plain, [cv2.IMWRITE_JPEG_QUALITY, 60])[1], cv2.IMREAD_GRAYSCALE)
    assert np.abs(coded - expected.astype(float)).mean() < 0.1 * np.abs(coded - plain.astype(float)).mean()


@pytest.mark.parametrize("scene", [GRAIN, GRAIN[..., 0], GRAIN[..., 0] / 255], ids=["colour", "grey", "float"])
def test_h264_keeps_the_level_and_copies_between_frames(scene):
    plain, fine, coarse = (pixels_of(still(scene, frames=8, noise=0.03, crf=crf)).astype(float) for crf in (0, 5, 30))
    assert fine.mean() == pytest.approx(plain.mean(), rel=0.003)
    assert 0 < (fine - plain).std() < (coarse - plain).std() < plain.std()
    assert coarse.std(0).mean() < 0.3 * plain.std(0).mean()


def test_a_part_leaves_the_motion_and_the_noise_of_a_seed_as_they_were():
    plain, real = (
        simulate(np.pad(np.ones((198, 198)), 1), Camera(shape=(16, 16), **options))
        for options in ({}, {"shake": 3, "seeing": 0.3, "rolling": 1, "interlace": True})
    )
    assert np.array_equal(plain.matrices, real.matrices)
    assert pixels_of(real) == pytest.approx(pixels_of(plain), abs=1e-4)


@pytest.mark.parametrize("option", [{"mosaic": "RGB"}, {"jpeg": 80, "crf": 20}, {"bayer": "RGGB", "jpeg": 80}])
def test_parts_that_cannot_go_together_are_refused(option):
    with pytest.raises(SettingsError):
        Camera(**option)


def test_negative_light_is_refused():
    with pytest.raises(InputError, match="negative"):
        still(X, photons=100)


def test_every_number_has_a_range_and_an_explanation():
    numbers = {field.name for field in fields(Camera) if type(field.default) in (int, float)}
    assert numbers == set(CAMERA_RANGES) == set(CAMERA_HELP)


def test_the_command_writes_the_frames_of_a_real_camera(tmp_path):
    options = "--frames 2 --corner-blur 0.5 --gamma 2.2 --mosaic GRBG --interlace --jpeg 80"
    assert run_command_line(["simulate", "-o", str(tmp_path / "burst"), *options.split()]) == 0
    made = sample(Camera(frames=2, corner_blur=0.5, gamma=2.2, mosaic="GRBG", interlace=True, jpeg=80))
    assert np.array_equal(srcore.load(tmp_path / "burst").read(1).pixels, made.burst.read(1).pixels)


def test_the_simulator_shares_no_code_with_what_inverts_it():
    core = Path(srcore.__file__).parent
    trees = [ast.parse(path.read_text("utf-8")) for path in (core / "simulate.py", *core.glob("simulator/*.py"))]
    modules = {node.module for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
    assert "srcore.geometry" in modules
    assert [name for name in modules if name.startswith(("srcore.model", "srcore.inference"))] == []
