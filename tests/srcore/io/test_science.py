import io
import struct

import numpy as np
import pytest
import scipy.io
import tifffile
from astropy.io import fits
from astropy.wcs import WCS
from PIL import Image

import srcore
from media import mosaic_of, save_dng
from scenes import frames_of, photo, register, save_frames, shoot
from srcore import Box, InputError, Settings, SettingsError
from srcore.errors import ChoiceNeeded
from srcore.io import limits
from srcore.io.readers import csv_grid, flir

PART = Settings(zoom=2.5, method="bicubic", reference=1, region=Box(6, 4, 31, 23))


def spot(x, y):
    rows, columns = np.mgrid[:48, :64]
    return np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 8).astype(np.float32)


def centre_of(picture):
    rows, columns = np.indices(picture.shape)
    return np.average(columns, weights=picture), np.average(rows, weights=picture)


def enlarged(path, *inputs, settings=PART, **choices):
    burst = srcore.load(*inputs, **choices)
    srcore.save(path, burst, srcore.super_resolve(burst, settings))
    return path


@pytest.mark.parametrize("order", [{}, {"ROWORDER": "TOP-DOWN"}, {"ROWORDER": "BOTTOM-UP"}])
@pytest.mark.parametrize(
    "scale",
    [
        {"CDELT1": -1e-3, "CDELT2": 1e-3, "CROTA2": 20.0},
        {
            "CD1_1": -1e-3,
            "CD1_2": 2e-4,
            "CD2_1": 3e-4,
            "CD2_2": 1e-3,
            "CTYPE1": "RA---TAN-SIP",
            "CTYPE2": "DEC--TAN-SIP",
        }
        | {"A_ORDER": 2, "B_ORDER": 2, "A_2_0": 4e-3, "B_1_1": -5e-3},
    ],
)
def test_a_star_keeps_its_place_on_the_sky(tmp_path, order, scale):
    cards = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRPIX1": 40, "CRPIX2": 9, "CRVAL2": 20.0, "SITELAT": 51.5}
    for k in range(2):
        fits.writeto(tmp_path / f"{k}.fits", spot(24, 25), fits.Header(cards | scale | order | {"CRVAL1": 10.0 + k}))
    path = enlarged(tmp_path / "out.fits", tmp_path / "0.fits", tmp_path / "1.fits", crop=Box(3, 7, 50, 38))
    picture, header = fits.getdata(path, header=True)
    expected = WCS(fits.getheader(tmp_path / "1.fits")).pixel_to_world_values(24, 25)
    np.testing.assert_allclose(WCS(header).pixel_to_world_values(*centre_of(picture)), expected, atol=2e-5, rtol=0)
    assert header["ROWORDER"] == order.get("ROWORDER", "BOTTOM-UP")
    assert "SITELAT" not in header


@pytest.mark.parametrize(
    ("cards", "stored"),
    [
        ({"ROWORDER": "TOP-DOWN"}, np.s_[:32, :32]),
        ({"ROWORDER": "BOTTOM-UP"}, np.s_[31::-1, :32]),
        ({}, np.s_[:32, :32]),
        ({"ROWORDER": "TOP-DOWN", "XBAYROFF": 1}, np.s_[:32, 1:33]),
        ({"ROWORDER": "BOTTOM-UP", "YBAYROFF": "1"}, np.s_[32:0:-1, :32]),
    ],
)
def test_a_fits_mosaic_keeps_red_red(tmp_path, cards, stored):
    mosaic = mosaic_of(np.full((34, 34, 3), (900, 300, 100), np.uint16))
    fits.writeto(tmp_path / "a.fits", mosaic[stored], fits.Header({"BAYERPAT": "RGGB", "XPIXSZ": "3.76"} | cards))
    burst = srcore.load(tmp_path / "a.fits")
    np.testing.assert_allclose(
        srcore.super_resolve(burst, Settings(method="bicubic")).image[9, 9], (900, 300, 100), 1e-4
    )
    assert burst.metadata.pixel_size == pytest.approx(3.76)


def test_an_rgb_fits_is_no_mosaic_whatever_it_says(tmp_path):
    fits.writeto(tmp_path / "a.fits", np.moveaxis(photo(colour=True), -1, 0), fits.Header({"BAYERPAT": "RGGB"}))
    assert srcore.load(tmp_path / "a.fits").metadata.bayer is None


