import csv
import errno
import json
import os
import re
import signal
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms

import srcore
from scenes import frames_of, photo, rms, save_frames, shoot, solve
from srcore import Burst, InputError, Metadata
from srcore.io.atomic import atomic_write
from srcore.io.writers.pictures import write_image
from srcore.reports.outputs import OUTPUTS, Run

BYTES = Burst.from_arrays([np.zeros((4, 4), np.uint8)])


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    paths = save_frames(tmp_path_factory.mktemp("burst"), frames_of(shoot(photo(colour=True), frames=4)))
    names = ["=1+1.png"] + (["<b>.png"] if os.name != "nt" else [])
    paths[: len(names)] = [path.rename(path.with_name(name)) for path, name in zip(paths, names, strict=False)]
    burst = srcore.load(*paths)
    return Run(burst, solve(burst, uncertainty=True))


@pytest.mark.parametrize(
    ("name", "depth", "scale", "tolerance"),
    [
        ("a.png", None, 1, 0.51),
        ("a.png", "16", 257, 0.01),
        ("a.tif", None, 1, 0),
        ("a.tif", "8", 1, 0.51),
        ("a.jpg", None, 1, 12),
        ("a.fits", None, 1, 0),
    ],
)
def test_pictures_come_back(tmp_path, run, name, depth, scale, tolerance):
    OUTPUTS["output"].write(tmp_path / name, replace(run, depth=depth))
    np.testing.assert_allclose(srcore.load(tmp_path / name).read(0).pixels / scale, run.result.image, atol=tolerance)


def test_overshoot_is_clipped_not_wrapped(tmp_path):
    write_image(tmp_path / "a.png", np.array([[-20.0, 300]]), BYTES, 1)
    assert srcore.load(tmp_path / "a.png").read(0).pixels.tolist() == [[0, 255]]


@pytest.mark.parametrize("name", ["out.png", "out.jpg", "out.tif"])
def test_the_profile_is_kept_and_the_position_is_not(tmp_path, name):
    profile, exif = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(), Image.Exif()
    exif.get_ifd(0x8825)[2] = (51.0, 30.0, 0.0)
    Image.fromarray(photo(colour=True).astype(np.uint8)).save(tmp_path / "in.jpg", icc_profile=profile, exif=exif)
    burst = srcore.load(tmp_path / "in.jpg")
    write_image(tmp_path / name, burst.read(0).pixels, burst, 1, "8")
    with Image.open(tmp_path / name) as written:
        assert written.info["icc_profile"] == profile
        assert not written.getexif().get_ifd(0x8825)


def test_the_pixel_size_is_divided_by_the_zoom(tmp_path):
    write_image(
        tmp_path / "a.tif", np.zeros((8, 8)), replace(BYTES, metadata=Metadata(pixel_size=6, pixel_unit="µm")), 3
    )
    metadata = srcore.load(tmp_path / "a.tif").metadata
    assert (metadata.pixel_size, metadata.pixel_unit) == (pytest.approx(2e-4), "cm")


def test_a_result_among_the_frames_is_not_taken_for_one(tmp_path):
    save_frames(tmp_path, frames_of(shoot(frames=3)))
    write_image(tmp_path / "result.png", np.zeros((48, 56)), BYTES, 1)
    assert len(srcore.load(tmp_path)) == 3


def test_an_input_is_never_overwritten_even_through_a_link(tmp_path, run):
    frame = run.burst.paths[2]
    before = frame.read_bytes()
    (tmp_path / "link.png").symlink_to(frame)
    for path in (frame, tmp_path / "link.png"):
        with pytest.raises(InputError, match="one of the inputs"):
            OUTPUTS["output"].write(path, run)
    assert frame.read_bytes() == before


def test_a_full_disk_or_a_read_only_file_loses_nothing(tmp_path):
    (path := tmp_path / "a.tif").write_bytes(b"earlier")
    with pytest.raises(InputError, match="No space"), atomic_write(path) as file:
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")
    path.chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        write_image(path, np.zeros((4, 4)), BYTES, 1)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"earlier"]


def test_a_write_killed_half_way_leaves_the_earlier_file(tmp_path):
    (path := tmp_path / "a.tif").write_bytes(b"earlier")
    code = "import os, sys, pathlib; from srcore.io.atomic import atomic_write\n"
    code += "with atomic_write(pathlib.Path(sys.argv[1])) as f: f.write(b'half'); f.flush(); os._exit(9)"
    assert subprocess.run([sys.executable, "-c", code, path], check=False).returncode == 9
    assert path.read_bytes() == b"earlier"


