import struct
from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

import srcore
from media import encode, even_yuv, numbered, numbers_in, save_ser
from scenes import frames_of, photo, rms, shoot, solve
from srcore import Box, Burst, InputError, Metadata, Settings
from srcore.io.video import probe_video
from srcore.io.writers.sequences import sequence_writer
from srcore.jobs import finish
from srcore.lab import Bench, run_experiment, video
from srcore.reports.outputs import OUTPUTS, Run

UNEVEN = [33 * k if k < 30 else 990 + 80 * (k - 30) + 9 * (k % 3) for k in range(60)]
QUIET_HEVC = {"x265-params": "log-level=none:keyint=10"}


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.flv"])
def test_frames_are_numbered_and_timed_by_their_timestamps(tmp_path, name):
    path = encode(tmp_path / name, numbered(60), times=UNEVEN, options={"g": "10"})
    assert probe_video(path).frames == 60
    assert numbers_in(srcore.load(path)) == list(range(60))
    for first in (9, 10, 41, 57):
        part = srcore.load(path, first=first, last=first + 2, step=2)
        assert numbers_in(part) == [first, first + 2]
        assert part.times == pytest.approx([UNEVEN[first] / 1000, UNEVEN[first + 2] / 1000])


@pytest.mark.parametrize(
    ("name", "container", "codec", "options"),
    [
        ("a.h264", "h264", "libx264", {"g": "10"}),
        ("a.265", "hevc", "libx265", QUIET_HEVC),
        ("a.mjpeg", "mjpeg", "mjpeg", {}),
        ("a.asf", "asf", "wmv2", {}),
        ("a.avi", "avi", "libx264", {"g": "10"}),
        ("a.mpg", "mpeg", "mpeg2video", {"bf": "2"}),
        ("misnamed.mp4", "h264", "libx264", {}),
        ("channel1.rec", "hevc", "libx265", QUIET_HEVC),
    ],
)
def test_recorders_streams_are_read_whatever_their_suffix(tmp_path, name, container, codec, options):
    path = encode(tmp_path / name, numbered(30), codec, container=container, options=options)
    assert numbers_in(srcore.load(path)) == list(range(30))
    assert numbers_in(srcore.load(path, first=17, last=18)) == [17, 18]


def test_a_dav_recording(tmp_path):
    with av.open(str(encode(tmp_path / "a.h264", numbered(6), options={"bf": "0"}))) as raw:
        packets = [bytes(packet) for packet in raw.demux() if packet.size]
    with (tmp_path / "a.dav").open("wb") as file:
        for k, data in enumerate(packets):
            extension = bytes([0x80, 0, 10, 4, 0x81, 0, 8, 25])  # the size in eighths; H.264 at 25 a second
            length = 24 + len(extension) + len(data) + 8
            header = struct.pack(
                "<4s4BIIIH2B", b"DHAV", 0xFC if k else 0xFD, 0, 0, 0, k, length, 0x60420000, 40 * k, 8, 0
            )
            file.write(header + extension + data + b"dhav" + struct.pack("<I", length))
    assert numbers_in(srcore.load(tmp_path / "a.dav")) == list(range(6))


@pytest.mark.parametrize("name", ["list.mp4", "list.m3u8", "list"])
@pytest.mark.parametrize(
    "text",
    ["ffconcat version 1.0\nfile a.ts\n", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\na.ts\n#EXT-X-ENDLIST\n"],
)
def test_a_playlist_is_refused(tmp_path, name, text):
    encode(tmp_path / "a.ts", numbered(5))
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=r"not a video|does not read"):
        srcore.load(tmp_path / name)


