"""Seeded random use of the window. As a program it runs for long: monkey.py [ACTIONS] [SEED]"""

import os
import random
import sys
import tempfile
from pathlib import Path

from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog, QMessageBox

from driving import LEFT, choose, drag, drop, pause, settle
from scenes import frames_of, photo, save_frames, shoot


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
        for lane in app.lanes:
            lane.failed.connect(self.note)

    def note(self, error):
        from srcore import InputError

        if not isinstance(error, InputError):
            self.faults.append(error)

    def point(self, widget):
        return QPoint(self.rng.randrange(widget.width()), self.rng.randrange(widget.height()))

    def act(self):
        app, rng, window = self.app, self.rng, self.app.window
        controls, viewer = window.controls, window.viewer
        knob, canvas = rng.choice(list(controls.knobs.values())), viewer.canvas.viewport()
        choice = rng.choice(
            [
                controls.preset,
                controls.area,
                viewer.modes,
                viewer.modes,
                viewer.colours,
                window.explorer.name,
                *controls.choices.values(),
            ]
        )
        command = window.commands[
            rng.choice(
                ["run"] * 6
                + [
                    "stop",
                    "undo",
                    "redo",
                    "fit",
                    "zoom_in",
                    "zoom_out",
                    "copy_command",
                    "help",
                    "export_output",
                    "lab_noise",
                ]
            )
        ]
        buttons = [
            *viewer.tools.values(),
            viewer.play,
            viewer.clear_marks,
            controls.add_patch,
            controls.auto_patches,
            controls.refine,
            controls.live,
            knob.auto,
            window.frames.make_reference,
            window.frames.auto_reference,
        ]
        clicked = rng.choice(
            [*buttons, window.frames.list.viewport(), window.explorer.holder.viewport(), window.table.viewport()]
        )
        actions = {
            command.trigger: 6,
            lambda: choice.isEnabled() and choose(choice, choice.itemData(rng.randrange(choice.count()))): 6,
            lambda: clicked.isVisible() and QTest.mouseClick(clicked, LEFT, pos=self.point(clicked)): 6,
            lambda: canvas.isVisible() and drag(canvas, self.point(canvas), self.point(canvas), 2): 3,
            lambda: (
                canvas.isVisible() and QTest.mouseClick(canvas, Qt.MouseButton.RightButton, pos=self.point(canvas))
            ): 1,
            lambda: knob.isEnabled() and knob.slider.setValue(rng.randrange(301)): 2,
            lambda: controls.isEnabled() and controls.zoom.setValue(rng.choice([1, 1.5, 2, 3, 4.3])): 1,
            lambda: (
                app.session.loaded
                and window.frames.ticked.emit(rng.randrange(len(app.session.burst)), rng.random() < 0.6)
            ): 1,
            lambda: viewer.tabs.setCurrentIndex(rng.randrange(5)): 4,
            lambda: window.panels.setCurrentIndex(rng.randrange(5)): 2,
            lambda: drop(app, rng.choice(self.inputs)): 1,
            lambda: app.session.loaded and app.saving.save_to(self.folder / "saved.srgui"): 0.3,
            lambda: (
                app.session.result
                and app.saving.export(
                    *rng.choice([("output", self.folder / "a.png"), ("html", self.folder / "a.html")])
                )
            ): 0.3,
            lambda: pause(0.5): 1.5,
        }
        rng.choices(list(actions), list(actions.values()))[0]()
        pause(0.01)
        for dialog in window.findChildren(QDialog):
            if dialog.isVisible():
                dialog.button(QMessageBox.StandardButton.Discard).click() if isinstance(
                    dialog, QMessageBox
                ) else dialog.reject()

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
        app.dispose()
        for fault in {repr(fault): fault for fault in monkey.faults}.values():
            traceback.print_exception(fault)
        sys.exit(bool(monkey.faults))
