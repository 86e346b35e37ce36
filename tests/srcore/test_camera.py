"""Each part of a real camera is found in a burst that has it, helps, and stays neutral in one that has not."""

import math
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
import tifffile

from scenes import gain_over_bicubic, photo, register, rms, shoot, solve
from srcore import Burst, InputError, Settings, SettingsError, pipeline
from srcore.estimates import kernel_variance
from srcore.inference.reconstruct.luma import solve_luma
from srcore.interpret import problem_of
from srcore.jobs import finish
from srcore.reports.camera import camera_facts


@cache
def filmed(colour=False, **camera):
    camera = {"zoom": 2, "frames": 12, "shape": (110, 120), "pixel_box": True, "blur": 0.25, "noise": 0.005} | camera
    return shoot(np.rint(photo(colour)).astype(np.uint8), **camera)


def solved(simulation, **settings):
    return solve(simulation.burst, zoom=simulation.camera.zoom, **settings)


def gain_from(simulation, result, **switched_off):
    return gain_over_bicubic(result, simulation) - gain_over_bicubic(solved(simulation, **switched_off), simulation)


@pytest.mark.parametrize("camera", [{}, {"blur": 0.6}, {"noise": 0.04}, {"colour": True, "zoom": 3, "shape": (80, 90)}])
def test_an_ideal_camera_has_no_other_part(camera):
    assert camera_facts(solved(filmed(**camera)).registration, brief=True) == []


@pytest.mark.parametrize("gamma", [1.0, 2.2])
def test_shake_gets_a_kernel_for_each_frame_and_the_right_curve(gamma):
    simulation = filmed(shake=5, gamma=gamma, frames=8, shape=(90, 100))
    result = solved(simulation)
    assert result.registration.processing.gamma == gamma
    assert all(frame.kernel is not None for frame in result.registration.frames)
    assert result.registration.psf_sigma == pytest.approx(simulation.psf_sigma, rel=0.15)
    assert gain_from(simulation, result, frame_blur="off") > 2


@pytest.mark.parametrize(("radius", "gamma"), [(1.6, 1.0), (2.5, 2.2)])
def test_defocus_is_a_disc(radius, gamma):
    simulation = filmed(defocus=radius, gamma=gamma)
    result = solved(simulation)
    assert result.registration.blur.defocus == pytest.approx(radius, rel=0.05)
    assert result.registration.processing.gamma == gamma
    assert gain_from(simulation, result, defocus=0, smear=(0, 0)) > 1.5


@pytest.mark.parametrize("angle", [0, 55])
def test_a_shared_smear_is_a_line(angle):
    simulation = filmed(smear=4, smear_angle=angle)
    result = solved(simulation)
    true = 4 * np.array([math.cos(math.radians(angle)), math.sin(math.radians(angle))])
    assert min(math.dist(result.registration.blur.smear, side * true) for side in (-1, 1)) < 0.3
    assert gain_from(simulation, result, defocus=0, smear=(0, 0)) > 1.5


def test_steady_motion_gives_the_shutter():
    simulation = filmed(drift=4, drift_angle=20, shutter=0.8, shift=0.2, rotation=0, frames=8, shape=(90, 100))
    result = solved(simulation)
    assert result.registration.blur.shutter == pytest.approx(0.8, abs=0.08)
    assert gain_from(simulation, result, shutter=0, smear=(0, 0), defocus=0) > 1


def test_seeing_gets_a_width_for_each_frame():
    simulation = filmed(seeing=0.6, frames=16, shape=(80, 90))
    result = solved(simulation)
    assert result.registration.blur.local
    assert gain_from(simulation, result, frame_blur="off") > 0.3


def test_softer_corners_are_found_in_a_large_frame():
    rng = np.random.default_rng(0)
    scene = np.full((1100, 1300), 128, np.uint8)
    for _ in range(9000):
        cv2.circle(
            scene,
            rng.integers(0, 1300, 2).tolist(),
            int(rng.uniform(3, 22)),
            int(rng.uniform(30, 220)),
            -1,
            cv2.LINE_AA,
        )
    camera = {"zoom": 2, "frames": 6, "shape": (500, 600), "pixel_box": True, "blur": 0.25, "rotation": 0}
    found, even = (register(shoot(scene, corner_blur=blur, **camera).burst, zoom=2) for blur in (0.8, 0))
    assert math.sqrt(found.blur.corners) == pytest.approx(0.8, rel=0.3)
    assert even.blur.corners == 0