def test_estimates_keep_names_as_text(tmp_path, run):
    for name in ("a.csv", "a.json"):
        OUTPUTS["report"].write(tmp_path / name, run)
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines()))
    document = json.loads((tmp_path / "a.json").read_text())
    assert (rows[0]["label"], document["frames"][0]["label"]) == ("'=1+1.png", "=1+1.png")
    assert (
        float(rows[2]["m02"]) == document["frames"][2]["matrix"][0][2] == run.result.registration.frames[2].matrix[0, 2]
    )


def test_the_report_is_self_contained_and_keeps_names_as_text(tmp_path, run):
    from srcore.io.project.files import sha256

    OUTPUTS["html"].write(tmp_path / "a.html", run)
    page = (tmp_path / "a.html").read_text("utf-8")
    assert page.count('src="data:image/png') == page.count("src=") == 6
    assert "<b>" not in page
    assert sha256(run.burst.paths[0]) in page
    assert str(run.burst.paths[0].parent) not in page
    assert run.result.verdict.sentence[:20] in page


def test_aligned_frames_plots_and_the_side_by_side_picture(tmp_path, run):
    for name, file in (("aligned", "a.tif"), ("plots", "a.svg"), ("side_by_side", "b.tif"), ("sigma", "c.tif")):
        OUTPUTS[name].write(tmp_path / file, run)
    aligned, first, last = tifffile.imread(tmp_path / "a.tif"), run.burst.read(0).pixels, run.burst.read(3).pixels
    assert aligned.shape == (4, 48, 56, 3)
    assert rms(aligned[3] - first, 3) < 0.6 * rms(last - first.astype(float), 3)
    assert len(ElementTree.parse(tmp_path / "a.svg").findall(".//{*}circle")) == 8
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "b.tif")[:, 168:], run.result.image)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "c.tif"), run.result.uncertainty.sigma)


@pytest.mark.parametrize(
    ("name", "depth"), [("a.png", None), ("a.png", "8"), ("a.jpg", None), ("a.tif", "16"), ("a.fits", "16")]
)
def test_a_stretch_is_recorded_in_the_file(tmp_path, name, depth):
    degrees = np.linspace(-4, 37, 32 * 32, dtype=np.float32).reshape(32, 32)
    write_image(tmp_path / name, degrees, Burst.from_arrays([degrees], Metadata(unit="°C")), 1, depth)
    formula = re.search(rb"value = (\S+) \+ (\S+) \* \(stored / (\d+)\) deg C", (tmp_path / name).read_bytes())
    low, span, top = map(float, formula.groups())
    stored = srcore.load(tmp_path / name).read(0).pixels
    np.testing.assert_allclose(low + span * (stored / top), degrees, atol=2 * span / top)


@pytest.mark.parametrize(
    "metadata", [Metadata(white=65535), Metadata(white=65535, bayer="RGGB"), Metadata(white=65535, linear=True)]
)
@pytest.mark.parametrize(("kind", "name"), [("side_by_side", "a.png"), ("output", "a.jpg"), ("aligned", "a.mp4")])
def test_dim_frames_are_not_black_in_pictures_for_the_eye(tmp_path, metadata, kind, name):
    burst = Burst.from_arrays([(photo() + 40).astype(np.uint16)], metadata)
    OUTPUTS[kind].write(tmp_path / name, Run(burst, srcore.super_resolve(burst, srcore.Settings(1, "bicubic"))))
    written = srcore.load(tmp_path / name)
    assert written.read(0).pixels.mean() > 0.25 * written.metadata.white


@pytest.mark.skipif(os.name == "nt", reason="Windows ends a process without a signal")
def test_a_terminated_write_leaves_nothing(tmp_path):
    code = """if True:
        import pathlib, signal, sys, srgui.cli.main as cli, srgui.__main__ as program
        from srcore.io.atomic import atomic_write
        def write(_):
            with atomic_write(pathlib.Path(sys.argv[1])):
                signal.raise_signal(signal.SIGTERM)
        cli.run_command_line = write
        program.main()
    """
    assert subprocess.run([sys.executable, "-c", code, tmp_path / "a.tif"], check=False).returncode == -signal.SIGTERM
    assert not list(tmp_path.iterdir())