@pytest.mark.parametrize("raster_type", [1, 2])
@pytest.mark.parametrize("has_matrix", [False, True])
def test_a_landmark_keeps_its_place_on_the_map(tmp_path, raster_type, has_matrix):
    def place(path):
        with tifffile.TiffFile(path) as file:
            tags = file.geotiff_metadata
            raster = np.add(centre_of(file.asarray()), 0.5 if tags["GTRasterTypeGeoKey"] == 1 else 0)
        assert tags["ProjectedCSTypeGeoKey"] == 32633
        if has_matrix:
            return (np.array(tags["ModelTransformation"]) @ (*raster, 0, 1))[:2]
        return tags["ModelTiepoint"][3:5] + (raster - tags["ModelTiepoint"][:2]) * tags["ModelPixelScale"][:2] * (1, -1)

    for k in range(2):
        keys = (34735, "H", 12, (1, 1, 0, 2, 1025, 0, 1, raster_type, 3072, 0, 1, 32633))
        tied = [(33550, "d", 3, (10, 20, 0)), (33922, "d", 6, (2, 3, 0, 5e5 + 70 * k, 4e6, 0))]
        matrix = [(34264, "d", 16, (9, 2, 0, 5e5 + 70 * k, 2, -9, 0, 4e6, 0, 0, 0, 0, 0, 0, 0, 1))]
        tifffile.imwrite(tmp_path / f"{k}.tif", spot(24, 22), extratags=[keys, *(matrix if has_matrix else tied)])
    path = enlarged(tmp_path / "out.tif", tmp_path / "0.tif", tmp_path / "1.tif", crop=Box(3, 7, 50, 38))
    np.testing.assert_allclose(place(path), place(tmp_path / "1.tif"), atol=0.3, rtol=0)


@pytest.mark.parametrize(("dtype", "text"), [("f4", "-9999"), ("f4", "-3.402823e+38"), ("u2", "0"), ("i2", "-32768")])
def test_no_data_is_missing(tmp_path, dtype, text):
    picture = (5 + 100 * spot(20, 20)).astype(dtype)
    picture[:4] = float(text)
    tifffile.imwrite(tmp_path / "a.tif", picture, extratags=[(42113, "s", 0, text)])
    frame = srcore.load(tmp_path / "a.tif").read(0)
    assert (frame.valid.all(1).tolist(), frame.pixels.min()) == ([False] * 4 + [True] * 44, 5)


def test_a_hyperstack_asks_for_its_plane(tmp_path):
    stack = np.arange(24, dtype=np.uint16).reshape(4, 3, 2, 1, 1) * np.ones((8, 8), np.uint16)
    tifffile.imwrite(path := tmp_path / "a.tif", stack, imagej=True, metadata={"axes": "TZCYX"})
    with pytest.raises(ChoiceNeeded, match=r"3 focal planes.*--plane"):
        srcore.load(path)
    burst = srcore.load(path, plane=2, channel=1)
    assert [burst.read(k).pixels[0, 0] for k in range(len(burst))] == [5, 11, 17, 23]
    assert len(srcore.load(path, plane="all")) == 12
    tifffile.imwrite(path, stack[0, :, 0], imagej=True, metadata={"axes": "ZYX"})
    assert len(srcore.load(path)) == 3


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "microns.tif"])
@pytest.mark.parametrize("written", ["out.png", "out.tif", "out.fits"])
def test_pixel_sizes_survive(tmp_path, name, written):
    picture = photo().astype(np.uint8)
    if name == "microns.tif":
        tifffile.imwrite(tmp_path / name, picture, imagej=True, resolution=(0.05, 0.05), metadata={"unit": "microns"})
    else:
        Image.fromarray(picture).save(tmp_path / name, dpi=(1270, 1270))
    found = srcore.load(enlarged(tmp_path / written, tmp_path / name, settings=Settings(2, "bicubic"))).metadata
    assert found.pixel_size * {"inch": 25400, "cm": 1e4, "µm": 1}[found.pixel_unit] == pytest.approx(10, rel=1e-3)


