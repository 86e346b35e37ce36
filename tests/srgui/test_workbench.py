"""Comparing, measuring, finishing and handing over, with the mouse and the keyboard."""

import csv
import threading
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit, QMessageBox

from driving import (
    LEFT,
    choose,
    click,
    click_on_picture,
    click_row,
    drag,
    drag_on_picture,
    drop,
    name_file,
    open_dialog,
    pick,
    plot_point,
    press,
    rename_row,
    settle,
    show_dock,
    show_panel,
    type_into,
    wait_until,
)
from scenes import frames_of, photo, rms, shoot
from srcore import Box, Burst, Metadata, Settings, pipeline
from srcore.inference.diagnostics.information import ShiftInformation
from srcore.io.project.files import open_project, sha256
from srcore.io.simulations import save_simulation
from srcore.jobs import finish
from srcore.look import Look
from srgui.app import App
from srgui.cli.main import run_command_line
from srgui.session import Loaded


def run(app):
    press(app, "run")
    settle(app)
    return app


@pytest.fixture
def known(app, tmp_path):
    """A run on a simulation that lies on disk with its truth."""
    finish(save_simulation(tmp_path / "known", shoot(frames=6, shape=(32, 40))))
    drop(app, tmp_path / "known")
    settle(app)
    return run(app)


def set_knob(app, name, text):
    type_into(app.window.controls.knobs[name].number, text)
    settle(app)


def whole(layer):
    return layer.values(Box.of(layer.placement.shape))


def column(table, title):
    return [row[table.model().columns.index(title)] for row in table.rows]


def test_pinned_runs_are_scored_compared_and_restored(known):
    window = known.window
    session = known.session
    viewer = window.viewer
    first = session.result
    press(known, "pin")
    set_knob(known, "prior_variance", "0.0005")
    second = session.result
    table = window.runs.table
    assert column(table, "what differs") == ["Contrast A: automatic", "Contrast A: 0.0005"]
    for title in ("log evidence", "held-out (dB)", "PSNR (dB)"):
        learned, too_low = map(float, column(table, title))
        assert learned > too_low, title

    rename_row(table, 1, "{smooth} <b>")
    click_row(table, 0)
    settle(known)
    assert (session.settings, session.is_outdated) == (first.settings, False)
    assert session.result.image is first.image
    click(window.runs.compare)
    settle(known)
    assert viewer.canvas.names == ["{smooth} <b>", "Result"]
    np.testing.assert_array_equal(whole(viewer.canvas.left), second.image)

    choose(viewer.modes, "difference")
    choose(viewer.sides[0], "previous")
    settle(known)
    np.testing.assert_allclose(whole(viewer.canvas.layer), first.image - second.image, atol=1e-4)
    assert f"{rms(first.image - second.image, 0):.3g}" in viewer.note.text()

    choose(viewer.modes, "alternate")
    choose(viewer.sides[0], "truth")
    choose(viewer.sides[1], "stack")
    settle(known)
    assert "Plain stack: PSNR" in viewer.note.text()
    seen = {}
    for name in ("Truth", "Plain stack"):
        wait_until(lambda name=name: viewer.canvas.names == [name])
        seen[name] = np.nan_to_num(whole(viewer.canvas.layer))
    assert rms(first.image - seen["Truth"], 9) < rms(seen["Plain stack"] - seen["Truth"], 9)

    click(window.runs.remove)
    assert [each.pin.name for each in session.pins] == ["{smooth} <b>"]
    window.close()
    open_dialog(known, QMessageBox).button(QMessageBox.StandardButton.Cancel).click()


def test_runs_of_another_zoom_and_reference_are_laid_on_each_other(known):
    session = known.session
    press(known, "pin")
    session.select((session.reference + 1) % 6)
    known.window.controls.live.setChecked(False)
    show_dock(known, "Frames")
    click(known.window.frames.make_reference)
    type_into(known.window.controls.zoom, "2")
    run(known)
    click(known.window.runs.compare)
    settle(known)
    canvas = known.window.viewer.canvas
    assert canvas.layer.placement.zoom == pytest.approx(3)
    assert rms(np.nan_to_num(whole(canvas.left) - whole(canvas.layer)), 12) < 0.15 * session.result.image.std()


