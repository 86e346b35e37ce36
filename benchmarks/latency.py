"""How long the window keeps its user waiting. It needs a display.

latency.py [INPUT...]   by default the built-in sample
"""

import time

LAUNCH = time.perf_counter()

import os  # noqa: E402
import sys  # noqa: E402
import tempfile  # noqa: E402
from pathlib import Path  # noqa: E402

os.environ |= {"XDG_CONFIG_HOME": tempfile.mkdtemp(), "OPENBLAS_NUM_THREADS": "1"}
sys.path.append(str(Path(__file__).parents[1] / "tests"))

from PySide6.QtCore import QTimer  # noqa: E402

from driving import drop, pause, settle, wait_until  # noqa: E402
from srgui.app import start_app  # noqa: E402


class Stopwatch:
    """A 2 ms timer that notes the longest gap between its ticks."""

    def __init__(self) -> None:
        self.timer, self.last, self.longest = QTimer(interval=2), time.perf_counter(), 0.0
        self.timer.timeout.connect(self.tick)
        self.timer.start()

    def tick(self) -> None:
        now = time.perf_counter()
        self.longest, self.last = max(self.longest, now - self.last), now

    def time(self, name, action, finished) -> None:
        self.last = start = time.perf_counter()
        self.longest = 0.0
        action()
        wait_until(finished, 900)
        self.tick()
        print(f"| {name} | {1000 * (self.last - start):.0f} | {1000 * self.longest:.0f} |", flush=True)


def main() -> None:
    _, app = start_app()
    window, session, running, canvas = app.window, app.session, app.running, app.window.viewer.canvas
    wait_until(window.windowHandle().isExposed)
    print("| Action | Wait (ms) | Longest stall (ms) |\n|---|---|---|")
    print(f"| Launch to window | {1000 * (time.perf_counter() - LAUNCH):.0f} | |")
    watch = Stopwatch()

    def idle() -> bool:
        return not any(lane.is_busy for lane in app.lanes)

    watch.time("Loading the engine", running.warm_up, idle)
    watch.time(
        "Drop to first frame",
        lambda: drop(app, *sys.argv[1:]) if sys.argv[1:] else window.commands["sample"].trigger(),
        lambda: canvas.layer,
    )
    settle(app)
    window.commands["run"].trigger()
    pause(0.3)
    watch.time("Stop to idle threads", app.stop, lambda: not running.lane.is_working)
    watch.time("Run to result", window.commands["run"].trigger, lambda: session.result)
    watch.time("Verdict, and the error map if it is eager", lambda: None, idle)

    def roam() -> None:
        for step in range(40):
            canvas.view.scaleBy((0.9, 0.9) if step < 20 else (1 / 0.9, 1 / 0.9))
            canvas.view.translateBy(x=0.02 * canvas.view.viewRect().width() * (-1) ** (step // 20))
            pause(0.016)

    watch.time("40 steps of pan and zoom", roam, idle)
    slider = window.controls.knobs["noise"].slider
    slider.setSliderDown(True)
    for _ in range(3):
        running.draft = None
        watch.time("Slider to preview", lambda: slider.setValue(slider.value() + 10), lambda: running.draft)
        pause(0.1)
    with tempfile.TemporaryDirectory() as folder:
        for name, file in (("output", "a.tif"), ("output", "a.png"), ("output", "a.jpg"), ("report", "a.csv")):
            watch.time(f"Export {file[2:].upper()}", lambda: app.saving.export(name, Path(folder, file)), idle)  # noqa: B023
        watch.time("Save the project", lambda: app.saving.save_to(Path(folder, "a.srgui")), idle)
        loaded = session.loaded
        watch.time(
            "Reopen it",
            lambda: drop(app, Path(folder, "a.srgui")),
            lambda: session.loaded is not loaded and canvas.layer,
        )
        app.dispose()


if __name__ == "__main__":
    main()
