"""What the frames show is neither erased, invented nor spoiled."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

import search
from scenes import frames_of, gain_over_bicubic, motion_error, photo, register, rms, shoot, solve
from srcore import Burst, Metadata, Settings, pipeline
from srcore.estimates import Registration
from srcore.geometry import translation
from srcore.inference.calibrate.width import no_sharper_than_pixels
from srcore.inference.reconstruct.bicubic import enlarge
from srcore.inference.reconstruct.flux import without_undershoot
from srcore.inference.reconstruct.waves import noise_in
from srcore.interpret import problem_of
from srcore.jobs import finish

VARIANTS = pytest.mark.parametrize(("seed", "shape", "turns"), [(0, (64, 72), 0), (1, (80, 60), 1), (2, (70, 70), 2)])


def turned(turns):
    return np.ascontiguousarray(np.rot90(photo(), turns))


def spots(places, heights, width, level):
    scene = np.zeros((300, 320), np.float32)
    scene[tuple(np.transpose(places))] = heights
    return level + cv2.GaussianBlur(scene, (0, 0), width) * np.float32(2 * np.pi * width**2)


@VARIANTS
def test_letterbox_bars_hold_neither_motion_nor_detail(seed, shape, turns):
    simulation = shoot(turned(turns), seed, shape=shape, rotation=0, frames=12)
    frames = frames_of(simulation)
    for frame in frames:
        np.rot90(frame, turns)[[*range(8), *range(-8, 0)]] = 0
    result = solve(frames)
    assert motion_error(result.registration, simulation) < 0.05
    assert gain_over_bicubic(result, simulation, 30) > 2


@VARIANTS
def test_a_still_background_behind_a_moving_subject_stays(seed, shape, turns):
    def scene(k):
        picture = 110 + 0.25 * turned(turns)
        picture[100 + k : 200 + k, 70 + 4 * k : 180 + 4 * k] = photo()[40:140, 90:200]
        return picture

    shots = [shoot(scene(k), seed + k, frames=1, shape=shape) for k in range(12)]
    frames = [shot.burst.read(0).pixels for shot in shots]
    result, truth = solve(frames), shots[0].truth
    plain, wall = enlarge(Burst.from_arrays(frames), result.grid, 0), np.s_[3:30, 9:-9]
    assert rms((result.image - truth)[wall]) < 1.05 * rms((plain - truth)[wall])
    assert rms(result.image - truth, 9) < rms(plain - truth, 9)


@VARIANTS
@pytest.mark.parametrize("shift", [0, 0.5, 2])
def test_hot_pixels_far_above_the_scene_leave_no_trace(seed, shape, turns, shift):
    simulation = shoot(turned(turns), seed, shape=shape, shift=shift, rotation=0)
    frames = np.array(frames_of(simulation))
    frames[:, np.random.default_rng(seed).random(shape) < 0.003] = 15000
    result = solve(frames)
    assert result.image.max() < 300
    assert gain_over_bicubic(result, simulation) > 0.5


@VARIANTS
@pytest.mark.parametrize("weave", [False, True])
def test_stripes_and_weaves_keep_their_frames_and_beat_bicubic(seed, shape, turns, weave):
    y, x = np.indices((300, 320))
    angle = np.radians(5 + 35 * turns)
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    scene = 120 + 40 * (np.tanh(3 * np.sin(along * 0.45)) + weave * np.tanh(3 * np.sin(across * 0.45)))
    simulation = shoot(scene, seed, shape=shape, rotation=0, pixel_box=True, blur=0.25)
    result = solve(simulation.burst)
    assert len(result.registration.used) >= 9
    assert gain_over_bicubic(result, simulation) > 1


@pytest.mark.parametrize("seed", range(3))
def test_faint_stars_keep_their_height_and_the_sky_is_quiet(seed):
    places = [(y, x) for y in range(70, 240, 55) for x in range(70, 260, 60)]
    simulation = shoot(spots(places, 25, 8, 500), seed, frames=6, noise=0.8, rotation=0, shape=(80, 90))
    image, truth = solve(simulation.burst).image, simulation.truth
    star, sky = truth > 515, truth < 500.5
    assert image[star].mean() - image[sky].mean() == pytest.approx(truth[star].mean() - truth[sky].mean(), rel=0.2)
    assert image[sky].std() < 20 / np.sqrt(6)


@pytest.mark.parametrize("seed", range(3))
def test_a_clipped_star_has_a_white_core(seed):
    scene = spots([(150, 160), (100, 100), (200, 220)], [3000, 200, 150], 4, 10)
    simulation = shoot(scene, seed, noise=0.0005, blur=0.8, shape=(64, 72))
    burst = Burst.from_arrays([np.rint(frame).clip(0, 255).astype(np.uint8) for frame in frames_of(simulation)])
    assert solve(burst).image[simulation.truth > 1000].min() > 245


@VARIANTS
def test_bracketed_exposures_all_count(seed, shape, turns):
    simulation = shoot(turned(turns) ** 2 / 15, seed, shape=shape, frames=10, noise=0)
    gains = np.resize([1, 0.25, 0.5, 2, 4], 10)[:, None, None]
    noise = np.random.default_rng(seed).normal(0, 15, (10, *shape))
    frames = np.rint(np.array(frames_of(simulation)) * gains + noise).clip(0, 4095).astype(np.uint16)
    result, alone = (solve(Burst.from_arrays(some, Metadata(white=65535))) for some in (frames, frames[::5]))
    np.testing.assert_allclose([frame.gain for frame in result.registration.frames], gains.ravel(), rtol=0.05)
    assert result.registration.sensor.saturation == 4095
    assert gain_over_bicubic(result, simulation) > gain_over_bicubic(alone, simulation) + 0.5


@pytest.mark.parametrize("seed", range(3))
def test_the_automatic_reference_has_no_cloud(seed):
    rng = np.random.default_rng(seed)
    frames, cloudy = frames_of(shoot(seed=seed, frames=9, shift=0.5, rotation=0)), rng.permutation(9)[:4]
    for k in cloudy:
        cv2.circle(frames[k], rng.integers(8, 40, 2).tolist(), int(rng.integers(3, 12)), 255, -1)
    assert register(Burst.from_arrays(frames), reference=None).reference not in cloudy


@pytest.mark.parametrize("turns", range(3))
def test_the_automatic_reference_shows_the_whole_subject(turns):
    def frame(k):
        scene, (y, x) = photo().copy(), np.indices(photo().shape)
        scene[np.hypot(x - 200 - 8 * k, y - 150) > 45] = 10
        return np.rot90(shoot(scene, k, frames=1, shape=(64, 90)).burst.read(0).pixels, turns).copy()

    assert register(Burst.from_arrays([frame(k) for k in range(15)]), reference=None).reference <= 6


def test_where_the_motion_is_wrong_the_reference_takes_over_and_the_verdict_says_so():
    simulation = shoot(frames=12)
    known = register(simulation.burst)
    astray = known.with_frames(
        {k: replace(frame, matrix=translation(0.7, 0) @ frame.matrix) for k, frame in enumerate(known.frames) if k}
    )
    astray = replace(astray, sensor=replace(astray.sensor, edge_error=0.15))
    result = finish(pipeline.super_resolve(simulation.burst, Settings(zoom=3, reference=0), registration=astray))
    assert result.fallback > 0.02
    assert "reference alone" in result.verdict.sentence
    assert solve(simulation.burst).fallback == 0


@VARIANTS
def test_a_clock_keeps_the_references_time_and_does_not_ring(seed, shape, turns):
    simulation = shoot(turned(turns), seed, shape=shape, shift=3, rotation=0, frames=12)
    frames = frames_of(simulation)
    for k, frame in enumerate(frames):
        ink = cv2.putText(np.zeros(shape, np.uint8), f"12:4{k // 3}", (4, 14), cv2.FONT_HERSHEY_SIMPLEX, 0.4, 255)
        frame += ink / 255 * (250 - frame)
    result = solve(frames)
    plain, clock = enlarge(Burst.from_arrays(frames), result.grid, 0), np.s_[12:45, 12:110]
    assert np.corrcoef(result.image[clock].ravel(), plain[clock].ravel())[0, 1] > 0.97
    assert result.image.max() < 1.05 * plain.max()
    assert rms((result.image - simulation.truth)[66:], 9) < 0.85 * rms((plain - simulation.truth)[66:], 9)


@VARIANTS
def test_hot_pixels_in_pairs_are_found(seed, shape, turns):
    frames = np.array(frames_of(shoot(turned(turns) / 2, seed, shape=shape, shift=3, rotation=0)))
    hot = [(20, 30), (21, 30), (40, 15), (41, 16)]
    for x, y in hot:
        frames[:, y, x] = 230
    assert set(hot) <= set(map(tuple, register(Burst.from_arrays(frames)).sensor.hot_pixels.tolist()))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shift", [0.1, 2])
def test_sharp_stars_keep_their_flux(seed, shift):
    rng = np.random.default_rng(seed)
    places = np.mgrid[60:250:42, 60:270:42].reshape(2, -1).T + rng.integers(-3, 4, (25, 2))
    scene = spots(places, np.geomspace(300, 1e5, 25), 0.7, 100)
    simulation = shoot(scene, seed, shape=(84, 90), shift=shift, rotation=0, noise=0, pixel_box=True, blur=0.3)
    result = solve(rng.poisson(np.maximum(frames_of(simulation), 0)).astype(np.float32))
    truth = simulation.truth
    for y, x in np.argwhere((truth == cv2.dilate(truth, np.ones((19, 19)))) & (truth > 5000)):
        box = np.s_[y - 10 : y + 11, x - 10 : x + 11]
        assert result.image[box].mean() - 100 == pytest.approx(truth[box].mean() - 100, rel=0.03)


def test_clipping_the_ring_around_a_star_adds_no_light():
    picture = np.full((40, 40), 5, np.float32)
    picture[17:24, 17:24] = -30
    picture[19:22, 19:22] = 1000
    held = without_undershoot(picture, 0, 2)
    assert held.min() == 0 and held.sum() == pytest.approx(picture.sum(), rel=0.002)


@pytest.mark.parametrize("seed", range(3))
def test_noise_with_long_tails_leaves_far_smaller_specks_where_it_buries_the_scene(seed, monkeypatch):
    simulation = shoot(
        spots([(100, 100), (190, 210)], 30, 14, 500), seed, frames=5, noise=0, rotation=0, shape=(90, 96)
    )
    noise = 25 * np.random.default_rng(seed).standard_t(4, (5, 90, 96))

    def largest_speck():
        image = solve(np.array(frames_of(simulation)) + noise).image
        return np.abs(image - cv2.medianBlur(image, 5)).max()

    speck = largest_speck()
    monkeypatch.setattr(Registration, "is_buried", False)
    assert speck < 0.5 * largest_speck()


@pytest.mark.parametrize("seed", range(3))
def test_a_star_just_under_white_keeps_its_flux(seed):
    scene = spots([(150, 160), (100, 100), (200, 220)], [4000, 2000, 1500], 1, 10)
    simulation = shoot(scene, seed, noise=1e-4, rotation=0, shape=(64, 72), pixel_box=True, blur=0.4)
    scale = 60000 / np.max(frames_of(simulation))
    frames = np.rint(scale * np.array(frames_of(simulation))).clip(0).astype(np.uint16)
    image = solve(Burst.from_arrays(frames, Metadata(white=65535))).image
    star = cv2.dilate(np.uint8(simulation.truth == simulation.truth.max()), np.ones((21, 21))) > 0
    assert image[star].mean() == pytest.approx(scale * simulation.truth[star].mean(), rel=0.02)


@VARIANTS
def test_a_pattern_of_columns_does_not_hold_a_faint_scene_still(seed, shape, turns):
    simulation = shoot(100 + cv2.GaussianBlur(turned(turns), (0, 0), 3) / 4, seed, shape=shape, shift=3, rotation=0)
    stripes = np.random.default_rng(seed).normal(0, 3, (shape[0], 1) if turns % 2 else shape[1])
    known = register(Burst.from_arrays(np.float32(frames_of(simulation) + stripes)))
    assert motion_error(known, simulation) < 0.3


@pytest.mark.parametrize("seed", range(3))
def test_a_tripod_stays_still_while_a_subject_passes(seed):
    def scene(k):
        picture = turned(seed).copy()
        picture[120:190, 90 + 2 * k : 170 + 2 * k] = photo()[40:110, 90:170]
        return picture

    frames = [shoot(scene(k), seed + k, frames=1, shape=(72, 80)).burst.read(0).pixels for k in range(12)]
    known = register(Burst.from_arrays(frames))
    assert max(np.abs(frame.shift((5, 5))).max() for frame in known.frames) < 0.06


def test_noise_is_taken_from_between_the_waves_of_a_weave():
    y, x = np.indices((96, 120))
    weave = 5 * (np.sin(0.5 * x + 0.1 * y) + np.sin(0.4 * y))
    noisy = np.float32(weave + np.random.default_rng(0).standard_normal(weave.shape))
    assert rms(noisy - noise_in(noisy, np.ones((24, 13), np.float32)) - weave, 12) < 0.5
    assert not noise_in(noisy, np.zeros((24, 13), np.float32)).any()


FOUND = {
    "a dark rim is no comb": 5004,
    "a weave is no scaler's lattice": 5056,
    "bars do not hide a weave": 6286,
    "a bracket does not hide a still background": 6285,
    "a passing subject does not bend a still scene": 6033,
    "refinement does not part frames that stand still": 6065,
    "a still weave is no wide blur": 6192,
    "stars on a tripod do not bulge at the samples": 5193,
    "bricks are no defocus": 8016,
    "one level edge is no comb": 7072,
    "print behind a subject is not sharpened": 8097,
    "the knots of a weave are no hot pixels": 9056,
    "a weave behind a subject is no fixed pattern": 7040,
}


@pytest.mark.parametrize("seed", FOUND.values(), ids=FOUND)
def test_what_the_search_has_found(seed):
    figures = search.judge(seed)
    assert not figures.failed, str(figures)


@pytest.mark.parametrize("seed", [5376, 8077, 8283])
def test_a_weave_that_could_not_be_followed_is_shown_as_the_reference_has_it(seed):
    case = search.draw_case(seed)
    result = finish(pipeline.super_resolve(Burst.from_arrays(case.frames), Settings(zoom=case.zoom, reference=0)))
    assert result.fallback > 0.5
    assert result.image[case.mask].std() > 0.8 * case.mean[case.mask].std()


@pytest.mark.parametrize("seed", [5137, 5231])
def test_aliased_print_is_not_taken_for_a_fixed_pattern(seed):
    case = search.draw_case(seed)
    assert register(Burst.from_arrays(case.frames), zoom=case.zoom).sensor.fixed_pattern is None


@pytest.mark.parametrize("seed", range(1000, 1012))
def test_a_slice_of_the_random_search(seed):
    figures = search.judge(seed)
    assert not figures.failed, str(figures)


@pytest.mark.parametrize("seed", [3008, 3052, 3066])
def test_smooth_waves_are_not_taken_for_a_wide_blur(seed):
    case = search.draw_case(seed)
    assert register(Burst.from_arrays(case.frames), zoom=case.zoom).psf_sigma < 0.7


@pytest.mark.parametrize("seed", [2008, 2057])
def test_a_weave_behind_a_subject_is_taken_for_neither_enlargement_nor_sharpening(seed):
    case = search.draw_case(seed)
    processing = register(Burst.from_arrays(case.frames), zoom=case.zoom).processing
    assert (processing.enlargement, processing.sharpening) == (1, 0)


@pytest.mark.parametrize(("redness", "is_widened"), [(1.0, False), (2.0, True)])
def test_frames_that_change_get_at_least_a_pixels_blur(redness, is_widened):
    burst = shoot().burst
    known = register(burst)
    known = replace(known, values=replace(known.values, psf_width=0.9), sensor=replace(known.sensor, redness=redness))
    widened = no_sharper_than_pixels(*problem_of(burst, Settings(zoom=3), known))
    assert (widened.core_sigma > 0.3) == is_widened


@pytest.mark.parametrize("seed", [8043, 8925])
def test_a_still_background_loses_the_sensors_pattern_and_keeps_its_flux(seed):
    assert not search.judge(seed).wrong_fluxes


@VARIANTS
def test_hot_pixels_are_found_among_bright_lines(seed, shape, turns):
    scene = turned(turns) / 3
    scene[:, np.arange(scene.shape[1]) % 18 < 6] += 90
    frames = np.array(frames_of(shoot(scene, seed, shape=shape, shift=2)))
    hot = np.mgrid[8:56:11, 8:56:11].reshape(2, -1)
    frames[:, *hot] = 255
    found = register(Burst.from_arrays(frames)).sensor.hot_pixels
    assert {*map(tuple, hot[::-1].T)} <= {*map(tuple, found)}
