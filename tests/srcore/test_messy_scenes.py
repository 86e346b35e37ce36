"""What goes wrong in front of real cameras."""

import re

import cv2
import numpy as np
import pytest

from scenes import frames_of, gain_over_bicubic, motion_error, photo, register, rms, shoot, solve, texture
from srcore import Box, Burst, InputError, Metadata
from srcore.burst import Frame
from srcore.inference.reconstruct.bicubic import enlarge


def test_a_drifting_target_gets_a_central_reference_and_help_where_frames_overlap():
    whole = shoot(frames=9, shift=0.5, rotation=0, shape=(60, 100))
    frames = [frame[:, 6 * k : 6 * k + 50] for k, frame in enumerate(frames_of(whole))]
    assert 2 <= register(Burst.from_arrays(frames), reference=None).reference <= 6
    result, truth = solve(frames), whole.truth[:, :150]
    assert len(result.registration.used) >= 7
    plain = enlarge(Burst.from_arrays(frames), result.grid, 0)
    assert rms((result.image - truth)[9:-9, 90:]) < 0.75 * rms((plain - truth)[9:-9, 90:])
    assert rms((result.image - truth)[:, :12]) < 1.05 * rms((plain - truth)[:, :12])


def test_the_reference_is_neither_blurred_nor_unrelated():
    frames = frames_of(shoot(frames=7))
    for k in (1, 3, 4):
        frames[k] = cv2.GaussianBlur(frames[k], (0, 0), 1)
    frames[2] = 128 + 50 * texture((48, 56), length=0.7)
    assert register(Burst.from_arrays(frames), reference=None).reference in (0, 5, 6)


def test_bad_frames_are_named_and_can_be_overruled():
    simulation = shoot(frames=12)
    frames = frames_of(simulation)
    frames[3] = cv2.blur(frames[3], (5, 1))
    frames[5], frames[7], frames[9] = 128 + 40 * texture((48, 56)), frames[6], np.zeros((48, 56))
    result = solve(frames)
    reasons = {k: (frame.reason_kind, frame.used) for k, frame in enumerate(result.registration.frames) if frame.reason}
    assert reasons == {3: ("blurred", True), 5: ("unmatched", False), 7: ("repeat", False), 9: ("unmatched", False)}
    assert gain_over_bicubic(result, simulation) > 2.5
    forced = register(Burst.from_arrays(frames), forced=(3, 7))
    assert (forced.frames[3].weight, forced.frames[7].weight) == (1, 1)


def hot_pixels(frame):
    frame[np.random.default_rng(0).random(frame.shape) < 0.01] = 255


def dark_top(frame):
    frame[0] *= 0.4


def dark_bottom(frame):
    frame[-1] *= 0.4


def fixed_pattern(frame):
    frame += np.random.default_rng(0).normal(0, 6, frame.shape).astype(np.float32)


@pytest.mark.parametrize(
    "spoil",
    [hot_pixels, fixed_pattern, dark_top, dark_bottom],
)
def test_sensor_faults_neither_hold_the_motion_nor_show(spoil):
    simulation = shoot(frames=16, shift=3)
    frames = frames_of(simulation)
    for frame in frames:
        spoil(frame)
    result = solve(frames)
    assert motion_error(result.registration, simulation) < 0.05
    assert gain_over_bicubic(result, simulation) > 2
    assert rms((result.image - simulation.truth)[np.s_[-3:] if spoil is dark_bottom else np.s_[:3]]) < 20


def test_a_burnt_in_clock_neither_holds_the_motion_nor_leaves_a_trail():
    simulation = shoot(shift=4, shape=(64, 72))
    frames, clock = frames_of(simulation), np.zeros((12, 36), np.uint8)
    cv2.putText(clock, "12:34", (1, 10), cv2.FONT_HERSHEY_SIMPLEX, 0.35, 255)
    for frame in frames:
        frame[50:62, 4:40] = clock
    result = solve(frames)
    assert motion_error(result.registration, simulation) < 0.05
    plain, above = enlarge(Burst.from_arrays(frames), result.grid, 0), np.s_[130:146, 12:120]
    assert rms((result.image - simulation.truth)[above]) < rms((plain - simulation.truth)[above])


def test_a_small_dim_target_on_black_is_registered():
    scene = np.zeros((420, 480), np.float32)
    scene[180:240, 200:260] = photo()[60:120, 110:170] / 10
    simulation = shoot(scene, shift=6, rotation=0, noise=0.02, shape=(128, 150))
    result = solve(simulation.burst)
    assert len(result.registration.used) == 10
    assert motion_error(result.registration, simulation) < 0.06
    assert gain_over_bicubic(result, simulation) > 2


def test_clipped_highlights_stay_white_and_do_not_ring():
    simulation = shoot(photo() * 1.6, exposure=0.1)
    burst = Burst.from_arrays([frame.clip(0, 255) for frame in frames_of(simulation)], Metadata(white=255))
    result, truth = solve(burst), simulation.truth.clip(0, 255)
    assert result.image[cv2.erode(simulation.truth, np.ones((9, 9))) > 290].min() > 240
    assert rms(result.image - truth, 9) < 0.8 * rms(enlarge(burst, result.grid, 0).clip(0, 255) - truth, 9)


