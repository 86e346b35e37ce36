"""How long the window keeps its user waiting. It needs a display.

latency.py [INPUT...]   by default the built-in sample
"""

import time

LAUNCH = time.perf_counter()

import os  # noqa: E402
import sys  # noqa: E402
import tempfile  # noqa: E402
from functools import partial  # noqa: E402
from itertools import product  # noqa: E402
from pathlib import Path  # noqa: E402

os.environ |= {"XDG_CONFIG_HOME": tempfile.mkdtemp(), "OPENBLAS_NUM_THREADS": "1"}
sys.path.append(str(Path(__file__).parents[1] / "tests"))

from PySide6.QtCore import QTimer  # noqa: E402
from PySide6.QtWidgets import QDockWidget  # noqa: E402

from driving import drop, pause, settle, wait_until  # noqa: E402
from srgui.app import App, start_app  # noqa: E402


class Stopwatch:
    """A 2 ms timer that notes the longest gap between its ticks, by the clock and in the window's own CPU time."""

    def __init__(self) -> None:
        self.timer = QTimer(interval=2)
        self.last = self.now()
        self.longest = [0.0, 0.0]
        self.timer.timeout.connect(self.tick)
        self.timer.start()

    @staticmethod
    def now() -> tuple[float, float]:
        return time.perf_counter(), time.thread_time()

    def tick(self) -> None:
        now = self.now()
        self.longest = [max(most, end - start) for most, start, end in zip(self.longest, self.last, now, strict=True)]
        self.last = now

    def time(self, name, action, finished) -> None:
        self.last = start = self.now()
        self.longest = [0.0, 0.0]
        action()
        wait_until(finished, 900)
        self.tick()
        cells = (f"{1000 * seconds:.0f}" for seconds in (self.last[0] - start[0], *self.longest))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def is_idle(app: App) -> bool:
    return not any(lane.is_busy for lane in app.lanes) and not app.plotting.is_drawing


def stop(app: App, watch: Stopwatch, name: str, after: float) -> None:
    app.window.commands["run"].trigger()
    pause(after)
    watch.time(name, app.stop, lambda: not app.running.lane.is_working)


def run(app: App, watch: Stopwatch) -> None:
    window = app.window
    idle = partial(is_idle, app)
    watch.time("Loading the engine", app.running.warm_up, idle)
    watch.time(
        "Drop to first frame",
        lambda: drop(app, *sys.argv[1:]) if sys.argv[1:] else window.commands["sample"].trigger(),
        lambda: window.viewer.canvas.layer,
    )
    settle(app)
    stop(app, watch, "Stop to idle threads", 0.3)
    app.running.draft = None
    watch.time("Run to first picture", window.commands["run"].trigger, lambda: app.running.draft or app.session.result)
    watch.time("From there to the result", lambda: None, lambda: app.session.result)
    watch.time("Verdict, and the error map if it is eager", lambda: None, idle)


def explore(app: App, watch: Stopwatch) -> None:
    window = app.window
    view = window.viewer.canvas.view
    idle = partial(is_idle, app)

    def roam() -> None:
        for step in range(40):
            view.scaleBy((0.9, 0.9) if step < 20 else (1 / 0.9, 1 / 0.9))
            view.translateBy(x=0.02 * view.viewRect().width() * (-1) ** (step // 20))
            pause(0.016)

    def look() -> None:
        for name, step in product(("gamma", "sharpen", "saturation", "rotation"), range(1, 11)):
            window.look.sliders[name].setValue(1 + step / 10)
            pause(0.016)

    def each(show, parts) -> None:
        for part in parts:
            show(part)
            wait_until(idle, 900)
            pause(0.05)

    watch.time("40 steps of pan and zoom", roam, idle)
    watch.time("Every dock in turn", partial(each, QDockWidget.raise_, window.docks.values()), idle)
    watch.time("40 steps of the Look's sliders", look, idle)
    window.look.reset.click()
    window.docks["Settings"].raise_()
    panels = [window.panels.widget(n) for n in reversed(range(window.panels.count()))]
    watch.time("Every panel in turn", partial(each, window.show_panel, panels), idle)


def preview(app: App, watch: Stopwatch) -> None:
    slider = app.window.controls.knobs["noise"].slider
    slider.setSliderDown(True)
    for _ in range(3):
        app.running.draft = None
        watch.time("Slider to preview", lambda: slider.setValue(slider.value() + 10), lambda: app.running.draft)
        pause(0.1)


def hand_over(app: App, watch: Stopwatch, folder: Path) -> None:
    idle = partial(is_idle, app)
    for name, file in (("output", "a.tif"), ("output", "a.png"), ("output", "a.jpg"), ("report", "a.csv")):
        watch.time(f"Export {file[2:].upper()}", partial(app.saving.export, name, folder / file), idle)
    watch.time("Save the project", lambda: app.saving.save_to(folder / "a.srgui"), idle)
    loaded = app.session.loaded
    watch.time(
        "Reopen it",
        lambda: drop(app, folder / "a.srgui"),
        lambda: app.session.loaded is not loaded and app.window.viewer.canvas.layer,
    )


def paper(app: App, watch: Stopwatch) -> None:
    app.session.mark_saved()
    app.window.commands["paper_sample"].trigger()
    settle(app)
    for after in (1.0, 1.1, 1.2):
        stop(app, watch, "Stop, in the Paper preset", after)


def main() -> None:
    _, app = start_app()
    wait_until(app.window.windowHandle().isExposed)
    print("| Action | Wait (ms) | Longest stall (ms) | Its own work (ms) |\n|---|---|---|---|")
    print(f"| Launch to window | {1000 * (time.perf_counter() - LAUNCH):.0f} | | |")
    watch = Stopwatch()
    with tempfile.TemporaryDirectory() as folder:
        for part in (run, explore, preview, partial(hand_over, folder=Path(folder)), paper):
            part(app, watch)
        app.dispose()


if __name__ == "__main__":
    main()