def test_raw_keeps_its_noise_below_black_and_is_unmirrored(tmp_path):
    noise = np.rint(np.random.default_rng(0).normal(0, 8, (64, 96)))
    burst = srcore.load(save_dng(tmp_path / "a.dng", 256 + noise, (274, "H", 1, 2)))
    np.testing.assert_allclose(burst.read(0).pixels, noise[:, ::-1] * 65535 / (4095 - 256), atol=0.01)
    assert burst.metadata.bayer == "GRBG"


def test_raw_uses_the_level_at_which_the_camera_clips(tmp_path, monkeypatch):
    import rawpy

    class Camera(rawpy.RawPy):
        camera_white_level_per_channel = (3000,) * 4

    monkeypatch.setattr(rawpy, "RawPy", Camera)
    assert srcore.load(save_dng(tmp_path / "a.dng", np.full((64, 96), 3000))).read(0).pixels.min() > 65534


def test_raw_is_shown_through_its_colour_matrix(tmp_path):
    srgb_to_xyz = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
    mixing = np.array([[0.6, 0.3, 0.1], [0.2, 0.6, 0.2], [0.1, 0.3, 0.6]])
    ratios = [n for entry in (mixing @ np.linalg.inv(srgb_to_xyz)).ravel() for n in (round(1e4 * entry), 10_000)]
    colour = np.array([0.6, 0.2, 0.05])
    mosaic = mosaic_of(np.full((64, 96, 3), 256 + 3839 * mixing @ colour))
    path = save_dng(tmp_path / "a.dng", mosaic, (50721, "2i", 9, ratios), (50778, "H", 1, 21))
    shown, measured = (
        srcore.load(enlarged(tmp_path / name, path, settings=Settings(1, "bicubic"))).read(0).pixels[9, 9] / 65535
        for name in ("a.png", "a.tif")
    )
    np.testing.assert_allclose(shown**2.2, colour, atol=0.003)
    np.testing.assert_allclose(measured, mixing @ colour, atol=0.001)


@pytest.mark.parametrize("gains", [(1, 1, 1), (0.6, 1, 0.7)])
def test_an_untagged_mosaic_is_named_and_its_pattern_can_be_given(tmp_path, gains):
    scenes = [photo(colour=True)[k : k + 96, :128] * gains for k in range(3)]
    save_frames(tmp_path, [mosaic_of(scene)[1:] for scene in scenes])
    with pytest.raises(ChoiceNeeded, match=r"Bayer mosaic, probably GRBG or GBRG.*--bayer"):
        srcore.load(tmp_path)
    picture = srcore.super_resolve(srcore.load(tmp_path, bayer="GBRG"), Settings(1, "bicubic", reference=0)).image
    np.testing.assert_allclose(picture.mean((0, 1)), scenes[0][1:].mean((0, 1)), atol=1)
    assert not srcore.load(tmp_path, bayer="none").colour


def test_offset_lines_and_colour_frames_are_no_mosaic(tmp_path):
    assert not srcore.load(*save_frames(tmp_path, [photo()[:96] + 20 * (np.arange(96) % 2)[:, None]])).colour
    with pytest.raises(SettingsError, match="in colour already"):
        srcore.load(*save_frames(tmp_path, [photo(colour=True)]), bayer="RGGB")


def save_radiometric(path, kelvin):
    """A JPEG with FLIR's records, for a black body seen from no distance."""
    r1, b, r2, offset = 17000.0, 1400.0, 0.04, -7000
    raw = np.rint(r1 / (r2 * (np.exp(b / kelvin) - 1)) - offset).astype("<u2")
    data = struct.pack("<3H26x", 2, *raw.shape[::-1]) + raw.tobytes()
    camera = bytearray(2500)
    struct.pack_into("<3H", camera, 0, 2, *raw.shape[::-1])
    struct.pack_into("<6f4xf", camera, 32, 1, 0, 293, 293, 293, 1, 0.5)
    struct.pack_into("<3f12x5f", camera, 88, r1, b, 1, 0.0066, 0.0126, -0.0023, -0.0067, 1.9)
    struct.pack_into("<if", camera, 776, offset, r2)
    records = struct.pack(">4s16x3I32x", b"FFF", 100, 64, 8)
    records += struct.pack(">2H4I12x", 1, 2, 100, 1, 320, len(data))
    records += struct.pack(">2H4I12x", 32, 1, 100, 1, 320 + len(data), len(camera)) + bytes(6 * 32)
    segment = b"FLIR\0\1\0\0" + records + data + camera
    Image.new("RGB", (64, 48), "orange").save(picture := io.BytesIO(), "JPEG")
    jpeg = picture.getvalue()
    path.write_bytes(jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(segment) + 2) + segment + jpeg[2:])
    return path


