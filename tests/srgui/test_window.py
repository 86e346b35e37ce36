import threading
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QMessageBox

from driving import (
    LEFT,
    choose,
    drag,
    drag_on_picture,
    drag_slider,
    drop,
    name_file,
    open_dialog,
    pause,
    press,
    settle,
    show_dock,
    wait_until,
)
from media import mosaic_of
from scenes import frames_of, photo, rms, save_clip, save_frames, shoot, texture
from srcore import Box, Burst, Metadata, Settings, pipeline
from srcore.levels import quantised
from srcore.simulate import Camera
from srgui.cli.main import run_command_line
from srgui.layers import Layer, Placement
from srgui.session import Loaded
from srgui.views.clip_dialog import ClipDialog
from srgui.views.dialogs import FindingsDialog, Form
from srgui.views.viewer import MODES


@pytest.fixture
def held(app):
    """A run that is waiting inside a read until `release` is set."""
    burst, reading, release, armed = shoot().burst, threading.Event(), threading.Event(), []

    def read(k):
        if armed and k == 5:
            reading.set()
            release.wait(30)
        return burst.read(k)

    app.session.load(Loaded("held", replace(burst, read=read), settings=Settings(reference=0)))
    settle(app)
    armed.append(True)
    press(app, "run")
    wait_until(reading.is_set)
    yield release
    release.set()


def test_the_whole_journey(loaded, tmp_path, monkeypatch):
    app, session, window = loaded, loaded.session, loaded.window
    QTest.mouseClick(window.controls.add_patch, LEFT)
    (patch,) = session.settings.patches
    drag_on_picture(app, patch.centre, (patch.centre[0] + 6, patch.centre[1] - 5))
    assert session.settings.patches == (replace(patch, x=patch.x + 6, y=patch.y - 5),)
    drag_slider(window.controls.knobs["prior_variance"].slider, 0.8)
    assert 0.1 < session.settings.prior_variance < 0.5

    # The run waits half way, so that the plots are seen to grow however fast it is.
    seen, stage = threading.Event(), pipeline.motion_and_camera
    monkeypatch.setattr(pipeline, "motion_and_camera", lambda *given: seen.wait(60) and stage(*given))
    press(app, "run")
    wait_until(lambda: len(window.convergence.width_curve.getData()[0]))
    so_far = len(window.convergence.width_curve.getData()[0])
    wait_until(lambda: window.viewer.canvas.left)
    first = window.viewer.canvas.layer
    assert (session.result, window.viewer.note.text()) == (None, "A first picture, from the estimates so far.")
    seen.set()
    settle(app)
    assert len(window.convergence.width_curve.getData()[0]) > so_far
    assert window.viewer.tab == "Compare"
    whole = Box.of(session.result.grid.shape)
    early, bicubic = (rms(layer.values(whole) - session.result.image) for layer in (first, window.viewer.canvas.left))
    assert 0 < early < 0.6 * bicubic

    press(app, "export_output")
    name_file(app, tmp_path / "sharp.tif")
    settle(app)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "sharp.tif"), session.result.image)

    note = window.viewer.note
    folded = note.text(), note.details.isVisible()
    QTest.mouseClick(note.more, LEFT)
    assert (note.details.text(), note.details.isVisible()) == (session.result.verdict.sentence, True)
    assert folded == (session.result.verdict.headline, False)
    assert note.text().startswith("Real detail was gained")


@pytest.mark.parametrize(("name", "share"), [("prior_variance", 0.2), ("prior_length", 0.8), ("noise", 0.8)])
def test_a_slider_changes_picture_and_evidence_and_can_be_undone(done, name, share):
    before, drafts = done.session.result, []
    done.running.draft_changed.connect(lambda: drafts.append(done.running.draft))
    drag_slider(done.window.controls.knobs[name].slider, share)
    settle(done)
    after = done.session.result
    assert drafts
    assert rms(after.image - before.image) > 0.5
    assert abs(after.registration.log_evidence - before.registration.log_evidence) > 1
    done.window.commands["undo"].trigger()
    assert done.session.settings == before.settings
    assert done.window.controls.knobs[name].auto.isChecked()
    settle(done)
    np.testing.assert_array_equal(done.session.result.image, before.image)


