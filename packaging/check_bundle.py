"""Unpack the newest archive in dist/ elsewhere, and use it with no Python on the PATH. It needs a display."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tifffile

import srcore
from sample_files import write_each_kind
from srcore.io.writers.sequences import sequence_writer
from srcore.simulate import Camera, sample

DIST = Path(__file__).resolve().parents[1] / "dist"
PROGRAM = {"win32": "srgui/srgui.exe", "darwin": "srgui.app/Contents/MacOS/srgui"}.get(sys.platform, "srgui/srgui")


def make_inputs(folder: Path) -> list[Path]:
    burst = sample(Camera(frames=6)).burst
    frames = np.array([burst.read(k).pixels for k in range(6)])
    tifffile.imwrite(
        folder / "deep.tif", (frames.clip(0, 255) * 257.0).astype(np.uint16), photometric="rgb", compression="lzw"
    )
    with sequence_writer(folder / "clip.mp4", burst, 1) as write:
        for frame in frames:
            write(frame)
    return [folder / "deep.tif", folder / "clip.mp4"]


def check(folder: Path) -> None:
    archive = max(DIST.glob("srgui-*-*-*"), key=lambda path: path.stat().st_mtime)
    if sys.platform == "darwin":
        subprocess.run(["ditto", "-x", "-k", archive, folder], check=True)
    else:
        shutil.unpack_archive(archive, folder)
    kept = ("DISPLAY", "XAUTHORITY", "SYSTEMROOT", "TEMP")
    private = dict.fromkeys(("PATH", "HOME", "USERPROFILE", "LOCALAPPDATA"), str(folder))
    environment = {name: os.environ[name] for name in kept if name in os.environ} | private

    def run(*words: object) -> float:
        start = time.time()
        subprocess.run([folder / PROGRAM, *map(str, words)], cwd=folder, env=environment, check=True, timeout=600)
        return start

    (out := folder / "out").mkdir()
    run("--self-test", out, *make_inputs(folder))
    for name, shape, white in (
        ("sample", (256, 384), 255),
        ("deep.tif", (192, 288), 65535),
        ("clip.mp4", (192, 288), 255),
    ):
        burst = srcore.load(out / f"{name}.png")
        assert (burst.shape, burst.metadata.white) == (shape, white), name
        assert burst.read(0).pixels.std() > 0.1 * white, name
    run("run", "deep.tif", "-o", "out/again.fits", "--save-project", "out/a.srgui")
    run("run", "out/again.fits", "--method", "bicubic", "-o", "out/again.jpg")
    run("lab", "gibbs", "deep.tif", "--sweeps", 20)
    run("simulate", "-o", "out/shaken", "--frames", 4, "--shake", 3, "--seeing", 0.3, "--mosaic", "RGGB", "--crf", 20)
    run("run", "out/shaken", "-o", "out/shaken.tif", "--as-seen", "out/seen.png", "--box", "a,9,9,9,9", "--labels")
    files = write_each_kind(folder / "kinds", sample(Camera(frames=1)).burst.read(0).pixels.astype(np.uint8))
    run("batch", *files, "--method", "bicubic", "--zoom", 1, "--reference", 0, "-o", "out/kinds")
    for path in files:
        expected = srcore.super_resolve(srcore.load(path), srcore.Settings(method="bicubic", zoom=1, reference=0))
        np.testing.assert_array_equal(tifffile.imread(out / "kinds" / f"{path.stem}-sr.tif"), expected.image, path.name)
    start = run("--self-test", out)
    print(f"{archive.name} works. A warm start shows the window in {float((out / 'shown').read_text()) - start:.1f} s.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        check(Path(scratch))