def test_a_radiometric_jpeg_gives_temperatures_or_is_named_as_a_preview(tmp_path, monkeypatch):
    kelvin = np.linspace(290, 320, 12 * 16).reshape(12, 16)
    burst = srcore.load(path := save_radiometric(tmp_path / "a.jpg", kelvin))
    assert (burst.metadata.unit, burst.notes) == ("°C", ())
    np.testing.assert_allclose(burst.read(0).pixels, kelvin - 273.15, atol=0.02)
    assert srcore.load(path, preview=True).shape == (48, 64)
    monkeypatch.setattr(flir, "find_spec", lambda _: None)
    assert "previews, not as temperatures" in srcore.load(path).notes[0]


def test_frames_a_few_pixels_apart_in_size_are_used(tmp_path):
    frames = frames_of(shoot(frames=6))
    save_frames(tmp_path, [frame[: 47 - k % 3 + k // 5 * 3, : 56 - k] for k, frame in enumerate(frames)])
    burst = srcore.load(tmp_path)
    assert (burst.shape, len(register(burst).used)) == ((47, 56), 6)
    assert burst.read(2).valid.sum() == 45 * 54


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("5,2,3,4,9\nERR,2,3,4,9\n5,2,3,4,9\n", "line 2, column 1 is not a number: 'ERR'"),
        ("5,2,3,4,9\n5,2,3,4,9\n5,>150,>150,>150,9\n", "line 3, column 2"),
        ("ERR,ERR,ERR,ERR\n5,2,3,4\n5,2,3,4\n", "line 1, column 1"),
        ("5,2,3,4\n5,inf,3,4\n5,2,3,4\n", "line 2 has a value that is infinite"),
    ],
)
def test_a_cell_that_cannot_be_read_is_reported(tmp_path, text, words):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=words):
        srcore.load(tmp_path / "a.csv")


def test_a_grid_keeps_an_edge_that_was_not_measured(tmp_path):
    (tmp_path / "a.csv").write_text("nan,nan,nan,nan,nan\n" + "nan,5,2,7,4\n" * 3)
    assert srcore.load(tmp_path / "a.csv").read(0).valid.tolist() == [[False] * 5] + [[False] + [True] * 4] * 3


def test_a_cube_over_the_limit_is_refused_from_its_header_and_a_part_of_it_loads(tmp_path):
    sizes = {"NAXIS": 3, "NAXIS1": 8, "NAXIS2": 8, "NAXIS3": 2_000_000_000}
    header = fits.Header({"SIMPLE": True, "BITPIX": 8} | sizes).tostring().encode()
    (tmp_path / "a.fits").write_bytes(header + np.repeat(np.arange(45, dtype=np.uint8), 64).tobytes())
    with pytest.raises(InputError, match="2000000000 frames are over the limit"):
        srcore.load(tmp_path / "a.fits")
    assert srcore.load(tmp_path / "a.fits", first=7, last=8).read(1).pixels.mean() == 8


@pytest.mark.parametrize("name", ["a.mat", "a.csv"])
def test_arrays_and_grids_over_the_limit_are_not_decoded(tmp_path, monkeypatch, name):
    scipy.io.savemat(tmp_path / "a.mat", {"frames": np.ones((20, 30, 2))})
    np.savetxt(tmp_path / "a.csv", np.ones((20, 30)), "%d", ";")
    monkeypatch.setattr(limits, "MOST_FRAME_PIXELS", 599)
    monkeypatch.setattr(scipy.io, "loadmat", None)
    monkeypatch.setattr(csv_grid, "_grid", None)
    with pytest.raises(InputError, match="30x20 is over the limit"):
        srcore.load(tmp_path / name)