def test_moving_the_patch_changes_the_estimates(done):
    QTest.mouseClick(done.window.controls.add_patch, LEFT)
    settle(done)
    before, (patch,) = done.session.registration.values, done.session.settings.patches
    drag_on_picture(done, patch.centre, (patch.centre[0] - 12, patch.centre[1] + 9))
    settle(done)
    assert done.session.registration.patches == done.session.settings.patches != (patch,)
    assert abs(done.session.registration.values.psf_width - before.psf_width) > 1e-3


def test_without_live_a_result_is_marked_outdated(done):
    done.window.controls.live.setChecked(False)
    done.window.controls.zoom.setValue(2)
    settle(done)
    assert done.window.viewer.note.text().startswith("Outdated")


def test_stop(app, held):
    press(app, "stop")
    assert not app.window.commands["stop"].isEnabled()
    held.set()
    app.running.lane.wait()
    settle(app)
    assert app.session.result is app.session.registration is None


def test_loading_new_frames_during_a_run(app, held, folder):
    drop(app, folder)
    wait_until(lambda: app.session.loaded.name == "burst")
    held.set()
    app.running.lane.wait()
    settle(app)
    assert (len(app.session.burst), app.session.result, len(app.session.trace)) == (6, None, 0)


def test_closing_during_a_run(app, held):
    threading.Timer(0.1, held.set).start()
    app.window.close()
    wait_until(app.window.isHidden)
    assert not any(lane.is_busy for lane in app.lanes)


def test_closing_with_unsaved_work_asks_first(done):
    done.window.close()
    open_dialog(done, QMessageBox).button(QMessageBox.StandardButton.Cancel).click()
    pause(0.05)
    assert done.window.isVisible()
    done.window.close()
    open_dialog(done, QMessageBox).button(QMessageBox.StandardButton.Discard).click()
    wait_until(done.window.isHidden)


def test_every_view_and_panel_shows_something(done):
    window = done.window
    done.session.select(next(k for k in range(6) if k != done.session.reference))
    for tab, modes in MODES.items():
        window.viewer.show_tab(tab)
        for mode in modes.values():
            window.viewer.canvas.show_layer(None)
            choose(window.viewer.modes, mode)
            settle(done)
            layer = window.viewer.canvas.layer
            assert layer.shades(Box.of(layer.placement.shape), 1).std() > 0 or mode == "weights"
    for n in range(window.panels.count()):
        window.panels.setCurrentIndex(n)
        settle(done)
    assert (len(window.phases.dots.data), window.table.model().rowCount()) == (6, 6)


def test_the_value_under_the_pointer_comes_with_its_error_bar(done):
    window = done.window
    window.viewer.show_tab("Result")
    settle(done)
    window.viewer.canvas.hovered.emit((10.1, 20.1))
    assert f"{done.session.result.image[60, 30]:.4g} ± " in window.status.readout.text()


def test_a_click_in_the_explorer_sets_the_value(done):
    explorer = done.window.explorer
    done.window.panels.setCurrentWidget(explorer)
    choose(explorer.name, "noise")
    settle(done)
    x, y = explorer.curve.getData()
    QTest.mouseClick(
        explorer.holder.viewport(),
        LEFT,
        pos=explorer.holder.mapFromScene(explorer.plot.vb.mapViewToScene(QPointF(x[11], y[11]))),
    )
    assert done.session.settings.noise == pytest.approx(10 ** x[11], rel=0.03)


def test_regions_masks_and_nudges_are_drawn_with_the_mouse(loaded):
    session, viewer = loaded.session, loaded.window.viewer
    choose(loaded.window.controls.area, "region")
    region = session.settings.region
    drag_on_picture(loaded, region.centre, (region.centre[0] + 5, region.centre[1] + 3))
    assert session.settings.region == replace(region, x=region.x + 5, y=region.y + 3)
    choose(loaded.window.controls.area, "corners")
    x, y = session.settings.corners[0]
    drag_on_picture(loaded, (x + 0.5, y + 0.5), (x + 4.5, y + 2.5))
    assert session.settings.corners[0] == pytest.approx((x + 4, y + 2), abs=0.3)
    session.select(k := (session.reference + 1) % 6)
    QTest.mouseClick(viewer.tools["mask"], LEFT)
    drag_on_picture(loaded, (5, 5), (15, 5))
    assert [(stroke.frame, round(stroke.points[-1][0] + 0.5)) for stroke in session.settings.strokes] == [(k, 15)]
    QTest.mouseClick(viewer.tools["nudge"], LEFT)
    drag_on_picture(loaded, (20, 20), (23, 18))
    assert [(nudge.frame, round(nudge.dx), round(nudge.dy)) for nudge in session.settings.nudges] == [(k, 3, -2)]


