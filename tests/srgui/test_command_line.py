import csv
import hashlib
import json
import os
import shlex
import subprocess
import sys
from dataclasses import fields, replace

import cv2
import numpy as np
import pytest
import tifffile

from scenes import frames_of, rms, save_frames, shoot
from srcore import Box, Settings, pipeline
from srcore.compiled import kernel
from srcore.io.source import Source
from srcore.settings import Nudge, Stroke
from srgui.cli import options, run
from srgui.cli.main import Parser, run_command_line


@pytest.fixture
def srgui(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder that holds a burst, and returns its status and its errors."""
    monkeypatch.chdir(tmp_path)
    save_frames(tmp_path / "burst", frames_of(shoot(frames=5)))

    def call(line):
        try:
            status = run_command_line(shlex.split(line))
        except SystemExit as end:
            status = end.code
        return status, capsys.readouterr().err

    return call


def test_a_simulated_burst_comes_back_near_its_truth(srgui, tmp_path):
    assert srgui("simulate -o sample --frames 8")[0] == 0
    for method in ("bayes", "bicubic"):
        assert srgui(f"run sample --zoom 4 --reference 0 --method {method} -o {method}.tif --report {method}.json") == (
            0,
            "",
        )
    truth, facts = (
        tifffile.imread("sample/truth/truth.tif"),
        json.loads((tmp_path / "sample/truth/truth.json").read_text()),
    )
    assert rms(tifffile.imread("bayes.tif") - truth) < 0.75 * rms(tifffile.imread("bicubic.tif") - truth)
    report = json.loads((tmp_path / "bayes.json").read_text())
    np.testing.assert_allclose([frame["matrix"] for frame in report["frames"]], facts["matrices"], atol=0.02)
    assert report["psf_sigma"] == pytest.approx(facts["psf_sigma"], rel=0.2)


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("run missing.png -o out.tif", 1, "missing.png"),
        ("run burst/frame1.png -o out.tif", 1, "two frames"),
        ("run burst -o burst/frame2.png", 1, "one of the inputs"),
        ("run burst -o nowhere/out.tif", 1, "does not exist"),
        ("simulate -o burst", 1, "not empty"),
        ("run burst", 2, "-o"),
        ("run burst -o out.xyz", 2, "must end in"),
        ("run burst -o out.tif --zoom 9", 2, "from 1 to 8"),
        ("run burst -o out.tif --zoom nan", 2, "from 1 to 8"),
        ("run burst -o out.tif --region 1,2,3", 2, "--region"),
        ("run burst -o out.tif --best 0", 2, "above 0"),
        ("run burst -o out.tif --view-levels 9,1", 2, "black level"),
        ("run burst -o out.tif --view-colours pink", 2, "colour map"),
        ("run burst -o out.tif --box a,1,2", 2, "--box"),
        ("run burst -o out.tif --pixel-size -1", 2, "above 0"),
        ("run burst -o out.tif --measurements m.csv", 2, "nothing to measure"),
        ("run burst -o out.tif --sigma out.tif", 2, "same name"),
        ("run burst -o out.tif --sigma s.tif --method bicubic", 2, "no error map"),
    ],
)
def test_an_error_is_one_line_with_its_status(srgui, tmp_path, line, status, words):
    found, message = srgui(line)
    assert (found, message.count("\n")) == (status, 1)
    assert words in message
    assert [path.name for path in tmp_path.iterdir()] == ["burst"]


def test_a_project_repeats_a_run_unless_an_input_changed(srgui, tmp_path, monkeypatch):
    srgui("run burst -o first.tif --zoom 2.5 --save-project a.srgui")
    monkeypatch.setenv("SRGUI_THREADS", "1")
    srgui("run a.srgui -o second.tif")
    np.testing.assert_array_equal(tifffile.imread("first.tif"), tifffile.imread("second.tif"))
    save_frames(tmp_path / "burst", frames_of(shoot(frames=1, seed=5)))
    status, message = srgui("run a.srgui -o third.tif")
    assert (status, "frame1.png has changed" in message) == (1, True)
    assert srgui("run a.srgui -o third.tif --accept-changes")[0] == 0


def test_one_failure_does_not_stop_a_batch_and_nothing_is_replaced(srgui, tmp_path):
    (tmp_path / "broken.mp4").write_bytes(b"not a clip")
    status, message = srgui("batch burst broken.mp4 burst -o results --format png")
    assert (status, "broken.mp4" in message) == (1, True)
    assert sorted(path.name for path in (tmp_path / "results").glob("*.png")) == ["burst-sr-2.png", "burst-sr.png"]


def test_an_experiment_writes_its_findings(srgui, tmp_path):
    assert srgui("lab surface burst --keep 0.3 --html found.html -o filled.tif")[0] == 0
    assert tifffile.imread("filled.tif").shape == (2, 48, 56)
    assert "95% intervals" in (tmp_path / "found.html").read_text("utf-8")


def test_every_setting_has_an_option():
    assert set(options.SETTINGS) == {field.name for field in fields(Settings)}
    assert {"paths", *options.SOURCE} == {field.name for field in fields(Source)}


def test_the_equivalent_command_parses_back(tmp_path):
    source = Source(
        (tmp_path / "it's a clip.mp4",), 3, 9, 2, 0, Box(1, 2, 30, 40), (tmp_path / "m 1.png", tmp_path / "m2.png")
    )
    settings = Settings(
        zoom=2.5,
        reference=0,
        excluded=(1, 2),
        corners=((-1.5, 0.0), (20.0, 1.0), (21.0, 20.0), (0.0, 19.0)),
        patches=(Box(1, 1, 9, 9), Box(5, 5, 9, 9)),
        nudges=(Nudge(3, -1.5, 2.0),),
        strokes=(Stroke(((1.0, 2.0), (3.5, 4.0)), 2.0), Stroke(((1.0, 2.0),), 1.0, 0)),
    ).with_preset("paper")
    settings = replace(settings, smear=(-2.0, 1.5), gamma=2.2, mosaic="off", psf_file=str(tmp_path / "a star.png"))
    run.declare(parser := Parser())
    parsed = parser.parse_args(shlex.split(options.equivalent_command(source, settings))[2:])
    assert (options.source_from(parsed, parsed.inputs), options.settings_from(parsed, Settings())) == (source, settings)


@pytest.mark.parametrize("name", ["frame1.png", "cover.png"])
def test_the_first_match_of_a_wildcard_is_not_taken_for_the_output(srgui, tmp_path, name):
    first = (tmp_path / "burst/frame1.png").rename(tmp_path / "burst" / name)
    before = first.read_bytes()
    rest = "burst/frame2.png burst/frame3.png --method bicubic"
    status, message = srgui(f"run -o burst/{name} {rest}")
    assert (status, "one of the burst's frames" in message, first.read_bytes()) == (1, True, before)
    assert [srgui(f"run -o burst/frame9.png {rest} --zoom 1")[0] for _ in range(2)] == [0, 0]


def test_wildcards_are_expanded_in_natural_order(srgui, tmp_path):
    (tmp_path / "burst/frame1.png").rename(tmp_path / "burst/frame10.png")
    (tmp_path / "burst").rename(tmp_path / "take [1]")
    assert srgui("run 'take [1]/*.png' -o a.tif --report a.json --method bicubic")[0] == 0
    assert json.loads((tmp_path / "a.json").read_text())["inputs"] == [f"frame{k}.png" for k in (2, 3, 4, 5, 10)]


def test_a_batch_keeps_the_dots_in_a_name(srgui, tmp_path):
    (tmp_path / "burst").rename(tmp_path / "2024.01.05")
    srgui("batch 2024* -o results --method bicubic")
    assert sorted(path.name for path in (tmp_path / "results").iterdir()) == ["2024.01.05-sr.json", "2024.01.05-sr.tif"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow only Unicode names")
def test_a_name_that_is_not_utf8_goes_through_reports_and_projects(srgui, tmp_path):
    (tmp_path / "burst/frame1.png").rename(tmp_path / os.fsdecode(b"burst/caf\xe9.png"))
    (tmp_path / os.fsdecode(b"burst/d\xe9fect.png")).write_bytes(b"damaged")
    assert srgui("run burst/* -o a.tif --report a.json --html a.html --save-project a.srgui")[0] == 0
    assert json.loads((tmp_path / "a.json").read_text())["frames"][0]["label"] == "caf\\xe9.png"
    assert srgui("run a.srgui -o b.tif --report b.csv")[0] == 0


def test_a_project_saved_through_a_link_opens_by_either_way(srgui, tmp_path):
    (tmp_path / "disk/work").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "disk/work")
    srgui("run burst -o a.tif --method bicubic --save-project link/a.srgui")
    assert [srgui(f"run {folder}/a.srgui -o b.tif") for folder in ("link", "disk/work")] == [(0, "")] * 2


def test_running_out_of_memory_in_opencv_is_one_line(srgui, monkeypatch):
    def too_large(*_, **__):
        return cv2.resize(np.zeros((2, 2)), (2**29, 2**29))

    monkeypatch.setattr(pipeline, "super_resolve", too_large)
    for line in ("run burst -o a.tif", "batch burst -o results"):
        status, message = srgui(line)
        assert (status, message.count("\n"), "not enough memory" in message) == (1, 1, True)


def test_a_console_that_lacks_a_letter_gets_it_spelled_out(srgui, tmp_path):
    (tmp_path / "burst").rename(tmp_path / "写真")
    command = [sys.executable, "-m", "srgui", "batch", "写真", "-o", "results", "--method", "bicubic"]
    done = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True, check=True)
    assert b"\\u5199\\u771f-sr.tif" in done.stdout


def test_kernels_run_where_no_cache_can_be_written():
    # numba has nowhere to cache a function that has no file, just as for one in a read-only folder.
    made = {}
    exec("def twice(x): return 2 * x", made)
    assert kernel(made["twice"])(21) == 42


def test_the_cameras_parts_can_be_fixed_and_are_reported(srgui, tmp_path):
    fixed = "--gamma 2.2 --sharpening 0.5 --smear=-2,1 --defocus 0 --frame-blur off --odd-rows off"
    status, message = srgui(f"run burst -o a.tif --report a.json --html a.html {fixed}")
    assert status == 0
    assert "camera: tone curve: gamma 2.2" in message
    assert "defocus" not in message
    report = json.loads((tmp_path / "a.json").read_text())
    camera = report["camera"]
    assert (camera["gamma"], camera["sharpening"], camera["smear"]) == (2.2, 0.5, [-2, 1])
    assert camera["curves"]["light"][16] < 0.4
    assert {"extra_blur", "kernel", "odd_rows_x", "reason_kind"} <= set(report["frames"][0])
    assert "a line of (-2.0, 1.0) px" in (tmp_path / "a.html").read_text("utf-8")
    srgui(f"run burst -o a.tif --report a.csv {fixed}")
    first = next(csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines()))
    assert (first["gamma"], first["smear_x"], first["extra_blur"]) == ("2.2", "-2.0", "0.0")


def test_a_psf_file_is_an_input_like_the_frames(srgui, tmp_path):
    (tmp_path / "work/private").mkdir(parents=True)
    (tmp_path / "burst").rename(tmp_path / "work/burst")
    star = tmp_path / "work/private/star.tif"
    tifffile.imwrite(star, np.outer(*[np.float32([0, 0, 0.1, 1, 0.1, 0, 0])] * 2))
    given = f"run work/burst --psf-file {star}"
    status, message = srgui(f"{given} -o {star}")
    assert (status, "one of the inputs" in message) == (1, True)
    assert srgui(f"{given} -o a.tif --report a.json --html a.html --save-project work/a.srgui")[0] == 0
    for name in ("a.json", "a.html"):
        text = (tmp_path / name).read_text("utf-8")
        assert ("star.tif" in text, "private" in text) == (True, False)
    (tmp_path / "work").rename(tmp_path / "moved")
    assert srgui("run moved/a.srgui -o b.tif")[0] == 0
    np.testing.assert_array_equal(tifffile.imread("a.tif"), tifffile.imread("b.tif"))
    tifffile.imwrite(tmp_path / "moved/private/star.tif", np.eye(3, dtype=np.float32))
    assert "star.tif has changed" in srgui("run moved/a.srgui -o b.tif")[1]


def test_only_the_sharpest_frames_are_kept(srgui, tmp_path):
    for name in ("frame1.png", "frame4.png"):
        cv2.imwrite(f"burst/{name}", cv2.GaussianBlur(cv2.imread(f"burst/{name}", -1), (0, 0), 1))
    for more, left_out in (("", [0, 3]), ("--region 8,8,32,32", [3])):
        assert srgui(f"run burst -o a.tif --report a.json --best 60 {more}")[0] == 0
        assert json.loads((tmp_path / "a.json").read_text())["settings"]["excluded"] == left_out


def test_a_look_and_measurements_leave_the_data_alone(srgui, tmp_path):
    srgui("run burst -o plain.tif --save-project a.srgui")
    look = "--view-levels 50,200 --view-gamma 2 --view-rotation 90"
    marks = "--box wall,10,10,8,6 --spot 'a <b>,30,20' --line far,0,0,900,0 --unit K --pixel-size 2 --pixel-unit mm"
    outputs = "-o a.tif --as-seen seen.tif --measurements a.csv --html a.html"
    assert srgui(f"run a.srgui {outputs} {look} {marks} --notes 'Case 12'")[0] == 0
    picture = tifffile.imread("a.tif")
    np.testing.assert_array_equal(picture, tifffile.imread("plain.tif"))
    expected = 65535 * np.sqrt(((picture - 50) / 150).clip(0, 1))
    np.testing.assert_allclose(tifffile.imread("seen.tif"), np.rot90(expected, -1), atol=1)
    wall, spot, far = csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines())
    under = picture[30:48, 30:54]
    found = [float(wall[name]) for name in ("mean", "least", "greatest", "width")]
    assert found == pytest.approx([under.mean(), under.min(), under.max(), 16], rel=1e-5)
    assert float(spot["difference"]) == pytest.approx(picture[60:63, 90:93].mean() - under.mean(), abs=1e-3)
    assert (far["mean"], far["note"]) == ("", "not on this result")
    page = (tmp_path / "a.html").read_text("utf-8")
    hashes = [hashlib.sha256(data).hexdigest() for data in ((tmp_path / "a.tif").read_bytes(), picture.tobytes())]
    for words in ("Case 12", "a &lt;b&gt;", "90° clockwise", "Made on 20", "Contrast A", "1 No motion", *hashes):
        assert words in page
    assert not [words for words in ("Box(", "prior_variance", "Four corners") if words in page]
