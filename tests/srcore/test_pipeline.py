"""Defaults on many kinds of camera, and what the settings do."""

import subprocess
import sys
import threading
import traceback
from pathlib import Path

import cv2
import numpy as np
import pytest

from scenes import frames_of, gain_over_bicubic, motion_error, photo, register, rms, shoot, solve
from srcore import Box, Settings, SettingsError, pipeline
from srcore.geometry import project
from srcore.inference.reconstruct import tiling
from srcore.jobs import finish
from srcore.model.colour import viewable
from srcore.settings import CHOICES, Nudge, Stroke


@pytest.mark.parametrize(
    ("zoom", "frames", "least"), [(1, 6, 1), (1.5, 4, 2), (2.5, 2, 0.5), (3, 12, 3), (6, 16, 2), (8, 30, 2)]
)
def test_defaults_beat_bicubic(zoom, frames, least):
    simulation = shoot(zoom=zoom, frames=frames, shape=(32, 36) if zoom > 4 else (48, 56))
    result = solve(simulation.burst, zoom=zoom)
    assert result.image.shape == simulation.truth.shape
    assert gain_over_bicubic(result, simulation) > least


@pytest.mark.parametrize(
    ("camera", "model"),
    [
        ({"rotation": 0}, "shift"),
        ({"rotation": 40}, "rigid"),
        ({"recede": 0.4}, "similarity"),
        ({"perspective": 0.05, "scale": 0.03, "exposure": 0.2}, "homography"),
    ],
)
def test_motion_blur_noise_and_exposure_are_recovered(camera, model):
    simulation = shoot(shape=(64, 72), **camera)
    found = register(simulation.burst)
    assert (found.motion_model, len(found.used)) == (model, 10)
    assert motion_error(found, simulation) < 0.03
    assert found.psf_sigma == pytest.approx(simulation.psf_sigma, rel=0.25)
    assert found.values.noise * found.intensity.span == pytest.approx(0.01 * 215, rel=0.25)
    np.testing.assert_allclose([frame.gain for frame in found.frames], simulation.gains, atol=0.01)


def test_a_bare_square_pixel_is_recognised():
    assert register(shoot(blur=0.1, pixel_box=True, noise=0.002, frames=16, shape=(80, 90)).burst).psf_shape == "box"


@pytest.mark.parametrize("prior", ["edge", "multiscale", "gp", "membrane"])
@pytest.mark.parametrize(
    ("name", "value"), [("prior_variance", 1e-4), ("prior_length", 4.0), ("noise", 0.1), ("psf_width", 2.5)]
)
def test_every_slider_changes_the_picture_under_every_prior(registered, prior, name, value):
    burst, registration = registered
    before, after = (
        finish(pipeline.reconstruct(burst, Settings(prior=prior, **change), registration))
        for change in ({}, {name: value})
    )
    assert getattr(after.registration.values, name) == value
    assert rms(after.image - before.image) > 0.5


@pytest.fixture(scope="module")
def registered():
    burst = shoot().burst
    return burst, register(burst)


@pytest.mark.parametrize(
    ("name", "value"),
    [(name, value) for name in ("method", "loss", "noise_model", "flow", "flow_penalty") for value in CHOICES[name]],
)
def test_every_choice_gives_a_fair_picture(name, value):
    simulation = shoot(frames=6, shape=(32, 36))
    result = solve(simulation.burst, **({"flow": "on"} if name == "flow_penalty" else {}) | {name: value})
    assert gain_over_bicubic(result, simulation) > {"bicubic": -0.01, "shift-add": -0.5, "map": -3}.get(value, 1)


def test_tiles_leave_no_seams(monkeypatch):
    simulation = shoot(photo(colour=True), shape=(80, 90))
    settings, registration = Settings(zoom=3, reference=0), register(simulation.burst)
    tiled = finish(pipeline.reconstruct(simulation.burst, settings, registration))
    monkeypatch.setattr(tiling, "tiles_of", lambda _, grid: [Box.of(grid.shape)])
    difference = tiled.image - finish(pipeline.reconstruct(simulation.burst, settings, registration)).image
    assert rms(difference[:, 134:138]) < 0.15 * rms(tiled.image - simulation.truth)
    assert rms(difference[:, 135] - difference[:, 134]) < 0.5  # The step at the seam is under half a grey level.


