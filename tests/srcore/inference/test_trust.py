"""Error bars and verdicts."""

import re
from dataclasses import replace

import cv2
import numpy as np
import pytest

import srcore
from scenes import frames_of, photo, register, shoot, solve
from srcore import Box, Burst, Settings
from srcore.inference.calibrate.simpler import simpler_if_better
from srcore.inference.diagnostics.measure import line_profile, plausible_pictures
from srcore.interpret import problem_of
from srcore.jobs import finish


@pytest.mark.parametrize("noise", [0.005, 0.04])
def test_intervals_hold_the_truth(noise):
    simulation = shoot(noise=noise, shape=(64, 72))
    result = solve(simulation.burst, uncertainty=True)
    inside = np.abs(result.image - simulation.truth) < 1.96 * result.uncertainty.sigma
    assert 0.92 < inside[12:-12, 12:-12].mean() < 0.99


def test_intervals_of_means_and_shifts_hold_the_truth_over_seeds():
    means, shifts = [], []
    for seed in range(12):
        simulation = shoot(seed=seed, frames=6, noise=0.02, shape=(32, 36))
        result, rng = solve(simulation.burst), np.random.default_rng(seed)
        for _ in range(6):
            box = Box(*rng.integers(9, 60, 2).tolist(), *rng.integers(5, 25, 2).tolist())
            found = srcore.region_mean(simulation.burst, result, box)
            means.append((found.mean[0] - simulation.truth[box.slices].mean()) / found.sigma[0])
        centre = result.registration.centre
        for frame, matrix in list(zip(result.registration.frames, simulation.matrices, strict=True))[1:]:
            error = frame.shift(centre) - type(frame)(matrix).shift(centre)
            shifts += list(error / np.sqrt(frame.shift_covariance[::2]))
    assert 0.88 <= np.mean(np.abs(means) < 1.96) <= 0.99
    assert 0.88 <= np.mean(np.abs(shifts) < 1.96) <= 0.99


def test_sigma_grows_under_an_occluder_in_a_hole_and_at_the_border():
    scene = photo().copy()
    scene[95:205, 100:215] = 120 + 0.1 * scene[95:205, 100:215]
    frames = frames_of(shoot(scene, shift=3, noise=0.02))
    plain = solve(frames, uncertainty=True).uncertainty.sigma
    for k, frame in enumerate(frames):
        frame[26:38, 30:42] = np.nan
        frame[10:22, 12:24] = 255 if k else frame[10:22, 12:24]
    spoiled = solve(frames, uncertainty=True).uncertainty.sigma
    for place in (np.s_[43:53, 49:59], np.s_[92:100, 104:112]):
        assert spoiled[place].mean() > 1.15 * plain[place].mean()
    flat = solve(
        frames_of(shoot(photo()[::-1].copy(), shift=3)), uncertainty=True, prior="multiscale"
    ).uncertainty.sigma
    assert np.mean([flat[0].mean(), flat[-1].mean()]) > 1.1 * flat[20:-20, 20:-20].mean()


def test_repeated_frames_do_not_shrink_sigma():
    frames = frames_of(shoot(frames=5))
    once, thrice = (solve(burst, uncertainty=True) for burst in (frames, [frame for frame in frames for _ in range(3)]))
    assert thrice.uncertainty.sigma.mean() == pytest.approx(once.uncertainty.sigma.mean(), rel=0.02)
    assert thrice.registration.frames[4].reason == "repeats frame 3"


@pytest.mark.parametrize(
    ("camera", "outcome", "words"),
    [
        ({"blur": 0.25, "frames": 16}, "detail", "Real detail"),
        ({"shift": 0, "rotation": 0}, "cleaner", "hardly move"),
        ({"blur": 1.2}, "sharper", "too blurred"),
    ],
)
def test_verdicts(camera, outcome, words):
    verdict = solve(shoot(**camera).burst).verdict
    assert (verdict.outcome, words in verdict.sentence) == (outcome, True)


@pytest.mark.parametrize("seed", range(3))
def test_pure_noise_recovers_nothing(seed):
    result = solve(np.random.default_rng(seed).normal(100, 10, (10, 48, 48)))
    assert result.verdict.outcome == "nothing"
    assert np.isfinite(result.image).all()


@pytest.mark.parametrize("seed", range(2))
def test_a_codec_that_copies_frames_is_not_credited_with_detail(seed):
    camera = {"frames": 40, "shift": 0, "rotation": 0, "drift": 0.05, "drift_angle": 25, "shape": (80, 80)}
    scene = np.rint(photo()).astype(np.uint8)
    plain, copied = (shoot(scene, seed, pixel_box=True, blur=0.25, crf=crf, **camera) for crf in (0, 30))
    assert solve(plain.burst).verdict.outcome == "detail"
    result = solve(copied.burst, uncertainty=True)
    assert result.verdict.outcome != "detail"
    assert np.mean(np.abs(result.image - copied.truth) < 1.96 * result.uncertainty.sigma) > 0.85