def remux(path, new, change):
    with av.open(str(path)) as source, av.open(str(new), "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for k, packet in enumerate(packet for packet in source.demux() if packet.size):
            change(k, packet)
            packet.stream = stream
            target.mux(packet)
    return new


def test_a_trimmed_clip_starts_where_a_player_does(tmp_path):
    def trim(_, packet):
        packet.pts -= 7 * packet.duration
        packet.dts -= 7 * packet.duration

    path = remux(encode(tmp_path / "a.mp4", numbered(20), options={"bf": "0"}), tmp_path / "b.mp4", trim)
    assert numbers_in(srcore.load(path)) == list(range(7, 20))
    assert numbers_in(srcore.load(path, first=3, last=3)) == [10]


def test_a_held_last_frame_is_one_frame(tmp_path):
    def hold(k, packet):
        packet.duration *= 50 if k == 11 else 1

    path = remux(encode(tmp_path / "a.mp4", numbered(12), options={"bf": "0"}), tmp_path / "b.mp4", hold)
    assert numbers_in(srcore.load(path)) == list(range(12))


def test_each_size_of_a_clip_can_be_loaded(tmp_path):
    parts = [encode(tmp_path / "a.h264", frames).read_bytes() for frames in (numbered(4), numbered(9, 64, 160))]
    (tmp_path / "both.h264").write_bytes(b"".join(parts))
    later = srcore.load(tmp_path / "both.h264", first=6)
    assert (later.shape, numbers_in(later)) == ((64, 160), list(range(2, 9)))
    with pytest.raises(InputError, match="frame 4: it is 160x64"):
        srcore.load(tmp_path / "both.h264").read(4)


@pytest.mark.parametrize(("order", "parity"), [("tff", 0), ("bff", 1)])
@pytest.mark.parametrize(("name", "codec"), [("a.mkv", "libx264"), ("a.m2v", "mpeg2video")])
def test_fields_are_frames_in_the_order_in_which_they_were_taken(tmp_path, order, parity, name, codec):
    fields = numbered(6)
    woven = fields[0::2].copy()
    woven[:, 1 - parity :: 2] = fields[1::2, 1 - parity :: 2]
    burst = srcore.load(
        encode(tmp_path / name, woven, codec, options={"flags": "+ildct+ilme"}, filters=("setfield", order))
    )
    assert numbers_in(burst) == list(range(6))
    assert [burst.read(k).valid[parity, 0] for k in range(6)] == [True, False] * 3
    assert burst.times == pytest.approx(np.arange(6) / 50)


@pytest.mark.parametrize(
    ("matrix", "shown"),
    [
        ((-1, 0, 0, 1), np.fliplr),
        ((1, 0, 0, -1), np.flipud),
        ((0, 1, 1, 0), np.transpose),
        ((0, -1, -1, 0), lambda picture: picture.T[::-1, ::-1]),
    ],
)
def test_a_mirrored_clip_is_shown_as_its_matrix_says(tmp_path, matrix, shown):
    a, b, c, d = (entry << 16 for entry in matrix)
    picture = photo()[:32, :48].astype(np.uint8)
    whole = (a, b, 0, c, d, 0, 0, 0, 1 << 30)
    path = encode(tmp_path / "a.mp4", [picture], options={"crf": "0"}, prepare=lambda s: s.set_display_matrix(whole))
    np.testing.assert_allclose(srcore.load(path).read(0).pixels, shown(picture), atol=2)


@pytest.mark.parametrize(("shape", "codes"), [((720, 1280), (149, 74, 64)), ((480, 640), (131, 81, 69))])
def test_an_untagged_clip_has_the_colours_usual_for_its_size(tmp_path, shape, codes):
    path = encode(tmp_path / "a.mkv", [even_yuv(codes, "yuv420p", shape)], "ffv1")
    np.testing.assert_allclose(srcore.load(path).read(0).pixels[9, 9], (40, 200, 40), atol=2)


def test_ten_bit_white_is_white(tmp_path):
    burst = srcore.load(encode(tmp_path / "a.mkv", [even_yuv((940, 512, 512), "yuv420p10le")], "ffv1"))
    assert burst.read(0).pixels.min() == burst.metadata.white == 65535


@pytest.mark.parametrize(("transfer", "grey_card", "white_card"), [(18, 0.38, 0.75), (16, 0.38, 0.58)])
def test_hdr_is_shown_as_an_ordinary_screen_would(tmp_path, transfer, grey_card, white_card):
    def tag(stream):
        stream.codec_context.color_trc = transfer
        stream.codec_context.color_primaries = stream.codec_context.colorspace = 9

    frames = [even_yuv((64 + round(876 * signal), 512, 512), "yuv420p10le") for signal in (grey_card, white_card, 1)]
    burst = srcore.load(encode(tmp_path / "a.mkv", frames, "ffv1", prepare=tag))
    grey, white, peak = (burst.read(k).pixels.mean() / 257 for k in range(3))
    assert grey == pytest.approx(101, abs=3)  # 26 cd/m² of 203, in sRGB
    assert 230 < white < peak <= 255


def test_non_square_pixels_come_out_in_their_true_shape(tmp_path):
    def squeeze(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    burst = srcore.load(encode(tmp_path / "a.mp4", numbered(2, 48, 40), prepare=squeeze))
    result = srcore.super_resolve(burst, Settings(zoom=2, method="bicubic"))
    found = {}
    for kind, name in (("output", "o.png"), ("output", "o.jpg"), ("output", "o.tif"), ("aligned", "o.mp4")):
        OUTPUTS[kind].write(tmp_path / name, Run(burst, result))
        written = srcore.load(tmp_path / name)
        found[name] = written.shape, written.metadata.pixel_aspect
    assert found == {"o.png": ((96, 160), 1), "o.jpg": ((96, 160), 1), "o.tif": ((96, 80), 2), "o.mp4": ((48, 80), 1)}


def test_a_clip_of_one_picture_is_told_so(tmp_path):
    still = srcore.load(encode(tmp_path / "a.mkv", [numbered(6)[5]] * 4, "ffv1"))
    assert "a single picture" in still.notes[0]
    assert not srcore.load(encode(tmp_path / "b.mkv", numbered(4), "ffv1")).notes


def test_animations_keep_their_depth_and_their_times(tmp_path):
    deep = (250 * photo()[:20, :30]).astype(np.uint16)
    Image.fromarray(deep).save(tmp_path / "a.png", save_all=True, append_images=[Image.fromarray(deep[::-1])])
    np.testing.assert_array_equal(srcore.load(tmp_path / "a.png").read(1).pixels, deep[::-1])
    first, *rest = map(Image.fromarray, numbered(3))
    first.save(tmp_path / "a.gif", save_all=True, append_images=rest, duration=[100, 250, 40])
    later = srcore.load(tmp_path / "a.gif", first=1)
    assert (numbers_in(later), later.times) == ([1, 2], pytest.approx((0.1, 0.35)))


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("flag", [0, 1])
@pytest.mark.parametrize(("scale", "count", "white"), [(1, None, 4095), (1, 0, 4095), (16, 50, 65520)])
def test_ser_files_are_read_by_their_data(tmp_path, order, flag, scale, count, white):
    frames = (np.rint(16 * np.array(frames_of(shoot(frames=3)))).clip(0, 4095) * scale).astype(order + "u2")
    burst = srcore.load(save_ser(tmp_path / "a.ser", frames, flag=flag, depth=12, count=count))
    np.testing.assert_array_equal([burst.read(k).pixels for k in range(len(burst))], frames)
    assert (burst.metadata.white, bool(burst.notes)) == (white, count == 50)


def test_ser_colours_and_times(tmp_path):
    frames = np.array([photo(colour=True)[k : k + 20, :30] for k in range(3)], np.uint8)
    trailer = struct.pack("<3q", *(6 * 10**17 + ticks for ticks in (0, 200_000, 700_000)))
    burst = srcore.load(save_ser(tmp_path / "a.ser", frames[..., ::-1], 101, depth=8, count=0, trailer=trailer))
    np.testing.assert_array_equal(burst.read(2).pixels, frames[2])
    assert burst.times == pytest.approx((0, 0.02, 0.07))


def test_written_video_keeps_the_times_the_colours_and_every_pixel(tmp_path):
    times = (7.0, 7.1, 7.15, 7.4, 7.5)
    picture = np.full((721, 1281, 3), (40, 200, 40), np.uint8)
    with sequence_writer(tmp_path / "a.mp4", replace(Burst.from_arrays([picture] * 5), times=times), 1) as write:
        for k in (0, 1, 3, 4):
            write(picture, k)
    written = srcore.load(tmp_path / "a.mp4")
    assert (written.times, written.shape) == (pytest.approx((0, 0.1, 0.4, 0.5)), (722, 1282))
    assert probe_video(tmp_path / "a.mp4").seconds == pytest.approx(0.6)
    np.testing.assert_allclose(written.read(3).pixels[9, 9], (40, 200, 40), atol=3)


def test_times_are_in_the_reports(tmp_path):
    frames = np.rint(frames_of(shoot(frames=4))).clip(0, 255).astype(np.uint8)
    burst = srcore.load(encode(tmp_path / "a.mkv", frames, "ffv1", times=[0, 40, 61_250, 61_300]))
    result = solve(burst)
    for name, words in (("a.json", '"time": 61.25'), ("a.csv", ",61.25,"), ("a.html", "<td>1:01.250</td>")):
        srcore.save(tmp_path / name, burst, result)
        assert words in (tmp_path / name).read_text("utf-8")


def test_a_sharpened_clip_follows_its_region(monkeypatch):
    monkeypatch.setattr(video, "STRETCH", 4)
    scenes = [photo()[k : k + 120, 4 * k : 4 * k + 150] for k in range(9)]
    burst = Burst.from_arrays(
        [shoot(s, k, frames=1, shape=(40, 50)).burst.read(0).pixels for k, s in enumerate(scenes)]
    )
    pictures = {}
    settings = Settings(reference=6, region=Box(8, 8, 24, 20))
    finish(video.sharpen_clip(burst, settings, 0.002, pictures.__setitem__))
    subject = scenes[6][24:84, 24:96]
    assert max(rms(pictures[k] - subject, 4) for k in range(9)) < 0.5 * rms(scenes[5][24:84, 24:96] - subject, 4)


def test_a_sharpened_clip_follows_local_motion():
    import cv2

    y, x = np.mgrid[:144, :168].astype(np.float32)
    bends = [(x + 0.9 * k * np.sin(y / 30), y + 0.7 * k * np.cos(x / 30)) for k in range(6)]
    scenes = [cv2.remap(photo().astype("f4"), across + 9, down + 9, cv2.INTER_CUBIC) for across, down in bends]
    burst = Burst.from_arrays([shoot(scene, k, frames=1).burst.read(0).pixels for k, scene in enumerate(scenes)])
    errors = {}
    for flow in ("on", "off"):
        pictures = {}
        finish(video.sharpen_clip(burst, Settings(flow=flow), 0.002, pictures.__setitem__))
        errors[flow] = rms(pictures[5] - scenes[5], 12)
    assert errors["on"] < errors["off"]


def test_a_sharpened_clip_has_a_picture_for_a_damaged_frame_and_says_so(tmp_path):
    frames = frames_of(shoot(frames=6))
    whole = Burst.from_arrays(frames, Metadata(white=255))

    def read(k):
        if k in (0, 3):
            raise InputError("it is damaged")
        return whole.read(k)

    findings = finish(run_experiment("video", Bench(Settings(), replace(whole, read=read), saving=tmp_path / "a.tif")))
    written = srcore.load(tmp_path / "a.tif")
    assert (len(written), [row[0] for row in findings.rows]) == (6, [0, 3])
    np.testing.assert_array_equal(written.read(3).pixels, written.read(2).pixels)