def test_the_thread_count_changes_no_pixel(monkeypatch):
    burst, results = shoot(photo(colour=True)).burst, []
    for threads in ("1", "5"):
        monkeypatch.setenv("SRGUI_THREADS", threads)
        results.append(solve(burst, uncertainty=True))
    np.testing.assert_array_equal(results[0].image, results[1].image)
    np.testing.assert_array_equal(results[0].uncertainty.sigma, results[1].uncertainty.sigma)


@pytest.mark.parametrize("steps", [1, 8, 20, 40, 60])
def test_a_job_closed_at_any_step_leaves_no_task_running(steps):
    job = pipeline.super_resolve(shoot().burst, Settings())
    for _ in range(steps):
        next(job)
    job.close()
    workers = [thread.ident for thread in threading.enumerate() if thread.name.startswith("srcore")]
    stacks = [traceback.extract_stack(sys._current_frames()[worker]) for worker in workers]
    assert not [call for stack in stacks for call in stack if Path(call.filename).name == "parallel.py"]


def test_a_mosaic_beats_demosaicing_first():
    simulation = shoot(photo(colour=True), zoom=2, frames=12, bayer="GRBG", shape=(64, 72))
    developed = [viewable(frame, simulation.burst.metadata) for frame in frames_of(simulation)]
    better = [
        cv2.cvtColor((frame.clip(0, 255) * 257).astype(np.uint16), cv2.COLOR_BayerGRBG2RGB_EA) / 257
        for frame in frames_of(simulation)
    ]
    joint, *apart = (
        rms(solve(frames, zoom=2, mosaic="off").image - simulation.truth, 8)
        for frames in (simulation.burst, developed, better)
    )
    assert joint < 0.8 * min(apart)


def test_flow_follows_a_warp_and_is_turned_on_for_it():
    y, x = np.indices(photo().shape, np.float32)
    rng, frames = np.random.default_rng(0), []
    for k in range(8):
        dx, dy = (2.5 * bool(k) * np.sin(axis / 35 + rng.uniform(0, 7)) for axis in (y, x))
        warped = cv2.remap(
            photo(), (x + dx).astype("f4"), (y + dy).astype("f4"), cv2.INTER_CUBIC, None, cv2.BORDER_REFLECT
        )
        frames.append(shoot(warped, shape=(80, 90)).burst.read(k).pixels)
    simulation, result = shoot(shape=(80, 90)), solve(frames)
    assert result.registration.frames[1].flow is not None
    assert gain_over_bicubic(result, simulation) > gain_over_bicubic(solve(frames, flow="off"), simulation) + 0.7


def test_a_region_follows_a_plate_across_a_still_scene():
    plate, frames = np.full((42, 90), 230, np.uint8), []
    cv2.putText(plate, "B8X 31", (4, 30), cv2.FONT_HERSHEY_SIMPLEX, 0.75, 20, 2)
    for k in range(12):
        scene = photo().copy()
        scene[120 + 2 * k :, 60 + 7 * k :][:42, :90] = plate
        frames.append(shoot(scene, frames=12, shift=0, rotation=0, shape=(100, 106)).burst.read(k).pixels)
    result = solve(frames, region=Box(20, 40, 29, 14))
    np.testing.assert_allclose(
        result.registration.frames[11].shift(result.registration.centre), (-77 / 3, -22 / 3), atol=0.05
    )
    plain = solve(frames, region=Box(20, 40, 29, 14), method="bicubic")
    assert rms(result.image[:, :-1] - plate[:, 1:87], 4) < 0.6 * rms(plain.image[:, :-1] - plate[:, 1:87], 4)


