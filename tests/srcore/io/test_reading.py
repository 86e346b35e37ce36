import struct

import cv2
import numpy as np
import pytest
import scipy.io
import tifffile
from PIL import Image

import srcore
from scenes import frames_of, photo, register, save_clip, save_frames, shoot
from srcore import Box, InputError
from srcore.io import formats, store
from srcore.io.readers import stills
from srcore.io.video import probe_video, video_frame_at

RNG = np.random.default_rng(0)
DEEP = RNG.integers(0, 65535, (12, 16, 3), np.uint16)
STACK = RNG.integers(0, 255, (3, 12, 16), np.uint8)


def pixels_of(*paths, **choices):
    burst = srcore.load(*paths, **choices)
    return np.array([burst.read(k).pixels for k in range(len(burst))])


def test_a_folder_is_read_in_natural_order_without_its_clutter(tmp_path):
    folder = tmp_path / "été 写真 1"
    save_frames(folder, [np.full((8, 8), 10 * k) for k in range(11)], "img{}.JPG")
    for name in ("Thumbs.db", "._img1.png", "notes.txt"):
        (folder / name).write_bytes(b"clutter")
    assert pixels_of(folder)[:, 0, 0].tolist() == list(range(0, 110, 10))


@pytest.mark.parametrize("name", ["deep.png", "deep.ppm", "deep.tif"])
def test_sixteen_bit_colour_keeps_its_depth(tmp_path, name):
    cv2.imwrite(str(tmp_path / name), DEEP[..., ::-1])
    np.testing.assert_array_equal(pixels_of(tmp_path / name)[0], DEEP)


@pytest.mark.parametrize("name", ["a.bmp", "a.webp", "a.gif", "a.pgm", "a.heic"])
def test_plain_pictures(tmp_path, name):
    import pillow_heif

    pillow_heif.register_heif_opener()
    Image.fromarray(STACK[0]).convert("L" if name.endswith("pgm") else "RGB").save(
        tmp_path / name, lossless=True, quality=100
    )
    np.testing.assert_allclose(np.atleast_3d(pixels_of(tmp_path / name)[0]).mean(-1), STACK[0], atol=2)


@pytest.mark.parametrize(
    ("stack", "options"),
    [
        (STACK, {"photometric": "minisblack"}),
        (STACK.astype(np.uint16) * 16, {"imagej": True, "metadata": {"axes": "TYX"}}),
        (STACK.astype(np.int16) - 100, {"compression": "lzw", "photometric": "minisblack"}),
        (STACK / np.float32(7), {"photometric": "minisblack", "byteorder": ">"}),
    ],
)
def test_tiff_stacks_keep_their_units(tmp_path, stack, options):
    tifffile.imwrite(tmp_path / "a.tif", stack, **options)
    np.testing.assert_array_equal(pixels_of(tmp_path / "a.tif"), stack)


def test_planar_palette_inverted_and_ome_tiff(tmp_path):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, np.moveaxis(DEEP, -1, 0), photometric="rgb", planarconfig="separate")
    np.testing.assert_array_equal(pixels_of(path)[0], DEEP)
    (palette := Image.fromarray((DEEP >> 8).astype(np.uint8)).quantize()).save(path)
    np.testing.assert_array_equal(pixels_of(path)[0], palette.convert("RGB"))
    tifffile.imwrite(path, STACK[0], photometric="miniswhite")
    np.testing.assert_array_equal(pixels_of(path)[0], 255 - STACK[0])
    tifffile.imwrite(path, np.stack([STACK, 255 - STACK], 1), ome=True, metadata={"axes": "TCYX"})
    np.testing.assert_array_equal(pixels_of(path, channel=1), 255 - STACK)


def test_npy_mat_and_fits_stacks(tmp_path):
    from astropy.io import fits

    stack = np.concatenate([STACK, STACK]).astype(np.float32)
    np.save(tmp_path / "a.npy", stack)
    scipy.io.savemat(tmp_path / "a.mat", {"note": [[1, 2]], "frames": np.moveaxis(stack, 0, -1)})
    fits.writeto(tmp_path / "a.fits", stack[:, ::-1])
    for name in ("a.npy", "a.mat", "a.fits"):
        np.testing.assert_array_equal(pixels_of(tmp_path / name), stack)


def test_camera_raw_is_read_as_its_mosaic(tmp_path):
    mosaic = RNG.integers(0, 4000, (64, 96), np.uint16)
    tags = [
        (33421, "H", 2, (2, 2)),
        (33422, "B", 4, (1, 0, 2, 1)),
        (50706, "B", 4, (1, 4, 0, 0)),
        (50717, "H", 1, 4095),
        (50728, "2I", 3, (1, 1) * 3),
    ]
    tifffile.imwrite(tmp_path / "a.dng", mosaic, photometric="cfa", extratags=tags, metadata=None)
    burst = srcore.load(tmp_path / "a.dng")
    assert (burst.metadata.bayer, burst.colour) == ("GRBG", True)
    np.testing.assert_allclose(burst.read(0).pixels, mosaic * (65535 / 4095), atol=1)
    assert srcore.load(tmp_path / "a.dng", crop=Box(1, 0, 20, 20)).metadata.bayer == "RGGB"


