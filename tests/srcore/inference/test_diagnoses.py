"""What the workbench says of a run is checked against bursts whose answer is known."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from scenes import photo, register, shoot, solve, texture
from srcore import Box, Settings, pipeline
from srcore.geometry import Grid, translation
from srcore.inference.diagnostics.disagreement import patch_estimates, residual_motion
from srcore.inference.diagnostics.information import ShiftInformation
from srcore.inference.diagnostics.readings import read_mark
from srcore.inference.diagnostics.story import narrated
from srcore.inference.diagnostics.yardstick import common_evidence
from srcore.jobs import finish
from srcore.notebook import Mark
from srcore.reports.camera import camera_facts
from srcore.trace import Trace
from srcore.truth import Truth

SETTINGS = Settings(zoom=3, reference=0)


@pytest.fixture(scope="module")
def simulation():
    return shoot()


@pytest.fixture(scope="module")
def result(simulation):
    return solve(simulation.burst)


def test_a_patchs_error_of_shift_is_that_of_least_squares():
    scene = texture((40, 40), length=2)
    box = Box(10, 10, 16, 16)
    noise = 0.1
    slopes = np.stack([slope[box.slices].ravel() for slope in np.gradient(scene)], 1)
    rng = np.random.default_rng(0)
    shifts = np.linalg.lstsq(slopes, noise * rng.standard_normal((box.area, 2000)))[0]
    information = ShiftInformation(scene + noise * rng.standard_normal(scene.shape, np.float32), noise)
    assert information.error(box) == pytest.approx(np.linalg.eigvalsh(np.cov(shifts))[-1] ** 0.5, rel=0.15)
    assert information.error_map(16)[0][18, 18] == pytest.approx(information.error(box), rel=0.01)
    stripes = np.tile(scene[0], (40, 1)) + noise * rng.standard_normal(scene.shape, np.float32)
    assert ShiftInformation(stripes, noise).error(box) == np.inf


def test_arrows_and_patches_show_a_frame_that_is_misplaced(simulation, result):
    known = result.registration
    wrong = known.with_frames({3: replace(known.frames[3], matrix=translation(0.2, -0.1) @ known.frames[3].matrix)})
    whole = Box.of(result.grid.shape)
    for estimates, expected in ((known, (0, 0)), (wrong, (0.2, -0.1))):
        _, vectors, _ = residual_motion(simulation.burst, replace(result, registration=estimates), 3, whole)
        np.testing.assert_allclose(np.median(vectors, 0), expected, atol=0.03)
    right, misplaced = (
        np.median(
            [
                own.motion
                for own in finish(patch_estimates(simulation.burst, SETTINGS, replace(each, patches=known.patches[:3])))
            ]
        )
        for each in (known, wrong)
    )
    assert misplaced > 1.5 * right


def test_the_error_bars_of_spots_and_their_differences_hold(simulation, result):
    rng = np.random.default_rng(0)
    true = replace(result, image=simulation.truth, settings=replace(SETTINGS, method="bicubic"))
    frame = Grid(np.eye(3), (1, 1))
    scores = []
    for place in rng.uniform(8, 38, (30, 2)):
        spot, beside = (Mark.drawn("", "spot", point, point, frame, 0) for point in (place, place + 2))
        found, truth = (finish(read_mark(simulation.burst, each, spot, beside)) for each in (result, true))
        pairs = (found.mean, truth.mean), (found.difference, truth.difference)
        scores.append([(ours.mean - theirs.mean) / ours.sigma for ours, theirs in pairs])
    spreads = np.sqrt(np.mean(np.square(scores), 0)).ravel()
    assert ((spreads > 0.5) & (spreads < 1.5)).all(), spreads


def test_telling_the_story_changes_no_estimate(simulation, result):
    trace = Trace()
    told = finish(narrated(simulation.burst, SETTINGS, None, pipeline.register), trace.record)
    assert told.values == result.registration.values
    assert trace[-1].registration is told


def test_the_common_evidence_does_not_depend_on_the_reference(simulation, result):
    other = replace(SETTINGS, reference=4)
    runs = [(SETTINGS, result.registration), (other, register(simulation.burst, reference=4))]
    runs += [(replace(SETTINGS, **change), result.registration) for change in ({"psf_width": 3}, {"gamma": 2})]
    first, second, blurred, unlike = finish(common_evidence(simulation.burst, runs))
    assert abs(second - first) < 0.1 * (first - blurred)
    assert unlike is None


def test_the_truth_follows_the_reference(simulation, result):
    truth = Truth.of(simulation)
    other = solve(simulation.burst, reference=4)
    assert truth.psnr(other) == pytest.approx(truth.psnr(result), abs=1)
    assert truth.motion_error(other) < 0.05


def test_the_cameras_facts_name_a_rolling_shutter_and_an_overlay(result):
    known = result.registration
    sensor = replace(known.sensor, overlay=np.eye(3, dtype=np.uint8), overlay_step=4)
    plain, found = (
        dict(camera_facts(each, brief=True)) for each in (known, replace(known, is_rolling=True, sensor=sensor))
    )
    assert found.keys() - plain.keys() == {"Rolling shutter", "Overlay"}
    assert "48 pixels" in found["Overlay"]


def test_the_papers_patch_leaves_a_dull_middle():
    scene = photo().copy()
    cv2.circle(scene, (160, 150), 27, 128, -1)
    burst = shoot(scene, frames=2, shape=(64, 64)).burst
    (patch,) = finish(pipeline.first_look(burst, SETTINGS.with_preset("paper"))).patches
    assert (patch.shape, burst.read(0).pixels[patch.slices].std() > 20) == ((9, 9), True)