def test_four_corners_give_a_head_on_view():
    simulation, corners = shoot(), ((10.0, 8.0), (44.0, 12.0), (46.0, 40.0), (8.0, 36.0))
    result = solve(simulation.burst, corners=corners)
    np.testing.assert_allclose(project(result.grid.matrix, corners), Box.of(result.image.shape).corners, atol=1e-3)
    to_result = result.grid.matrix @ np.linalg.inv(Settings(zoom=3).grid((48, 56)).matrix)
    expected = cv2.warpPerspective(simulation.truth, to_result, result.image.shape[::-1], flags=cv2.INTER_CUBIC)
    assert rms(result.image - expected) < 0.75 * rms(
        solve(simulation.burst, corners=corners, method="bicubic").image - expected
    )


def test_a_nudge_settles_an_ambiguous_match():
    simulation = shoot(np.tile(photo()[100:136, 120:156], (9, 9)), frames=4, rotation=0, shift=0.5)
    found = register(simulation.burst, nudges=(Nudge(2, 11, 1),))
    np.testing.assert_allclose(found.frames[2].shift((0, 0)) - simulation.matrices[2][:2, 2], (12, 0), atol=0.05)


def test_painted_pixels_are_filled_from_the_other_frames():
    simulation = shoot()
    frames = frames_of(simulation)
    frames[0][20:23, 10:45] = 255
    result = solve(frames, strokes=(Stroke(((10, 21), (44, 21)), 2.5, 0),))
    assert rms((result.image - simulation.truth)[60:69, 30:135]) < 10


@pytest.mark.parametrize("change", [{"reference": 99}, {"excluded": (99,)}, {"region": Box(500, 0, 20, 20)}])
def test_settings_that_do_not_fit_the_burst_are_refused(change):
    with pytest.raises(SettingsError):
        solve(shoot().burst, **change)


def test_the_engine_never_imports_qt_and_the_window_starts_without_numba():
    def imported(modules, name):
        code = f"import sys, {modules}; print({name!r} in sys.modules)"
        return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.strip()

    assert imported("srcore.batch, srgui.cli.run, srgui.cli.lab, srgui.session, srgui.pictures", "PySide6") == "False"
    assert imported("srgui.app", "numba") == "False"


@pytest.mark.parametrize("fixed", [{"prior_length": 6.0}, {"psf_width": 0.0}])
def test_a_value_that_is_automatic_again_comes_back(registered, fixed):
    burst, fresh = registered
    resumed = finish(pipeline.register(burst, Settings(zoom=3, reference=0), register(burst, **fixed)))
    assert vars(resumed.values) == pytest.approx(vars(fresh.values), rel=0.25)


@pytest.mark.parametrize("prior", ["multiscale", "gp", "membrane"])
def test_every_prior_learns_values_that_beat_bicubic(prior):
    simulation = shoot()
    assert gain_over_bicubic(solve(simulation.burst, prior=prior), simulation) > 1


@pytest.mark.parametrize("other", [{"refine": False}, {"paper_recipe": True, "refine": False}])
def test_flow_that_is_asked_for_is_found(other):
    assert register(shoot(frames=3, shift=0.4).burst, flow="on", **other).frames[1].flow is not None


def test_the_papers_recipe_obeys_the_other_settings():
    burst = shoot(frames=3, shift=0.4).burst
    found = register(burst, paper_recipe=True, refine=False, motion="shift", noise_model="mixture")
    assert [frame.rotation(found.centre) for frame in found.frames] == [0, 0, 0]
    assert found.sensor.mixture
    assert register(burst, paper_recipe=True, motion="affine").motion_model == "affine"


@pytest.mark.parametrize(
    "change",
    [
        {"region": Box(5, 5, 20, 20), "corners": ((0, 0), (20, 0), (20, 20), (0, 20))},
        {"prior_file": "mine.srprior"},
        {"paper_recipe": True, "refine": False, "motion": "homography"},
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(change):
    with pytest.raises(SettingsError):
        register(shoot(frames=3).burst, **change)