@pytest.mark.parametrize(
    "text",
    [
        "20.5,21,22.25,23\n24,25,26,-1\n1,5,2,9\n",
        "File;x.jpg\r\nUnit;°C\r\n\r\nFrame 1;20,5;21;22,25;23;\r\n;24;25;26;-1;\r\n;1;5;2;9;\r\n",
        "\ufeff\t0\t1\t2\t3\n0\t20.5\t21\t22.25\t23\n1\t24\t25\t26\t-1\n2\t1\t5\t2\t9\nEnd of data\n",
        "  20.5  +21 22.25   23\n24 25. 026 -1\n1 5 2e0 9\n",
        '"20,5","21","22,25","23"\n"24","25","26","-1"\n"1","5","2","9"',
    ],
)
def test_thermal_grids(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    assert pixels_of(tmp_path / "a.csv")[0].tolist() == [[20.5, 21, 22.25, 23], [24, 25, 26, -1], [1, 5, 2, 9]]
    assert srcore.load(tmp_path / "a.csv").metadata.unit == ("°C" if "°C" in text else "")


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "RGBA"])
def test_a_large_picture_is_read_like_a_small_one(tmp_path, monkeypatch, mode):
    Image.fromarray(np.dstack(STACK[:3])).convert(mode).save(tmp_path / "a.png")
    whole = pixels_of(tmp_path / "a.png")[0]
    monkeypatch.setattr(stills, "_LARGE_PIXELS", 0)
    monkeypatch.setattr(stills, "_BAND_PIXELS", 6 * whole.shape[1])
    np.testing.assert_array_equal(pixels_of(tmp_path / "a.png")[0], whole, strict=True)


@pytest.mark.parametrize(
    ("mode", "options"),
    [("L", {}), ("CMYK", {}), ("RGB", {"progressive": True}), ("RGB", {"subsampling": 1}), ("RGB", {"keep_rgb": True})],
)
def test_a_large_jpeg_is_read_like_a_small_one_and_refused_if_cut_short(tmp_path, monkeypatch, mode, options):
    path = tmp_path / "a.jpg"
    Image.fromarray(np.dstack(STACK[:3])).convert(mode).save(path, comment=b"\xff\xd9", **options)
    whole = pixels_of(path)[0]
    monkeypatch.setattr(stills, "_LARGE_PIXELS", 0)
    np.testing.assert_array_equal(pixels_of(path)[0], whole, strict=True)
    path.write_bytes(path.read_bytes()[:-60])
    with pytest.raises(InputError, match=r"a\.jpg"):
        pixels_of(path)


def test_a_ragged_grid_names_its_line(tmp_path):
    (tmp_path / "a.csv").write_text("5,2,3,4\n5,2,3,4\n5,2,3\n5,2,3,4\n")
    with pytest.raises(InputError, match="line 3 has 3 values"):
        srcore.load(tmp_path / "a.csv")


@pytest.mark.parametrize("orientation", range(1, 9))
def test_photos_are_upright(tmp_path, orientation):
    from PIL import ImageOps

    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(STACK[0]).save(tmp_path / "a.jpg", exif=exif)
    with Image.open(tmp_path / "a.jpg") as image:
        np.testing.assert_array_equal(pixels_of(tmp_path / "a.jpg")[0], ImageOps.exif_transpose(image))


def test_transparency_and_nan_are_missing_and_equal_channels_are_grey(tmp_path):
    alpha = np.where(STACK[1] > 50, 255, 0).astype(np.uint8)
    Image.fromarray(np.dstack([STACK[0]] * 3 + [alpha])).save(tmp_path / "a.png")
    tifffile.imwrite(tmp_path / "a.tif", np.where(alpha, STACK[0], np.nan))
    for name in ("a.png", "a.tif"):
        burst = srcore.load(tmp_path / name)
        assert not burst.colour
        np.testing.assert_array_equal(burst.read(0).valid, alpha > 0)


def test_a_truncated_or_odd_frame_is_named_and_the_rest_is_used(tmp_path):
    paths = save_frames(tmp_path, frames_of(shoot(frames=6)))
    paths[0].write_bytes(paths[0].read_bytes()[:500])
    Image.new("L", (20, 20)).save(paths[4])
    found = register(srcore.load(tmp_path), reference=None)
    assert found.used == [1, 2, 3, 5]
    assert "frame1.png: damaged" in found.frames[0].reason
    assert "20x20" in found.frames[4].reason


def numbered_clip(count):
    return [np.full((32, 48), 20 + 2 * k) for k in range(count)]


def test_part_of_a_clip_is_found_by_seeking(tmp_path):
    path = save_clip(tmp_path / "a.mp4", numbered_clip(100), options={"g": "10", "crf": "5"})
    assert (probe_video(path).frames, probe_video(path).shape) == (100, (32, 48))
    assert video_frame_at(path, 73).mean() == pytest.approx(166, abs=1.1)
    part = pixels_of(path, first=55, last=65, step=5, crop=Box(2, 4, 20, 10))
    assert part.shape[:3] == (3, 10, 20)
    np.testing.assert_allclose(part.reshape(3, -1).mean(1), [130, 140, 150], atol=1.1)


