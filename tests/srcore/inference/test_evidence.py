from dataclasses import replace

import numpy as np
import pytest

from scenes import motion_error, register, shoot, texture
from srcore import Box, Settings, pipeline
from srcore.inference.calibrate.evidence import SHARED, Block, Evidence
from srcore.inference.diagnostics.explore import evidence_curve
from srcore.jobs import finish
from srcore.simulate import Camera, simulate
from srcore.trace import Trace

SHARED_VALUES = np.array([*np.log([0.04, 1.0, 2.0, 0.05, 0.1]), 0.3])


def small_block(seed=0):
    rng = np.random.default_rng(seed)
    pixels = 4 * (np.dstack(np.meshgrid(range(4), range(4))).reshape(-1, 2) - 1.5)
    owner = np.repeat(range(4), 16)
    value, level, contrast = rng.uniform(-0.2, 0.2, (3, 64))
    block = Block(
        (0, 1, 2, 3), owner, np.tile(pixels, (4, 1)), value, np.ones(64), np.ones(64), level, contrast, free_mean=False
    )
    return block, rng.uniform(-1, 1, (4, 3)) * (2, 2, 0.07)


@pytest.mark.parametrize("marginalise", [True, False])
def test_the_closed_form_equals_the_papers_dense_equation(marginalise):
    block, motion = small_block()
    block = replace(block, level=0 * block.level, contrast=0 * block.contrast)
    grid = np.dstack(np.meshgrid(range(-16, 17), range(-16, 17))).reshape(-1, 2)
    prior = 0.04 * np.exp(-((grid[:, None] - grid) ** 2).sum(-1))
    turn, (x, y) = motion[block.owner, 2], block.position.T
    centres = (
        np.stack([np.cos(turn) * x - np.sin(turn) * y, np.sin(turn) * x + np.cos(turn) * y], 1)
        + motion[block.owner, :2]
    )
    w = np.exp(-((centres[:, None] - grid) ** 2).sum(-1) / 4)
    w /= w.sum(1, keepdims=True)
    beta = 1 / 0.05**2
    precision = np.linalg.inv(prior) + beta * w.T @ w  # (11)
    mean = np.linalg.solve(precision, beta * w.T @ block.value)  # (12)
    joint = beta * np.sum((block.value - w @ mean) ** 2) + mean @ np.linalg.solve(prior, mean)
    volumes = np.linalg.slogdet(prior)[1] + np.linalg.slogdet(precision)[1] - 64 * np.log(beta / (2 * np.pi))
    expected = -(joint + marginalise * volumes) / 2  # (15)
    assert Evidence(True, 4, marginalise).of(block, SHARED_VALUES, motion).value == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize(
    "evidence", [Evidence(True, 4), Evidence(False, 4), Evidence(False, 4, pixel_box=True), Evidence(True, 4, False)]
)
def test_gradients_match_finite_differences(evidence):
    block, motion = small_block(1)
    block = replace(block, footprint=1 + 0.2 * block.owner, free_mean=True)
    point = np.append(SHARED_VALUES, motion)

    def at(point):
        return evidence.of(block, point[:SHARED], point[SHARED:].reshape(-1, 3))

    numeric = [(at(point + step).value - at(point - step).value) / 2e-5 for step in 1e-5 * np.eye(len(point))]
    np.testing.assert_allclose(at(point).gradient, numeric, rtol=1e-4, atol=1e-4)


@pytest.fixture(scope="module")
def gp_burst():
    """Fine grain of high contrast everywhere."""
    scene = (128 + 85 * texture((160, 160), 3, 0.5)).clip(0, 255).astype(np.uint8)
    return simulate(scene, Camera(frames=10, noise=0.002, shape=(32, 32)), 1)


def test_the_paper_preset_finds_the_blur_in_three_stages(gp_burst):
    trace, settings = Trace(), Settings(zoom=4, reference=0).with_preset("paper")
    found = finish(pipeline.register(gp_burst.burst, settings), trace.record)
    assert [name for _, name in trace.stages] == ["Shifts", "Rotations", "PSF width"]
    assert trace[0].psf_width == 4
    assert not trace[0].shifts.any()
    assert not trace[trace.stages[1][0]].rotations.any()
    assert found.patches == (Box(12, 12, 9, 9),)
    assert found.values.psf_width == pytest.approx(2, rel=0.1)
    assert motion_error(found, gp_burst) < 0.15


def test_joint_map_overfits_the_blur(gp_burst):
    settings = replace(Settings(zoom=4, reference=0, method="map").with_preset("paper"), patches=(Box(13, 13, 6, 6),))
    assert finish(pipeline.register(gp_burst.burst, settings)).values.psf_width < 1


def test_all_optimisers_reach_the_same_optimum():
    burst = shoot(frames=6).burst
    found = [
        register(burst, optimiser=name, refine=False, patches=(Box(20, 14, 12, 12),), psf_shape="gaussian")
        for name in ("scoring", "scg", "em")
    ]
    for other in found[1:]:
        assert other.log_evidence == pytest.approx(found[0].log_evidence, abs=1)
        assert other.values.psf_width == pytest.approx(found[0].values.psf_width, rel=0.05)


@pytest.mark.parametrize("name", ["prior_variance", "noise", "psf_width"])
def test_the_evidence_peaks_at_the_learned_value(name):
    burst = shoot().burst
    curve = finish(evidence_curve(burst, Settings(zoom=3, reference=0), register(burst), name, points=5))
    assert curve.log_evidence.argmax() == 2