def test_where_something_moves_the_reference_wins():
    def scene(k):
        picture = photo().copy()
        for radius, y, value in ((7, 110, 250), (20, 180, 10)):
            cv2.circle(picture, (110 + 12 * k, y), radius, value, -1)
        return picture

    frames = [shoot(scene(k), frames=14).burst.read(k).pixels for k in range(14)]
    result, truth = solve(frames), shoot(scene(0)).truth
    plain = enlarge(Burst.from_arrays(frames), result.grid, 0)
    for place in (np.s_[20:44, 22:46], np.s_[76:128, 8:60], np.s_[76:128, 60:160]):
        assert rms((result.image - truth)[place]) < rms((plain - truth)[place])


def test_a_light_that_only_the_reference_shows_is_in_the_result():
    frames = frames_of(shoot())
    frames[0][30:32, 20:22] = 600
    assert solve(frames).image[90:96, 60:66].mean() > 400


def test_fine_stripes_are_resolved_and_not_taken_for_outliers():
    scene = photo().copy()
    scene[120:180, 130:190] = 128 + 90 * np.sin(2 * np.pi * np.arange(60) / 3.7)
    simulation = shoot(scene, frames=16, blur=0.2, rotation=0)
    stripes = np.s_[52:92, 64:104]
    assert np.corrcoef(solve(simulation.burst).image[stripes].ravel(), simulation.truth[stripes].ravel())[0, 1] > 0.97


def test_fields_give_no_combing():
    simulation = shoot(frames=16, shift=3)
    rows = np.indices((48, 56))[0] % 2

    def field(k):
        pixels = simulation.burst.read(k).pixels
        return Frame(np.where(rows == k % 2, pixels, cv2.blur(pixels, (1, 3))), rows == k % 2)

    result = solve(Burst(simulation.burst.labels, (48, 56), False, field))
    assert gain_over_bicubic(result, simulation) > 1.5


def test_units_are_kept_and_holes_are_filled():
    simulation = shoot(photo() / 100 - 1000.5, shift=1)
    frames = [frame.astype(float) for frame in frames_of(simulation)]
    for frame in frames:
        frame[20:26, 20:26] = np.nan
    image = solve(frames).image
    assert rms(image - simulation.truth, 9) < 0.12
    assert simulation.truth.min() - 0.3 < image[63:75, 63:75].min()


def test_noise_that_grows_with_brightness_is_noticed():
    rng = np.random.default_rng(0)
    frames = [rng.poisson(3 * frame.clip(0)) for frame in frames_of(shoot(noise=0, shape=(64, 72)))]
    assert register(Burst.from_arrays(frames)).sensor.noise_slope > 0.8


@pytest.mark.parametrize(
    ("frames", "words"),
    [
        ([photo()[:40, :40]], "at least two frames"),
        (np.full((4, 40, 40), 7.0), "blank"),
        (np.full((4, 40, 40), np.nan), "masked or missing"),
        ([photo()[:40, :40]] * 3, "repeats frame 0"),
        ([texture((60, 60), seed, 2) for seed in range(4)], "does not match"),
        (np.random.default_rng(0).random((4, 2, 3)), "too few"),
    ],
)
def test_hopeless_input_gets_its_cause(frames, words):
    with pytest.raises(InputError, match=words):
        solve(frames)


def test_a_featureless_patch_gets_its_cause():
    scene = photo().copy()
    scene[100:200, 100:220] = 90
    with pytest.raises(InputError, match="featureless"):
        solve(shoot(scene).burst, patches=(Box(22, 18, 10, 10),))


@pytest.mark.parametrize("seed", range(24))
def test_odd_bursts_give_a_finite_picture_or_a_clear_error(seed):
    rng = np.random.default_rng(seed)
    height, width = rng.choice([4, 5, 9, 16, 17, 33, 70], 2)
    frames = np.array(frames_of(shoot(photo(colour=bool(seed % 2)), frames=rng.integers(2, 14), shape=(70, 70))))
    frames = frames[:, :height, :width] * rng.choice([1e-6, 1, 1e6])
    frames[rng.random(frames.shape[:3]) < rng.choice([0, 0, 0.3, 0.9])] = np.nan
    metadata = Metadata(chroma_step=int(rng.integers(1, 3)), bayer="RGGB" if seed % 6 == 0 else None)
    options = {
        "zoom": float(rng.uniform(1, 8)),
        "reference": None,
        "flow": rng.choice(["auto", "on"]),
        "refine": seed % 5 > 0,
    }
    try:
        result = solve(Burst.from_arrays(frames, metadata), uncertainty=True, **options)
    except InputError as error:
        # Only frames that are tiny or nearly all missing may be refused, and then for that cause.
        assert min(height, width) < 16 or np.isnan(frames).mean() > 0.8, str(error)
        assert re.search("does not match the reference|no usable pixels|masked or missing|is blank", str(error))
        return
    assert np.isfinite(result.image).all()
    assert np.isfinite(result.uncertainty.sigma).all()