def test_the_frame_list_gives_reasons_and_takes_ticks(app, tmp_path):
    frames = frames_of(shoot(frames=5))
    app.session.load(Loaded("burst", Burst.from_arrays([*frames, frames[4]]), settings=Settings(reference=0)))
    press(app, "run")
    settle(app)
    show_dock(app, "Frames")
    view, model = app.window.frames.list, app.window.frames.model
    assert "repeats frame 4" in model.data(model.index(5))
    for k in (5, 2):
        QTest.mouseClick(view.viewport(), LEFT, pos=QPoint(10, view.visualRect(model.index(k)).center().y()))
    assert (app.session.settings.forced, app.session.settings.excluded) == ((5,), (2,))


def test_the_paper_preset_plots_its_three_stages(app):
    app.session.load(Loaded("burst", shoot(texture((120, 120)), frames=4, shift=0.4, shape=(24, 24)).burst))
    choose(app.window.controls.preset, "paper")
    press(app, "run")
    settle(app)
    assert app.window.convergence.stage_names == ["Shifts", "Rotations", "PSF width"]


def test_a_project_restores_the_window_and_runs_to_the_same_pixels(done, tmp_path):
    drag_slider(done.window.controls.knobs["noise"].slider, 0.6)
    settle(done)
    done.window.viewer.show_tab("Uncertainty")
    done.session.select(4)
    before = done.session.result
    done.window.commands["save"].trigger()
    name_file(done, tmp_path / "work.srgui")
    settle(done)
    done.window.commands["sample"].trigger()
    settle(done)
    drop(done, tmp_path / "work.srgui")
    settle(done)
    session = done.session
    assert (session.settings, session.frame, done.window.viewer.tab, session.unsaved) == (
        before.settings,
        4,
        "Uncertainty",
        False,
    )
    assert run_command_line(["run", str(tmp_path / "work.srgui"), "-o", str(tmp_path / "again.tif")]) == 0
    for image in (session.result.image, tifffile.imread(tmp_path / "again.tif")):
        np.testing.assert_array_equal(image, before.image)
    done.window.commands["copy_command"].trigger()
    assert f"--noise={before.settings.noise}" in QApplication.clipboard().text()


def test_errors_are_plain_text_and_the_result_is_kept(done, folder):
    result = done.session.result
    done.saving.export("output", folder / "frame1.png")
    settle(done)
    assert "one of the inputs" in done.window.banner.text.text()
    done.session.mark_saved()
    drop(done, folder / "<b>.png")
    settle(done)
    assert "<b>.png" in done.window.banner.text.text()
    assert done.window.banner.text.textFormat() == Qt.TextFormat.PlainText
    assert done.session.result is result


def test_a_long_clip_offers_a_range_before_loading(app, tmp_path):
    drop(app, save_clip(tmp_path / "long.mp4", [np.roll(photo()[:48, :64], k, 1) for k in range(320)]))
    dialog = open_dialog(app, ClipDialog)
    dialog.scrubber.setValue(200)
    settle(app)
    assert dialog.time.text().startswith("frame 200")
    dialog.first.setValue(200)
    dialog.last.setValue(209)
    drag(dialog.canvas.viewport(), dialog.canvas.widget_point((64, 48)), dialog.canvas.widget_point((40, 30)))
    dialog.accept()
    settle(app)
    assert (app.session.burst.labels[0], len(app.session.burst), app.session.burst.shape) == (
        "long.mp4 frame 200",
        10,
        (30, 40),
    )


def test_simulating_experimenting_and_batches(app, folder):
    app.window.commands["simulate"].trigger()
    form = open_dialog(app, Form)
    assert form.height() < 600
    form.editors["frames"].setValue(4)
    choose(form.editors["mosaic"], "GRBG")
    form.editors["interlace"].click()
    form.accept()
    settle(app)
    assert app.session.loaded.simulation.camera == Camera(
        frames=4, blur=0.3536, mosaic="GRBG", interlace=True, shape=(64, 96)
    )
    app.window.commands["lab_noise"].trigger()
    open_dialog(app, Form).accept()
    (dialog := open_dialog(app, FindingsDialog)).close()
    assert "a mixture" in dialog.findings.summary
    (folder.parent / "empty").mkdir()
    app.experimenting.batch(".png", folder.parent)
    assert [row[1] for row in open_dialog(app, FindingsDialog).findings.rows] == ["burst-sr.png", "failed"]


