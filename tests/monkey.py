"""Seeded random use of the window. As a program it runs for long: monkey.py [ACTIONS] [SEED]"""

import os
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog, QMessageBox

from driving import LEFT, choose, click_row, drag, drop, pause, settle, type_into
from scenes import frames_of, photo, save_frames, shoot
from srcore.io.simulations import save_simulation
from srcore.jobs import finish

WORDS = ("<b>&amp;", "{0}", "=1+1", "°C", "写真", "")
COMMANDS = ["run"] * 6 + ["pin"] * 3 + ["undo", "undo", "redo", "stop", "fit", "zoom_in", "zoom_out", "actual_size"]
COMMANDS += ["copy_command", "copy_picture", "help", "export_output", "lab_noise", "picture_only", "reset_layout"]
COMMANDS += ["reset_layout", "simulate", "theme_dark", "theme_system", "export_as_seen"]


class Monkey:
    def __init__(self, app, folder, seed):
        self.app, self.folder, self.rng, self.faults = app, folder, random.Random(seed), []
        self.inputs = [folder / "missing.png", folder / "saved.srgui"]
        for name, colour in (("grey", False), ("colour", True)):
            paths = save_frames(
                folder / name, frames_of(shoot(photo(colour), frames=4 + 3 * colour, shape=(32, 40 + colour)))
            )
            paths[1].write_bytes(paths[1].read_bytes()[: 200 if colour else None])
            self.inputs += [folder / name] * 3 + [paths[0]]
        finish(save_simulation(folder / "simulated", shoot(frames=5, shape=(32, 40))))
        self.inputs += [folder / "simulated"] * 3 + [folder / "saved.srgui"] * 2
        self.reached = Counter()
        for lane in app.lanes:
            lane.failed.connect(self.note)

    def note(self, error):
        from srcore import InputError

        if not isinstance(error, InputError):
            self.faults.append(error)

    def point(self, widget):
        return QPoint(self.rng.randrange(widget.width() or 1), self.rng.randrange(widget.height() or 1))

    def click(self, widget, button=LEFT):
        if widget.isVisible():
            QTest.mouseClick(widget, button, pos=self.point(widget))

    def drag(self, widget):
        if widget.isVisible():
            drag(widget, self.point(widget), self.point(widget), 2)

    def choose(self, *choices):
        choice = self.rng.choice(choices)
        if choice.isEnabled() and choice.count():
            choose(choice, choice.itemData(self.rng.randrange(choice.count())))

    def type(self, field, *texts):
        if field.isEnabled():
            type_into(field, self.rng.choice(texts))

    def rename(self, table):
        if table.rows:
            table.model().setData(table.model().index(self.rng.randrange(len(table.rows)), 0), self.rng.choice(WORDS))

    def on_the_picture(self):
        rng = self.rng
        viewer = self.app.window.viewer
        canvas = viewer.canvas.viewport()
        tools = [tool for tool in viewer.tools.values() if tool.isVisible()] or [viewer.play]
        others = [viewer.play, viewer.clear_marks, viewer.fit, viewer.actual_size, viewer.note.more, viewer.scrubber]
        return {
            lambda: viewer.tabs.setCurrentIndex(rng.randrange(viewer.tabs.count())): 4,
            lambda: self.choose(viewer.modes, viewer.modes, *viewer.sides): 4,
            lambda: self.click(rng.choice(others)): 1,
            lambda: self.click(rng.choice(tools)): 1,
            lambda: (self.click(rng.choice(tools)), self.drag(canvas)): 2,
            lambda: self.drag(canvas): 3,
            lambda: self.click(canvas, rng.choice([LEFT, Qt.MouseButton.RightButton])): 1,
        }

    def on_the_settings(self):
        rng = self.rng
        window = self.app.window
        controls = window.controls
        frames = window.frames
        knob = rng.choice(list(controls.knobs.values()))
        part = rng.choice(list(window.camera.parts.values()))
        buttons = [controls.add_patch, controls.auto_patches, controls.patches_only, controls.live, knob.auto]
        buttons += [frames.make_reference, frames.auto_reference, frames.list.viewport(), window.banner.offered]
        return {
            lambda: self.choose(controls.preset, controls.area, *controls.choices.values()): 2,
            lambda: self.click(rng.choice(buttons)): 3,
            lambda: knob.isEnabled() and knob.slider.setValue(rng.randrange(301)): 1,
            lambda: controls.isEnabled() and controls.zoom.setValue(rng.choice([1, 1.5, 2, 3, 4.3])): 0.7,
            lambda: frames.isEnabled() and rng.choice(frames.menu.actions()).trigger(): 0.7,
            lambda: self.choose(*window.camera.choices.values()): 0.3,
            lambda: self.type(part.numbers[0], "0", "1", "1.5", "2.2"): 0.4,
            lambda: self.click(part.auto): 0.3,
        }

    def on_the_look(self):
        rng = self.rng
        look = self.app.window.look
        slider = rng.choice(list(look.sliders.values()))
        buttons = [look.auto_levels, look.balance, look.turn_left, look.turn_right, look.flip, look.reset, look.copy]
        return {
            lambda: look.isEnabled() and slider.setValue(rng.uniform(slider.minimum(), slider.maximum())): 1.5,
            lambda: self.click(rng.choice([*buttons, *look.extras.values(), look.only_in_view])): 2,
            lambda: self.drag(look.holder.viewport()): 0.3,
            lambda: self.choose(look.colours): 0.3,
            lambda: self.type(rng.choice([look.black, look.white]), "0", "90", "300", "-5"): 0.3,
        }

    def on_a_panel(self):
        """Bring one into view, and do something there."""
        rng = self.rng
        window = self.app.window
        runs = window.runs
        marks = window.measurements
        deeds = {
            window.convergence: [lambda: self.click(window.convergence.viewport())],
            window.explorer: [
                lambda: self.choose(window.explorer.name),
                lambda: self.click(window.explorer.holder.viewport()),
            ],
            window.sweep: [
                lambda: self.choose(window.sweep.name),
                lambda: self.click(window.sweep.start),
                lambda: self.click(window.sweep.holder.viewport()),
            ],
            runs: [
                lambda: self.click(rng.choice([runs.pin, runs.compare, runs.remove])),
                lambda: runs.table.rows and click_row(runs.table, rng.randrange(len(runs.table.rows))),
                lambda: self.rename(runs.table),
            ],
            window.quality: [
                lambda: self.type(window.quality.percent, "1", "70", "100"),
                lambda: self.drag(window.quality.holder.viewport()),
            ],
            window.patches: [lambda: self.click(window.patches.table.horizontalHeader().viewport())],
            window.phases: [lambda: None],
            window.table: [lambda: self.click(rng.choice([window.table, window.table.horizontalHeader()]).viewport())],
            marks: [
                lambda: self.click(rng.choice([marks.table.viewport(), marks.baseline, marks.remove])),
                lambda: self.type(rng.choice([marks.unit, marks.pixel_size, marks.pixel_unit]), "0.5", "0", *WORDS),
                lambda: self.rename(marks.table),
            ],
            window.notes: [lambda: self.type(window.notes.text, *WORDS)],
        }
        window.show_panel(panel := rng.choice([*deeds, runs, marks, window.sweep]))
        for _ in range(2):
            pause(0.05)
            rng.choice(deeds[panel])()

    def on_files(self):
        app = self.app
        outputs = [("output", "a.png"), ("html", "a.html"), ("measurements", "a.csv")]
        kind, name = self.rng.choice(outputs)
        return {
            lambda: drop(app, self.rng.choice(self.inputs)): 0.5,
            lambda: app.session.loaded and app.saving.save_to(self.folder / "saved.srgui"): 0.4,
            lambda: app.session.result and app.saving.export(kind, self.folder / name): 0.5,
            lambda: app.session.loaded and app.finishing.export(self.folder / self.rng.choice(["b.png", "b.tif"])): 0.5,
        }

    def act(self):
        rng = self.rng
        window = self.app.window
        actions = {
            lambda: window.commands[rng.choice(COMMANDS)].trigger(): 7,
            lambda: rng.choice(list(window.docks.values())).raise_(): 2,
            lambda: pause(0.5): 2,
            self.on_a_panel: 5,
            **self.on_the_picture(),
            **self.on_the_settings(),
            **self.on_the_look(),
            **self.on_files(),
        }
        rng.choices(list(actions), list(actions.values()))[0]()
        pause(0.01)
        window.frames.menu.hide()
        for dialog in window.findChildren(QDialog):
            if dialog.isVisible() and isinstance(dialog, QMessageBox):
                dialog.button(QMessageBox.StandardButton.Discard).click()
            elif dialog.isVisible():
                dialog.reject()
        session = self.app.session
        self.reached.update(
            result=bool(session.result),
            pins=bool(session.pins),
            marks=bool(session.notebook.marks),
            cut=bool(session.notebook.cut.frames),
            sweep=bool(window.sweep.crops),
            truth=bool(session.loaded and session.loaded.truth),
        )

    def run(self, count):
        drop(self.app, self.folder / "grey")
        settle(self.app)
        for _ in range(count):
            self.act()
        self.app.stop()


if __name__ == "__main__":
    import gc
    import traceback

    from PySide6.QtCore import QEvent

    from srgui.app import start_app

    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CONFIG_HOME"] = scratch
        application, app = start_app()
        actions, seed = [*map(int, sys.argv[1:]), *(3000, 0)[len(sys.argv) - 1 :]]
        monkey = Monkey(app, Path(scratch), seed)
        sys.excepthook = lambda _, error, __: monkey.note(error)
        for part in range(1, 11):
            monkey.run(actions // 10)
            application.sendPostedEvents(None, QEvent.Type.DeferredDelete)
            gc.collect()
            resident = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
            print(
                f"{part * actions // 10} actions, {len(monkey.faults)} faults, {resident / 2**20:.0f} MiB", flush=True
            )
        print("Actions after which there was:", dict(monkey.reached))
        app.dispose()
        for fault in {repr(fault): fault for fault in monkey.faults}.values():
            traceback.print_exception(fault)
        sys.exit(bool(monkey.faults))