@pytest.mark.parametrize("camera", [{}, {"jpeg": 90}])
def test_sharpening_is_undone(camera):
    simulation = filmed(sharpening=1.0, **camera)
    result = solved(simulation)
    processing = result.registration.processing
    assert abs(processing.sharpening - 1) < 2 * processing.sharpening_error
    assert gain_from(simulation, result, sharpening=0) > 1


@pytest.mark.parametrize("pattern", ["RGGB", "GBRG"])
def test_an_interpolated_mosaic_is_seen_through(pattern):
    simulation = filmed(colour=True, mosaic=pattern)
    result = solved(simulation)
    assert result.registration.processing.mosaic == pattern
    assert gain_from(simulation, result, mosaic="off") > 0.5


@pytest.mark.parametrize("factor", [1.5, 2.0])
def test_frames_that_were_enlarged_are_taken_at_the_sensors_samples(factor):
    simulation = filmed(enlargement=factor)
    result = solved(simulation)
    assert result.registration.processing.enlargement == pytest.approx(factor, rel=0.005)
    assert gain_over_bicubic(result, simulation) > 2


@pytest.mark.parametrize("camera", [{"odd_rows": 1.3}, {"interlace": True, "drift": 2.0, "shift": 0.3}])
def test_odd_rows_are_put_back(camera):
    simulation = filmed(**camera)
    assert gain_from(simulation, solved(simulation), odd_rows="off") > 2


def test_a_rolling_shutter_is_followed_by_rows():
    simulation = filmed(rolling=0.5)
    result = solved(simulation)
    assert result.registration.is_rolling
    assert gain_from(simulation, result, flow="off") > 1


def test_a_codecs_noise_is_shared_whatever_the_file_says():
    simulation = filmed(crf=24, frames=30, noise=0.015)
    arrays = Burst.from_arrays([simulation.burst.read(k).pixels for k in range(30)])
    assert register(arrays, zoom=2).independence(30) < 0.8


def test_a_measured_psf_is_used_as_it_is(tmp_path):
    simulation = filmed(defocus=2.5)
    fine = (np.hypot(*np.mgrid[-58:59, -58:59]) < 2.5 * 9).astype(np.float32)
    spot = cv2.resize(cv2.GaussianBlur(fine, (0, 0), 0.25 * 9), (13, 13), interpolation=cv2.INTER_AREA)
    tifffile.imwrite(tmp_path / "bead.tif", 100 + 900 * spot)
    result = solved(simulation, psf_file=str(tmp_path / "bead.tif"))
    assert result.registration.psf_sigma == pytest.approx(simulation.psf_sigma, rel=0.05)
    assert gain_over_bicubic(result, simulation) > 4
    tifffile.imwrite(tmp_path / "flat.tif", np.ones((9, 9), np.float32))
    with pytest.raises(InputError, match=r"flat\.tif: it shows no bright spot"):
        solved(simulation, psf_file=str(tmp_path / "flat.tif"))


@pytest.mark.parametrize(
    "change",
    [
        {"defocus": 1.5},
        {"smear": (2.0, 1.0)},
        {"shutter": 1.0},
        {"corner_blur": 2.0},
        {"gamma": 2.2},
        {"sharpening": 1.0},
        {"mosaic": "RGGB"},
        {"enlargement": 2.0},
        {"shared_noise": 0.9},
    ],
)
def test_every_part_that_is_fixed_changes_the_picture(change):
    burst, settings = filmed(colour=True, drift=1.5, shape=(60, 70), frames=6).burst, Settings(zoom=2, reference=0)
    known = finish(pipeline.register(burst, settings))
    before, after = (
        finish(pipeline.reconstruct(burst, each, known)) for each in (settings, replace(settings, **change))
    )
    assert np.std(after.image - before.image) > 0.2


def test_a_kernels_variance_is_about_its_centroid():
    assert kernel_variance(np.array([[0, 0, 0], [0, 0.5, 0.5], [0, 0, 0]])) == pytest.approx(0.125)


def test_the_stand_in_for_shaken_frames_leads_to_nearly_the_same_picture():
    simulation = filmed(shake=5, gamma=2.2)
    settings = Settings(zoom=2, reference=0)
    observations, model = problem_of(simulation.burst, settings, finish(pipeline.register(simulation.burst, settings)))
    grid = settings.grid(simulation.burst.shape)
    quick, thorough = (solve_luma(observations, model, grid, None, (2, 5), each) for each in (False, True))
    assert quick.data.stand_in()
    quick_error, error = (rms(model.camera.tone.recorded(p.picture) - simulation.truth, 16) for p in (quick, thorough))
    assert quick_error < 1.1 * error


def test_an_interpolated_mosaic_needs_colour():
    with pytest.raises(SettingsError, match="colour frames"):
        solved(filmed(), mosaic="RGGB")