def test_clouds_in_half_the_frames_do_not_hide_the_gain():
    frames = frames_of(shoot(frames=14, blur=0.3, shape=(64, 72)))
    for k in (1, 3, 6, 9, 11, 12, 13):
        cv2.circle(frames[k], (5 * k, 30), 16, 255, -1)
    assert solve(frames).verdict.outcome == "detail"


def test_the_verdict_speaks_of_the_users_patches_one_by_one():
    scene = photo().copy()
    scene[:, 160:] = cv2.GaussianBlur(scene, (0, 0), 5)[:, 160:]
    patches = (Box(14, 28, 10, 10), Box(70, 28, 10, 10))
    verdict = solve(shoot(scene, frames=16, blur=0.3, shape=(64, 96)).burst, patches=patches).verdict
    assert [place.outcome == "detail" for place in verdict.places] == [True, False]
    assert "1 of your 2 patches" in verdict.sentence


@pytest.mark.parametrize(
    ("fixed", "harmful"),
    [
        ({"prior_variance": 0.00008}, True),
        ({"psf_width": 4.0}, True),
        ({"noise": 0.3}, True),
        ({"defocus": 0.0}, False),
    ],
)
def test_a_fixed_setting_that_does_harm_is_named(fixed, harmful):
    verdict = solve(shoot(frames=12).burst, **fixed).verdict
    assert verdict.harmful == (tuple(fixed) if harmful else ())
    assert ("is fixed" in verdict.headline) == harmful


def test_advice_on_more_frames_comes_true():
    few, many = (solve(shoot(frames=count, noise=0.08, shape=(80, 90)).burst).verdict for count in (8, 16))
    promised = int(re.search(r"Twice the frames: about (\d+)% finer", few.sentence)[1]) / 100
    assert many.resolution_gain / few.resolution_gain - 1 == pytest.approx(promised, abs=0.1)


def test_the_bars_are_checked_without_a_truth():
    burst = shoot(frames=12, noise=0.04).burst
    honest, bold = (solve(burst, uncertainty=True, noise=noise).verdict for noise in (None, 0.005))
    assert honest.halves_agree > 0.94 and 0.92 < honest.held_out_inside < 0.98
    assert "more than their noise" not in honest.sentence and "more than their noise" in bold.sentence


def test_a_mean_is_no_surer_from_fewer_frames():
    frames = np.array(frames_of(shoot(frames=40, blur=0.6, noise=0.02, shape=(24, 32))))
    frames += np.random.default_rng(0).normal(0, 2, frames.shape[1:])
    bursts = [Burst.from_arrays(frames[:count]) for count in (17, 40)]
    few, many = (srcore.region_mean(burst, solve(burst), Box(30, 24, 18, 18)).sigma[0] for burst in bursts)
    assert many < few


def test_a_camera_that_predicts_worse_than_bicubic_is_set_aside():
    simulation = shoot(frames=12)
    known = register(simulation.burst)
    line = np.eye(13, dtype=np.float32) / 13
    wrong = known.with_frames({k: replace(known.frames[k], kernel=np.rot90(line, k).copy()) for k in known.used})
    right, simpler = (
        finish(simpler_if_better(*problem_of(simulation.burst, Settings(reference=0), each))) for each in (known, wrong)
    )
    assert (right.set_aside, simpler.set_aside) == ("", "blur")
    assert all(frame.kernel is None for frame in simpler.frames)


def test_a_tripod_measures_less_fine_detail_than_a_moving_camera():
    moving, still = (
        solve(shoot(blur=0.25, frames=16, shift=shift, rotation=0).burst, uncertainty=True) for shift in (1.5, 0)
    )
    assert moving.uncertainty.measured.mean() > still.uncertainty.measured.mean() + 0.1


def test_plausible_pictures_and_profiles_agree_with_sigma():
    burst = Burst.from_arrays(frames_of(shoot(photo(colour=True))))
    result, box = solve(burst, uncertainty=True), Box(30, 30, 60, 50)
    spread = np.std(finish(plausible_pictures(burst, result, box, 12)), axis=0, ddof=1)
    assert spread.mean() == pytest.approx(result.uncertainty.sigma[box.slices].mean(), rel=0.25)
    profile = line_profile(result, (10, 40), (30, 40))
    np.testing.assert_allclose(profile.value, result.image[40, 10:31], atol=1e-3)
    np.testing.assert_allclose(profile.sigma, result.uncertainty.sigma[40, 10:31], atol=1e-3)