def test_a_click_in_a_sweep_takes_that_value(done):
    sweep = done.window.sweep
    show_panel(done, sweep)
    choose(sweep.name, "noise")
    type_into(sweep.lowest, "0.004")
    type_into(sweep.highest, "0.256")
    click(sweep.start)
    settle(done)
    roughness = [np.abs(np.diff(crop.image.astype(float))).mean() for crop in sweep.crops]
    assert (len(roughness), roughness) == (7, sorted(roughness, reverse=True))
    widget, point = plot_point(sweep.plot, 4.5, 0.5)
    QTest.mouseClick(widget, LEFT, pos=point)
    assert done.session.settings.noise == 0.064


def test_a_dragged_patch_tells_how_well_it_would_fix_a_shift(app):
    scene = photo().copy()
    scene[:, : scene.shape[1] // 2] = 128
    app.session.load(Loaded("half", shoot(scene, frames=4, shape=(48, 64)).burst, settings=Settings(reference=0)))
    click(app.window.controls.add_patch)
    settle(app)
    overlays = app.window.viewer.overlays
    said = []
    errors = []

    def look():
        wait_until(overlays.map.isVisible)
        said.append(overlays.patches[0].label.toPlainText())
        errors.append(ShiftInformation.of(app.session.burst, 0, app.session.estimates).error(overlays.patches[0].box))

    for x in (50, 13):
        drag_on_picture(app, app.session.settings.patches[0].centre, (x, 24), meanwhile=look)
    assert said[0] == f"shift ± {errors[0]:.2g} px"
    assert said[1] == "fixes no shift" or float(said[1].split()[2]) > 10 * float(said[0].split()[2])
    assert overlays.map.image[:, 44:].mean() > 0.3 + overlays.map.image[:, :20].mean()
    assert not overlays.map.isVisible()
    assert "Patches only" in app.window.viewer.note.text()
    click(app.window.controls.patches_only)
    assert not app.session.settings.refine
    assert "it matters where they lie" in app.window.viewer.note.text()


def test_patches_plots_camera_and_r_tell_what_was_found(done):
    window = done.window
    known = done.session.result.registration
    trace = done.session.trace
    assert (window.convergence.stage_names[0], trace[0].shifts.any()) == ("No motion", False)
    assert window.convergence.width_curve.getData()[1][-1] == known.values.psf_width
    evidence = window.convergence.evidence_curve.getData()[1]
    assert np.isfinite(evidence).all()
    assert evidence[0] == evidence.min() < evidence[-1] - 1
    assert "Fix γ" in window.controls.knobs["prior_length"].hint.text()

    window.viewer.show_tab("Frame")
    show_panel(done, window.patches)
    widths = [float(cell.split()[0]) for cell in column(window.patches.table, "PSF width γ")]
    assert (len(widths), len(set(widths)) > 1) == (len(known.patches), True)
    assert np.median(widths) == pytest.approx(known.values.psf_width, rel=0.25)
    assert window.viewer.overlays.patches[0].label.toPlainText().startswith("1: γ")
    choose(window.viewer.modes, "drift")
    settle(done)
    assert len(window.viewer.overlays.arrows.xData) > 60

    show_dock(done, "Camera")
    camera = window.camera
    assert not camera.choices["mosaic"].isEnabled()
    assert camera.kernel.image.sum() == pytest.approx(1, abs=0.01)
    assert camera.noise_curve.yData[16] == pytest.approx(known.values.noise * known.intensity.span, rel=0.01)
    peak = camera.kernel.image.max()
    type_into(camera.parts["defocus"].numbers[0], "1.5")
    type_into(camera.parts["gamma"].numbers[0], "2")
    settle(done)
    assert (done.session.result.registration.blur.defocus, camera.parts["gamma"].auto.isChecked()) == (1.5, False)
    assert "a disc of radius 1.50" in camera.facts.text()
    assert camera.kernel.image.max() < peak / 2
    assert camera.tone_curve.yData[16] < 0.4
    assert camera.gain_curve.yData.max() == 1
    type_into(camera.parts["sharpening"].numbers[0], "1.5")
    settle(done)
    assert camera.gain_curve.yData[[0, -1]] == pytest.approx([1, 2.5], abs=0.02)


def test_fixing_the_blur_lets_r_be_learned(done):
    click(done.window.controls.knobs["psf_width"].auto)
    settle(done)
    knob = done.window.controls.knobs["prior_length"]
    assert (knob.hint.isVisible(), done.session.registration.errors.prior_length > 0) == (False, True)


def test_a_long_burst_has_rotations_by_frame_and_nothing_of_it_stays(app, folder):
    app.session.load(Loaded("long", shoot(frames=30, shape=(24, 24)).burst))
    plots = run(app).window.convergence
    assert (plots.rotations.getAxis("bottom").labelText, len(plots.turn_dots.data)) == ("frame", 30)
    app.window.viewer.canvas.hovered.emit((5, 5))
    drop(app, folder)
    settle(app)
    assert (len(plots.dots.data), plots.stage_names, app.window.status.readout.text()) == (0, [], "")
    assert plots.rotations.viewRange()[0][1] < 2


def test_the_paper_preset_brings_its_own_sample(app):
    press(app, "sample")
    settle(app)
    choose(app.window.controls.preset, "paper")
    settle(app)
    session = app.session
    assert (session.loaded.name, session.settings.paper_recipe, session.burst.colour) == ("paper sample", True, False)
    assert "paper's sample" in app.window.banner.text.text()


def test_values_that_do_not_suit_the_frames_are_learned_with_one_click(app):
    app.session.load(Loaded("photo", shoot(frames=4, shift=0.4, shape=(24, 24)).burst))
    choose(app.window.controls.preset, "paper")
    banner = run(app).window.banner
    assert "times the contrast" in banner.text.text()
    before = app.session.registration.log_evidence
    click(banner.offered)
    settle(app)
    found = app.session.registration
    assert (found.values.prior_length > 1.2, found.values.noise < 0.025) == (True, True)
    assert (found.log_evidence > before, banner.isVisible()) == (True, False)
    app.session.change(Settings(method="bicubic").with_preset("paper"))
    settle(app)
    assert (app.session.result.settings.method, banner.isVisible()) == ("bicubic", False)


def test_the_cut_keeps_the_sharpest_frames_and_the_list_takes_several(app):
    frames = frames_of(shoot(frames=8))
    for k, sigma in ((1, 1.0), (6, 1.5)):
        frames[k] = cv2.GaussianBlur(frames[k], (0, 0), sigma)
    app.session.load(Loaded("burst", Burst.from_arrays(frames), settings=Settings(reference=0)))
    window = app.window
    show_panel(app, window.quality)
    height = window.quality.ranking.vb.viewRect().center().y()
    widget, start = plot_point(window.quality.ranking, 100, height)
    drag(widget, start, plot_point(window.quality.ranking, 75, height)[1])
    assert app.session.settings.excluded == (1, 6)
    assert window.frames.model.index(6).data() == "6\nless sharp"
    pick(app, "undo")
    assert (app.session.settings.excluded, window.quality.percent.value()) == ((), 100)

    show_dock(app, "Frames")
    view = window.frames.list
    for k, keys in ((2, Qt.KeyboardModifier.NoModifier), (4, Qt.KeyboardModifier.ShiftModifier)):
        QTest.mouseClick(view.viewport(), LEFT, keys, view.visualRect(view.model().index(k)).center())
    QApplication.sendEvent(view.viewport(), QContextMenuEvent(QContextMenuEvent.Reason.Mouse, QPoint(), QPoint()))
    menu = window.frames.menu
    assert menu.isVisible()
    QTest.mouseClick(menu, LEFT, pos=menu.actionGeometry(menu.actions()[1]).center())
    assert app.session.settings.excluded == (2, 3, 4)


def test_the_table_sorts_by_number(done):
    table = done.window.table
    show_panel(done, table)
    header = table.horizontalHeader()
    QTest.mouseClick(header.viewport(), LEFT, pos=QPoint(header.sectionPosition(2) + 20, 5))
    shifts = [float(table.model().index(n, 2).data().split()[0]) for n in range(6)]
    assert shifts == sorted(shifts)
    click_row(table, 0)
    assert done.session.frame == np.argmin([float(row[2].split()[0]) for row in table.rows])


def test_the_list_gives_whole_reasons_and_no_repeated_name(app):
    labels = tuple(f"clip.mp4 frame {k}" for k in range(40, 43))
    app.session.load(Loaded("clip", replace(shoot(frames=3).burst, labels=labels), settings=Settings(reference=0)))
    show_dock(app, "Frames")
    known = app.session.estimates
    reason = "blurred by about 2.5 pixels more than the others, so it counts for much less than they do"
    app.session.show_estimates(known.with_frames({2: known.frames[2].dropped("blurred", reason)}))
    settle(app)
    view = app.window.frames.list
    plain, long = (view.model().index(k) for k in (1, 2))
    assert (plain.data(), long.data()) == ("1\nframe 41", f"2\n{reason}")
    assert view.visualRect(long).height() > 1.4 * view.visualRect(plain).height()


def test_a_look_changes_what_is_seen_and_no_value(done, tmp_path):
    window = done.window
    look = window.look
    canvas = window.viewer.canvas
    result = done.session.result
    window.viewer.show_tab("Result")
    show_dock(done, "Look")
    widget, start = plot_point(look.plot, look.levels.getRegion()[0], 1)
    drag(widget, start - QPoint(0, 20), plot_point(look.plot, 60, 1)[1] - QPoint(0, 20))
    assert done.session.notebook.look.levels[0] == pytest.approx(60, abs=3)
    pick(done, "undo")
    assert (done.session.notebook.look, done.session.can_undo) == (Look(), False)

    type_into(look.black, "50")
    type_into(look.white, "200")
    groove = look.sliders["sharpen"]._slider
    drag(groove, QPoint(8, groove.height() // 2), groove.rect().center())
    assert done.session.notebook.look.sharpen > 1
    pick(done, "undo")
    for part in (look.flip, look.turn_right):
        click(part)
    assert canvas.widget_point((20, 10)).y() < canvas.widget_point((10, 10)).y()
    click(look.export)
    name_file(done, tmp_path / "seen.png")
    settle(done)
    expected = np.rot90(np.fliplr(255 * ((result.image - 50) / 150).clip(0, 1)), -1)
    np.testing.assert_allclose(cv2.imread(tmp_path / "seen.png", -1), expected, atol=0.51)
    on_screen = canvas.grab().toImage().pixelColor(canvas.widget_point((20.5, 10.5))).red()
    assert on_screen == pytest.approx(expected[-62, -32], abs=1)

    choose(look.colours, "inferno")
    for tick in look.extras.values():
        click(tick)
    click(look.copy)
    settle(done)
    copied = QApplication.clipboard().image()
    assert (copied.width(), copied.height() > 5 * 168, copied.isGrayscale()) == (5 * 144, True, False)
    window.viewer.show_tab("Compare")
    settle(done)
    click(look.copy)
    settle(done)
    swiped = QApplication.clipboard().image()
    assert {swiped.pixelColor(5 * 72, y).name() for y in range(100, 700, 50)} == {"#ffffff"}
    done.saving.export("output", tmp_path / "data.tif")
    settle(done)
    assert done.session.result is result
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "data.tif"), result.image)


def test_marks_are_drawn_on_a_turned_picture_and_keep_to_the_scene(app, tmp_path):
    simulation = shoot(frames=6, shift=3)
    app.session.load(Loaded("burst", replace(simulation.burst, metadata=Metadata()), settings=Settings(reference=0)))
    window = run(app).window
    session = app.session
    panel = window.measurements
    show_dock(app, "Look")
    click(window.look.turn_left)
    window.viewer.show_tab("Result")
    for tool, start, end in (("box", (12, 12), (22, 20)), ("line", (10, 30), (40, 30))):
        click(window.viewer.tools[tool])
        drag_on_picture(app, start, end)
    click(window.viewer.tools["spot"])
    click_on_picture(app, (30.5, 20.5))
    type_into(panel.unit, "°C")
    type_into(panel.pixel_size, "0.5")
    type_into(panel.pixel_unit, "mm")
    rename_row(panel.table, 0, "=wall")
    settle(app)

    def numbers(title):
        return np.array([float(cell.split()[0]) for cell in column(panel.table, title) if cell])

    means = numbers("mean")
    assert means[0] == pytest.approx(simulation.truth[36:60, 36:66].mean(), abs=1.5)
    np.testing.assert_allclose(numbers("minus =wall"), means[1:] - means[0], atol=0.11)
    assert (numbers("least") <= means).all()
    assert all(" ± " in cell and cell.endswith("°C") for cell in column(panel.table, "greatest"))
    assert float(column(panel.table, "size")[1].removesuffix(" mm")) == pytest.approx(15, abs=0.1)
    click_row(panel.table, 1)
    assert panel.plot.listDataItems()[0].xData[-1] == pytest.approx(15, abs=0.1)

    # Another zoom, and a burst without the frame on which they were drawn.
    session.change(replace(session.including([0], False), zoom=2))
    settle(app)
    np.testing.assert_allclose(numbers("mean")[:2], means[:2], atol=2)
    click(panel.export)
    name_file(app, tmp_path / "marks.csv")
    settle(app)
    rows = list(csv.DictReader((tmp_path / "marks.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["name"], row["unit"]) for row in rows] == [("'=wall", "°C"), ("Line 1", "°C"), ("Spot 1", "°C")]
    assert float(rows[2]["difference_error"]) > 0

    click(window.viewer.tools["spot"])
    x, y = np.mean(session.notebook.marks[0].points, 0)
    drag_on_picture(app, (x, y), (x + 6, y + 3))
    np.testing.assert_allclose(np.mean(session.notebook.marks[0].points, 0), (x + 6, y + 3), atol=0.3)
    type_into(panel.pixel_size, "wide")
    assert ("must be a number" in window.banner.text.text(), panel.pixel_size.text()) == (True, "0.5")


def test_a_project_and_a_report_hold_all_of_the_work(known, tmp_path):
    window = known.window
    session = known.session
    press(known, "pin")
    pinned = session.result
    show_panel(known, window.quality)
    type_into(window.quality.percent, "80")
    settle(known)
    press(known, "pin")
    click(window.viewer.tools["box"])
    drag_on_picture(known, (10, 10), (20, 18))
    show_dock(known, "Look")
    choose(window.look.colours, "viridis")
    click(window.look.extras["labels"])
    show_panel(known, window.notes)
    type_into(window.notes.text, "Exhibit <7>")
    pick(known, "undo")
    pick(known, "redo")
    window.viewer.show_tab("Result")
    settle(known)
    for command, name in (("export_as_seen", "seen.png"), ("export_html", "report.html"), ("save", "work.srgui")):
        if command == "save":
            window.viewer.show_tab("Compare", "difference")
            choose(window.viewer.sides[0], session.pins[0].key)
        pick(known, command)
        name_file(known, tmp_path / name)
        settle(known)
    page = (tmp_path / "report.html").read_text("utf-8")
    for words in ("Exhibit &lt;7&gt;", "viridis", "Box 1", sha256(tmp_path / "seen.png"), "5 of the 6 frames"):
        assert words in page
    assert (
        run_command_line(
            [
                "run",
                str(tmp_path / "work.srgui"),
                *(f"--{name}={tmp_path / file}" for name, file in (("output", "a.tif"), ("as-seen", "again.png"))),
            ]
        )
        == 0
    )
    np.testing.assert_array_equal(*(cv2.imread(tmp_path / name) for name in ("seen.png", "again.png")))

    show_panel(known, window.runs)
    before = session.notebook, session.settings, len(session.trace), window.runs.table.rows, window.viewer.note.text()
    assert not session.unsaved
    press(known, "sample")
    settle(known)
    assert (session.pins, window.notes.text.toPlainText(), window.measurements.table.rows) == ([], "", [])
    drop(known, tmp_path / "work.srgui")
    settle(known)
    show_panel(known, window.runs)
    after = session.notebook, session.settings, len(session.trace), window.runs.table.rows, window.viewer.note.text()
    assert after == before
    assert (session.unsaved, window.notes.text.toPlainText()) == (False, "Exhibit <7>\n")
    click_row(window.runs.table, 0)
    settle(known)
    np.testing.assert_array_equal(session.result.image, pinned.image)
    assert session.notebook.cut.percent == 100


def test_the_verdict_shows_its_places_and_undoes_a_harmful_setting(done):
    viewer, banner = done.window.viewer, done.window.banner
    click(viewer.note.more)
    shown = [item for item in viewer.overlays.places if item.isVisible()]
    assert len(shown) == len(done.session.result.verdict.places) > 0
    assert "95% error bars" in viewer.note.details.text()
    done.session.change(replace(done.session.settings, prior_variance=0.00008))
    run(done)
    assert "fixed for A" in viewer.note.text()
    assert "For A, 8e-05 is fixed" in banner.text.text()
    click(banner.offered)
    settle(done)
    assert (done.session.settings.prior_variance, done.session.result.verdict.harmful) == (None, ())
    click(viewer.note.more)
    assert not any(item.isVisible() for item in viewer.overlays.places)


def test_a_version_1_project_opens(app):
    folder = Path(__file__).parents[1] / "srcore/io/version-1"
    drop(app, folder / "project.srgui")
    settle(app)
    project, burst, _ = finish(open_project(folder / "project.srgui"))
    stored = finish(pipeline.reconstruct(burst, project.settings, project.registration))
    np.testing.assert_array_equal(app.session.result.image, stored.image)
    assert (app.session.pins, app.session.unsaved) == ([], False)


def test_the_picture_has_most_of_the_window_and_a_new_region_fills_it(done):
    window = done.window
    canvas = window.viewer.canvas

    def share():
        settle(done)
        return canvas.width() * canvas.height() / (window.width() * window.height())

    for size in ((1920, 1080), (1280, 720)):
        window.resize(*size)
        settle(done)
        pick(done, "reset_layout")
        assert share() > 0.5
    pick(done, "picture_only")
    assert share() > 0.8
    pick(done, "picture_only")
    assert 0.5 < share() < 0.6
    click(window.viewer.actual_size)
    assert (canvas.widget_point((40, 0)) - canvas.widget_point((0, 0))).x() == pytest.approx(120, abs=1)

    done.session.change(replace(done.session.settings, region=Box(20, 20, 16, 16), reference=0))
    settle(done)
    assert (canvas.widget_point((20, 36)) - canvas.widget_point((20, 20))).y() > 0.9 * canvas.view.height()

    window.docks["Panels"].toggleViewAction().trigger()
    done.session.mark_saved()
    window.close()
    wait_until(window.isHidden)
    again = App()
    again.window.show()
    hidden = [title for title, dock in again.window.docks.items() if dock.isHidden()]
    again.dispose()
    assert hidden == ["Panels"]


def test_the_run_icon_shows_in_the_dark(app):
    lightness = []
    for theme in ("dark", "light", "system"):
        pick(app, f"theme_{theme}")
        lightness.append(app.window.commands["run"].icon().pixmap(16).toImage().pixelColor(6, 8).lightness())
    assert lightness[0] > 200 > 60 > lightness[1]


def test_text_shows_in_the_dark_after_the_theme_has_changed(loaded):
    window = loaded.window
    pick(loaded, "theme_dark")
    settle(loaded)
    parts = window.controls.advanced.toggleButton(), window.look.sliders["gamma"].findChild(QLineEdit)
    brightest = [np.frombuffer(part.grab().toImage().constBits(), np.uint8)[1::4].max() for part in parts]
    pick(loaded, "theme_system")
    assert min(brightest) > 150


def test_a_first_picture_outlasts_stop_but_not_other_settings(loaded, monkeypatch):
    stopped = threading.Event()
    stage = pipeline.motion_and_camera
    monkeypatch.setattr(pipeline, "motion_and_camera", lambda *given: stopped.wait(60) and stage(*given))
    viewer = loaded.window.viewer
    press(loaded, "run")
    wait_until(lambda: viewer.canvas.left)
    press(loaded, "stop")
    stopped.set()
    settle(loaded)
    assert viewer.note.text() == "A first picture, from the estimates so far. Press Run."
    click(loaded.window.controls.live)
    type_into(loaded.window.controls.zoom, "2")
    settle(loaded)
    assert (viewer.canvas.left, viewer.canvas.layer.placement.zoom) == (None, pytest.approx(2))
