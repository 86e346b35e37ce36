import base64
import dataclasses
import hashlib
import json
import shutil
import typing
from pathlib import Path

import numpy as np
import pytest
import tifffile

import srcore
from media import encode, mosaic_of, numbered, numbers_in
from scenes import frames_of, photo, rms, save_frames, shoot, solve
from srcore import Box, InputError, pipeline
from srcore.estimates import Registration
from srcore.inference.reconstruct.bicubic import enlarge
from srcore.io.project.arrays import StoredArray
from srcore.io.project.files import Project, open_project, read_project, save_project, sha256
from srcore.io.project.schema import StoredRegistration, StoredSettings
from srcore.io.project.stored_notebook import StoredNotebook, StoredPin
from srcore.io.project.stored_source import StoredSource
from srcore.io.source import Source
from srcore.jobs import finish
from srcore.notebook import Notebook, Pin
from srcore.settings import Settings, Stroke

VERSION_1 = Path(__file__).parent / "version-1"
VERSION_2 = Path(__file__).parent / "version-2"


@pytest.fixture
def saved(tmp_path):
    folder = tmp_path / "work"
    frames = frames_of(shoot(frames=8, shift=3))
    for frame in frames:
        frame[10, 10] = 255
    save_frames(folder / "frames", frames)
    burst = srcore.load(folder / "frames")
    result = solve(burst, flow="on", strokes=(Stroke(((3.0, 4.0),), 2.0),), region=Box(4, 4, 40, 36))
    project = Project(Source((folder / "frames",)), result.settings, result.registration, {"tab": "Compare"})
    finish(save_project(folder / "a.srgui", project, burst))
    return folder, result


def test_a_moved_project_gives_the_same_pixels(saved):
    folder, result = saved
    assert str(folder) not in (folder / "a.srgui").read_text()
    project, burst, changed = finish(open_project(folder.rename(folder.with_name("moved")) / "a.srgui"))
    assert (changed, project.settings, project.view) == ([], result.settings, {"tab": "Compare"})
    np.testing.assert_array_equal(
        finish(pipeline.reconstruct(burst, project.settings, project.registration)).image, result.image
    )


def test_changed_and_missing_inputs_are_reported(saved):
    folder, _ = saved
    shutil.copy(folder / "frames/frame1.png", folder / "frames/frame2.png")
    (folder / "frames/frame8.png").unlink()
    project, _, changed = finish(open_project(folder / "a.srgui"))
    assert (changed, project.registration) == (["frame2.png", "frame8.png"], None)


def test_a_newer_version_is_refused(tmp_path):
    (tmp_path / "a.srgui").write_text('{"srgui_project": 3, "project": {"anything": []}}')
    with pytest.raises(InputError, match="newer srgui"):
        read_project(tmp_path / "a.srgui")


def assert_holds(value, stored):
    """Everything in a project's JSON is in the object that was made from it."""
    if isinstance(stored, dict) and "base64" in stored:
        expected = np.frombuffer(base64.b64decode(stored["base64"]), stored["type"]).reshape(stored["shape"])
        np.testing.assert_array_equal(value, expected)
    elif isinstance(stored, dict):
        for name, part in stored.items():
            assert_holds(getattr(value, name), part)
    elif isinstance(stored, list):
        for own, part in zip(value, stored, strict=True):
            assert_holds(own, part)
    else:
        assert (value.name if isinstance(value, Path) else value) == stored


def test_the_version_1_file_opens_whole():
    project, burst, changed = finish(open_project(VERSION_1 / "project.srgui"))
    stored = json.loads((VERSION_1 / "project.srgui").read_text())["project"]
    assert (changed, len(burst), project.view) == ([], 8, stored["view"])
    for part in ("source", "settings", "registration"):
        assert_holds(getattr(project, part), stored[part])
    assert project.registration.frames[6].reason_kind == "excluded"


def test_the_version_2_file_opens_whole():
    project, burst, changed = finish(open_project(VERSION_2 / "project.srgui"))
    stored = json.loads((VERSION_2 / "project.srgui").read_text("utf-8"))["project"]
    assert (changed, len(burst), project.view, len(project.pins)) == ([], 6, stored["view"], 1)
    assert stored["pins"][0].pop("hashes") == []
    for part in ("source", "settings", "registration", "notebook", "pins", "trace"):
        assert_holds(getattr(project, part), stored[part])


@pytest.mark.parametrize("folder", [VERSION_1, VERSION_2])
def test_an_old_file_gives_nearly_the_picture_that_its_release_made(folder):
    project, burst, _ = finish(open_project(folder / "project.srgui"))
    released = tifffile.imread(folder / "released.tif")
    result = finish(pipeline.reconstruct(burst, project.settings, project.registration))
    assert rms(result.image - released) < 0.5 * rms(enlarge(burst, result.grid, 0) - released)