def test_a_portrait_clip_is_upright_and_ten_bits_stay_deep(tmp_path):
    picture = photo()[:32, :48]
    turned = pixels_of(save_clip(tmp_path / "a.mov", [picture] * 2, options={"crf": "0"}, rotation=90))
    np.testing.assert_allclose(np.atleast_3d(turned[0]).mean(-1), np.rot90(picture), atol=2.5)
    deep = pixels_of(save_clip(tmp_path / "a.mkv", [picture] * 2, "ffv1", pixel_format="yuv420p10le"))
    assert deep.dtype == np.uint16
    np.testing.assert_allclose(np.atleast_3d(deep[0]).mean(-1) / 257, picture, atol=2.5)


def test_a_clip_that_ends_early_keeps_its_frames_and_says_so(tmp_path):
    path = save_clip(tmp_path / "a.avi", numbered_clip(40), "rawvideo", pixel_format="bgr24")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    burst = srcore.load(path)
    assert burst.read(15).pixels.mean() == 50
    with pytest.raises(InputError, match="claims 40 frames"):
        burst.read(len(burst) - 1)


def test_ser(tmp_path):
    header = b"LUCAM-RECORDER" + struct.pack("<7i", 0, 0, 0, 16, 12, 8, 3) + bytes(136)
    (tmp_path / "a.ser").write_bytes(header + STACK.tobytes())
    np.testing.assert_array_equal(pixels_of(tmp_path / "a.ser"), STACK)


def test_masks_darks_and_flats(tmp_path):
    frames = save_frames(tmp_path / "frames", STACK)
    masks = save_frames(tmp_path / "masks", 255 * (STACK > 60))
    np.testing.assert_array_equal(srcore.load(*frames, masks=tuple(masks)).read(2).valid, STACK[2] > 60)
    np.testing.assert_array_equal(srcore.load(*frames, masks=(masks[0],)).read(2).valid, STACK[0] > 60)
    with pytest.raises(InputError, match="2 masks for 3 frames"):
        srcore.load(*frames, masks=tuple(masks[:2]))
    response = np.tile([[50, 150]], (12, 8))
    (dark,), (flat,) = (
        save_frames(tmp_path / "dark", [np.full((12, 16), 5)]),
        save_frames(tmp_path / "flat", [response]),
    )
    np.testing.assert_allclose(pixels_of(*frames, dark=dark, flat=flat), (STACK - 5.0) / (response / 100), atol=1e-3)


def test_frames_past_the_memory_budget_go_to_disk_and_come_back_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MEMORY_BUDGET", 200)
    np.testing.assert_array_equal(pixels_of(*save_frames(tmp_path, STACK)), STACK)


def test_limits_are_applied_from_the_header(tmp_path):
    (tmp_path / "huge.pgm").write_bytes(b"P5 30000 30000 255\n")
    with pytest.raises(InputError, match="30000x30000 is over the limit"):
        srcore.load(tmp_path / "huge.pgm")
    with pytest.raises(InputError, match="lower the zoom"):
        srcore.Settings(zoom=8).grid((6000, 8000))


def test_a_missing_extra_gives_the_install_command(tmp_path, monkeypatch):
    (tmp_path / "a.fits").write_bytes(b"SIMPLE")
    monkeypatch.setattr(formats, "find_spec", lambda _: None)
    with pytest.raises(InputError, match="pip install astropy"):
        srcore.load(tmp_path / "a.fits")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".gif", ".webp", ".bmp", ".npy", ".csv", ".mp4"])
def test_damaged_files_open_or_end_in_a_clear_error(tmp_path, suffix):
    path, rng, refused = tmp_path / f"damaged{suffix}", np.random.default_rng(0), 0
    writers = {
        ".npy": np.save,
        ".csv": lambda p, a: np.savetxt(p, a, "%d", ","),
        ".mp4": lambda p, a: save_clip(p, [a] * 3),
    }
    writers.get(suffix, lambda p, a: Image.fromarray(a).save(p))(path, STACK[0])
    whole = np.frombuffer(path.read_bytes(), np.uint8)
    for trial in range(40):
        damaged = whole[: rng.integers(len(whole))].copy() if trial % 2 else whole.copy()
        damaged[rng.random(len(damaged)) < 0.01] = rng.integers(256)
        path.write_bytes(damaged.tobytes())
        try:
            assert np.isfinite(srcore.load(path).read(0).pixels).all()
        except InputError as error:
            refused += 1
            assert "damaged" in str(error)
            assert "\n" not in str(error)
    assert refused


def test_frames_repeated_before_compression_count_once(tmp_path):
    frames = [frame for frame in frames_of(shoot(frames=8)) for _ in range(2)]
    found = register(srcore.load(save_clip(tmp_path / "a.mp4", frames, options={"crf": "18"})))
    assert sum(frame.reason.startswith("repeats") for frame in found.frames) >= 6
    assert set(range(0, 16, 2)) <= set(found.used)
