import numpy as np
import pytest

import srcore
from scenes import frames_of, gain_over_bicubic, photo, register, rms, save_frames, shoot, solve
from srcore import Burst, Settings, SettingsError
from srcore.geometry import Box, Grid
from srcore.inference.reconstruct.bicubic import enlarge
from srcore.inference.reconstruct.solver import Posterior
from srcore.interpret import problem_of
from srcore.jobs import finish
from srcore.lab import Bench, paper, run_experiment, video
from srcore.lab.methods.kalman import Filter
from srcore.model.data_term import StencilTerm
from srcore.model.sampling import all_samples

SETTINGS = Settings(zoom=3, reference=0)


@pytest.fixture(scope="module")
def bench():
    simulation = shoot(frames=6)
    return Bench(SETTINGS, simulation.burst, register(simulation.burst), truth=simulation.truth)


@pytest.mark.parametrize(
    ("name", "parameters", "words"),
    [
        ("optimisers", {}, "scg"),
        ("hmc", {"draws": 10}, "Against the truth"),
        ("surface", {}, "95% intervals"),
        ("gibbs", {"sweeps": 50}, "multiresolution"),
        ("noise", {}, "nats"),
    ],
)
def test_an_experiment_reports_progress_and_findings(bench, name, parameters, words):
    steps = []
    findings = finish(run_experiment(name, bench, **parameters), steps.append)
    assert steps
    assert words in findings.text()
    assert findings.html(name).count(b"<img") == len(findings.figures)


def test_the_papers_figures_compare_three_methods():
    findings = finish(paper.compare(shoot(zoom=4, frames=4, shift=0.5, rotation=4, noise=0.005, shape=(32, 40))))
    assert [figure.caption for figure in findings.figures] == ["Truth", "One frame", "Bayes", "MAP", "Default"]
    bayes, joint, default = findings.rows
    assert joint[1] < bayes[1]
    assert default[4] > max(bayes[4], joint[4])


def test_a_learned_prior_is_saved_loaded_and_useful(tmp_path):
    pictures, path = save_frames(tmp_path, [photo()[::-1]]), tmp_path / "mine.srprior"
    finish(run_experiment("train", Bench(pictures=tuple(pictures), saving=path), steps=40))
    simulation = shoot()
    learned, membrane = (
        gain_over_bicubic(solve(simulation.burst, **prior), simulation)
        for prior in ({"prior": "learned", "prior_file": str(path)}, {"prior": "membrane"})
    )
    assert learned > membrane
    path.write_text('{"srgui_prior": 1, "components": [[1, -1]]}')
    with pytest.raises(srcore.InputError, match=r"mine\.srprior"):
        solve(simulation.burst, prior="learned", prior_file=str(path))


def test_without_process_noise_the_filter_equals_the_batch_answer(bench):
    problem = problem_of(bench.burst, Settings(prior="multiscale"), bench.registration)
    grid = Grid.over(Box(10, 10, 24, 24), 3)
    state = Filter(*problem, grid, 0)
    for k in range(6):
        state.update(k)
    data = StencilTerm(grid.shape, all_samples(*problem, grid))
    batch = Posterior(data, state.prior.irls_precision(state.picture)).solve(data.target(), None, 200)
    np.testing.assert_allclose(state.picture, batch, atol=2e-3)


def test_every_frame_of_a_panning_clip_beats_bicubic_across_stretches_and_a_cut(monkeypatch):
    monkeypatch.setattr(video, "STRETCH", 5)
    scenes = [
        photo()[k : k + 120, 4 * k : 4 * k + 150] if k < 13 else photo()[::-1][k : k + 120, 2 * k :][:, :150]
        for k in range(18)
    ]
    burst, pictures = (
        Burst.from_arrays(
            [shoot(scene, k, frames=1, shape=(40, 50)).burst.read(0).pixels for k, scene in enumerate(scenes)]
        ),
        {},
    )
    finish(video.sharpen_clip(burst, SETTINGS, 0.002, pictures.__setitem__))
    gains = [
        rms(enlarge(burst, SETTINGS.grid((40, 50)), k) - scene, 6) / rms(pictures[k] - scene, 6)
        for k, scene in enumerate(scenes)
    ]
    assert min(gains) > 1
    assert min(gains[4:13]) > 1.2


@pytest.mark.parametrize("name", ["clip.tif", "clip.mp4"])
def test_the_clip_is_written(tmp_path, name):
    burst = Burst.from_arrays(np.rint(frames_of(shoot(photo(colour=True), frames=4))).astype(np.uint8))
    finish(run_experiment("video", Bench(SETTINGS, burst, saving=tmp_path / name)))
    written = srcore.load(tmp_path / name)
    assert (len(written), written.shape) == (4, (144, 168))
    assert written.read(3).pixels.mean() == pytest.approx(burst.read(3).pixels.mean(), abs=2)


def test_parameters_out_of_range_are_refused(bench):
    with pytest.raises(SettingsError, match="draws"):
        finish(run_experiment("hmc", bench, draws=1))