def field_names(kind):
    """The dotted name of every field in a type, however deep."""
    if not (dataclasses.is_dataclass(kind) or hasattr(kind, "__struct_fields__")):
        return {name for part in typing.get_args(kind) for name in field_names(part)}
    hints = {} if kind is StoredArray else typing.get_type_hints(kind)
    return {*hints, *(f"{name}.{inner}" for name, hint in hints.items() for inner in field_names(hint))}


@pytest.mark.parametrize(
    ("kind", "stored"), [(Settings, StoredSettings), (Registration, StoredRegistration), (Source, StoredSource)]
)
def test_the_stored_schema_drops_no_field(kind, stored):
    assert field_names(kind) == field_names(stored)


def test_the_stored_notebook_and_pins_drop_no_field():
    assert field_names(Notebook) == field_names(StoredNotebook)
    assert field_names(Pin) == field_names(StoredPin) - {"hashes"}


def test_line_endings_do_not_count_as_damage(tmp_path):
    (tmp_path / "a.srgui").write_bytes((VERSION_1 / "project.srgui").read_bytes().replace(b"\n", b"\r\n"))
    assert read_project(tmp_path / "a.srgui").settings.zoom == 2.5


def test_a_damaged_project_is_unchanged_or_ends_in_a_clear_error(tmp_path):
    whole, rng, path = (VERSION_1 / "project.srgui").read_bytes(), np.random.default_rng(0), tmp_path / "a.srgui"
    settings, refused = read_project(VERSION_1 / "project.srgui").settings, 0
    for trial in range(300):
        at = rng.integers(len(whole))
        path.write_bytes(
            whole[:at] + [b"", rng.bytes(1) + whole[at + 1 :], whole[at + 9 :], b"7" + whole[at:]][trial % 4]
        )
        try:
            assert read_project(path).settings == settings
        except InputError as error:
            refused += 1
            assert str(error).startswith("a.srgui: ")
    assert refused > 200


def as_version_1(folder, source, settings):
    """Opens a project as release 0.1.0 would have saved it, with estimates for its eight frames."""
    document = json.loads((VERSION_1 / "project.srgui").read_text())
    project = document["project"]
    project["source"] |= source
    project["settings"] |= settings
    project["hashes"] = {name: sha256(folder / name) for name in source["paths"]}
    document["checksum"] = hashlib.sha256(json.dumps(project, separators=(",", ":")).encode()).hexdigest()
    (folder / "old.srgui").write_text(json.dumps(document))
    project, burst, changed = finish(open_project(folder / "old.srgui"))
    assert not changed
    return project, burst


def test_a_version_1_project_keeps_its_frames_of_an_uneven_clip(tmp_path):
    encode(tmp_path / "a.mp4", numbered(60), times=[20 * k if k < 30 else 600 + 60 * (k - 30) for k in range(60)])
    project, burst = as_version_1(tmp_path, {"paths": ["a.mp4"], "first": 10, "last": 17}, {})
    # That release took frame 10 to be the one at ten times the mean period.
    assert (numbers_in(burst), project.source.first) == (list(range(19, 27)), 19)
    assert project.registration
    assert not burst.notes


def test_a_version_1_project_of_a_mirrored_clip_keeps_its_places_and_estimates_afresh(tmp_path):
    frames = [photo()[k : k + 32, :48].astype(np.uint8) for k in range(8)]
    flip = (1 << 16, 0, 0, 0, -1 << 16, 0, 0, 0, 1 << 30)
    encode(tmp_path / "a.mp4", frames, options={"crf": "0"}, prepare=lambda stream: stream.set_display_matrix(flip))
    source = {"paths": ["a.mp4"], "crop": {"x": 2, "y": 2, "width": 40, "height": 24}}
    project, burst = as_version_1(tmp_path, source, {"region": {"x": 4, "y": 1, "width": 20, "height": 10}})
    np.testing.assert_allclose(burst.read(0).pixels[project.settings.region.slices], frames[0][12:2:-1, 6:26], atol=2)
    assert (project.registration, project.settings.zoom, project.settings.nudges[0].dy) == (None, 2.5, 0.5)
    assert "estimated afresh" in burst.notes[0]


def test_a_version_1_project_keeps_the_fields_that_it_named(tmp_path):
    fields = numbered(8, 576, 720)
    woven = fields[0::2].copy()
    woven[:, 0::2] = fields[1::2, 0::2]
    encode(tmp_path / "a.dv", woven, "dvvideo", filters=("setfield", "bff"))
    project, burst = as_version_1(tmp_path, {"paths": ["a.dv"]}, {})
    assert burst.read(project.settings.reference).valid[0, 0]  # That release put the top field first.
    assert (project.settings.excluded, project.registration) == ((7,), None)


def test_a_version_1_project_is_not_asked_for_a_plane_or_a_mosaic(tmp_path):
    stack = np.tile(mosaic_of(photo(colour=True)[:64, :64]).astype(np.uint8), (4, 2, 1, 1))
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, metadata={"axes": "TZYX"})
    project, burst = as_version_1(tmp_path, {"paths": ["a.tif"]}, {})
    assert (len(burst), burst.colour, bool(project.registration)) == (8, False, True)