def test_the_window_fits_a_small_screen(done):
    size = done.window.minimumSizeHint()
    assert size.width() <= 1200
    assert size.height() <= 640


def test_random_use_raises_nothing(app, tmp_path):
    from monkey import Monkey

    monkey = Monkey(app, tmp_path, seed=1)
    monkey.run(120)
    assert not monkey.faults


def test_linear_light_looks_on_the_screen_as_it_does_in_an_export():
    light = np.linspace(-100, 70000, 64 * 64, dtype=np.float32).reshape(64, 64)
    shades = Layer(light, Placement(light.shape), (0, 65535), gamma=True).shades(Box.of(light.shape), 1)
    np.testing.assert_array_equal(shades, quantised(light, (0, 65535), "8", gamma=True))
    np.testing.assert_allclose(shades, 255 * (light / 65535).clip(0, 1) ** (1 / 2.2), atol=0.51)


def test_adding_a_dark_frame_keeps_the_work_unsaved_and_undoable(done, tmp_path):
    (dark,) = save_frames(tmp_path / "dark", [np.full((48, 56), 5)])
    done.window.controls.zoom.setValue(2)
    settle(done)
    done.session.mark_saved(tmp_path / "work.srgui")
    done.window.commands["dark"].trigger()
    name_file(done, dark)
    settle(done)
    session = done.session
    assert (session.loaded.source.dark, session.settings.zoom) == (dark, 2)
    assert (session.unsaved, session.can_undo, session.project_path) == (True, True, tmp_path / "work.srgui")


@pytest.mark.parametrize(
    ("metadata", "suffix"),
    [(Metadata(unit="°C"), ".tif"), (Metadata(white=65535), ".tif"), (Metadata(white=255), ".png")],
)
def test_measurements_are_exported_in_a_format_that_keeps_them(app, metadata, suffix):
    app.session.load(
        Loaded("burst", replace(shoot(frames=2).burst, metadata=metadata), settings=Settings(method="bicubic"))
    )
    press(app, "run")
    settle(app)
    press(app, "export_output")
    assert open_dialog(app, QFileDialog).selectedFiles()[0].endswith("burst-sr" + suffix)


def test_a_mosaic_asks_for_its_pattern_which_can_be_changed(app, tmp_path):
    drop(app, *save_frames(tmp_path, [mosaic_of(photo(colour=True)[k : k + 96, :128]) for k in range(3)]))
    open_dialog(app, Form).accept()
    settle(app)
    assert app.session.burst.metadata.bayer == "RGGB"
    app.window.commands["bayer"].trigger()
    form = open_dialog(app, Form)
    choose(form.editors["bayer"], "BGGR")
    form.accept()
    settle(app)
    assert app.session.burst.metadata.bayer == "BGGR"


def test_a_hyperstack_asks_for_its_plane(app, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.ones((4, 3, 16, 16), np.uint16), imagej=True, metadata={"axes": "TZYX"})
    drop(app, tmp_path / "a.tif")
    form = open_dialog(app, Form)
    choose(form.editors["plane"], 2)
    form.accept()
    settle(app)
    assert app.session.burst.labels[3] == "a.tif frame 3, plane 2"


def test_a_clip_shows_its_times_and_its_true_shape(app):
    burst = replace(shoot(frames=3).burst, times=(0, 0.5, 61.25), metadata=Metadata(pixel_aspect=2))
    app.session.load(Loaded("clip", burst))
    app.window.panels.setCurrentWidget(app.window.table)
    settle(app)
    frames = app.window.frames.model
    table = app.window.table.model()
    assert "1:01.250" in frames.data(frames.index(2))
    assert table.data(table.index(2, 1)) == "1:01.250"
    diagonal = app.window.viewer.canvas.widget_point((40, 40)) - app.window.viewer.canvas.widget_point((0, 0))
    assert diagonal.x() / diagonal.y() == pytest.approx(2, rel=0.02)
