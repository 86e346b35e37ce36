"""What the canvas shows, for each tab and mode."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QTimer

from srcore.geometry import Array, Box, Grid, Point
from srcore.levels import Levels
from srcore.results import Result
from srgui import pictures
from srgui.controllers.base import Context
from srgui.controllers.running import RunController
from srgui.engine import Engine, engine_job
from srgui.layers import Layer, Placement

_RUN_FIRST = "Press Run to see this."
_NOTES = {
    "frame": "Blue boxes are the patches where motion, blur and noise are measured. Drag one to choose your own.",
    "area": "Drag the yellow outline and its corners until it holds your subject and little else.",
    "aligned": "Press Play: a good registration stands still.",
    "blink": "This frame and the reference in turn, aligned.",
    "sigma": "The truth lies within two of these standard deviations of the result at about 19 pixels in 20.",
    "measured": "Yellow: detail finer than one frame's pixels was measured. Blue: it is what the prior assumes.",
    "residual": "This frame minus what the result predicts for it. It should look like even noise.",
    "weights": "How much each pixel of this frame counted: yellow fully, blue not at all.",
    "plausible": "Pictures that explain the frames about equally well. Trust only what stays the same.",
}
_LARGEST_SIDE = 1500  # output pixels that are computed for a view, about its middle
_LARGEST_PLAUSIBLE_SIDE = 400  # the same for plausible pictures, each of which is a solve
_TURN_MS = 250  # how long each picture stays while blinking or playing
_PAN_REST_MS = 400  # how long the view must rest before it is computed again
_ZOOM_STEP = 1.5


class ViewController:
    """Has the layer of the present view made, and hands it to the canvas."""

    def __init__(self, context: Context, running: RunController) -> None:
        self.context = context
        self.session = context.session
        self.running = running
        self.viewer = context.window.viewer
        self.canvas = context.window.viewer.canvas
        self._lane = context.lane()
        self._slow = context.lane(shown=True)
        self._levels: Levels | None = None
        self._reference: tuple[int, Layer] | None = None
        self._turns: list[Layer] = []
        self.nudge: Point | None = None
        self._clock = QTimer(context, interval=_TURN_MS)
        self._clock.timeout.connect(self._tick)
        self._clock.start()
        self._panned = QTimer(context, interval=_PAN_REST_MS, singleShot=True)
        self._panned.timeout.connect(self._view_moved)
        self._follows_the_view = False
        self.session.on("burst", call=self._new_burst)
        self.session.on("result", "frame", "settings", call=self.refresh)
        self.viewer.mode_changed.connect(self.refresh)
        self.viewer.tool_changed.connect(self.refresh)
        running.draft_changed.connect(self._draft_changed)
        self.canvas.hovered.connect(self._read_out)
        self.canvas.view.sigRangeChangedManually.connect(lambda _: self._panned.start())
        context.bind("fit", self.canvas.fit)
        for name, factor in (("zoom_in", 1 / _ZOOM_STEP), ("zoom_out", _ZOOM_STEP)):
            context.bind(name, partial(self.canvas.view.scaleBy, (factor, factor)))

    def _new_burst(self) -> None:
        self._levels = self._reference = None
        self.canvas.show_layer(None)
        self.canvas.set_pixel_aspect(self.session.burst.metadata.pixel_aspect)
        self.viewer.setCurrentIndex(1)
        self.viewer.show_tab("Frame")
        self.canvas.fit(Placement(self.session.burst.shape))

    def _view_moved(self) -> None:
        if self._follows_the_view:
            self.refresh()

    def _draft_changed(self) -> None:
        if self.viewer.mode in ("result", "compare"):
            self.refresh()

    def _tick(self) -> None:
        if self._turns:
            self._turns.append(self._turns.pop(0))
            self.canvas.show_layer(self._turns[0])
        elif self.viewer.play.isChecked() and not self._lane.is_busy:
            known = self.session.registration
            count = len(self.session.burst)
            frames = known.used if known and self.viewer.mode != "frame" else range(count)
            self.session.select(next((k for k in frames if k > self.session.frame), frames[0]))

    def refresh(self) -> None:
        """Abandon what was being made, and show the present view."""
        session = self.session
        mode = self.viewer.mode
        if not session.loaded:
            return
        for lane in (self._lane, self._slow):
            lane.stop()
        self._turns = []
        self._follows_the_view = False
        self.viewer.overlays.show_arrows(None)
        has_area = mode == "frame" and (session.settings.region or session.settings.corners)
        self.viewer.note.setText(_NOTES.get("area" if has_area else mode, ""))
        k = (
            session.result.registration.reference
            if session.result and self.viewer.tab != "Frame"
            else session.reference
        )
        if k is None or (self.viewer.mode in ("frame", "flow") and self.viewer.tool != "nudge"):
            self._show_frame()
        elif self._reference and self._reference[0] == k:
            self._show_with(self._reference[1])
        else:
            self._lane.call(self._frame_request(k), partial(self._keep_reference, k))

    def _frame_request(self, k: int) -> Callable[[], Layer | str]:
        """A task that holds all it needs, so that the worker never looks at the session."""
        return partial(pictures.frame_or_reason, self.session.burst, k, self._levels)

    def _keep_reference(self, k: int, layer: Layer | str) -> None:
        if isinstance(layer, str):
            self._show(layer)
        else:
            self._reference = (k, layer)
            self._levels = layer.levels
            self._show_with(layer)

    def _show(self, layer: Layer | str, left: Layer | None = None) -> None:
        """A layer, or the reason why there is none."""
        if isinstance(layer, str):
            self.viewer.note.setText(layer)
        self.canvas.show_layer(None if isinstance(layer, str) else layer, left)
        self.viewer.colours.setVisible(isinstance(layer, Layer) and layer.source.ndim == 2 and not layer.colour_map)

    def _show_frame(self) -> None:
        session = self.session
        self._lane.call(self._frame_request(session.frame), self._frame_arrived)
        if self.viewer.mode == "flow":
            arrows = session.registration and pictures.flow_arrows(session.registration, session.frame)
            self.viewer.overlays.show_arrows(arrows[0] if arrows else None)
            none = "This frame has no local motion." if session.registration else _RUN_FIRST
            self.viewer.note.setText(
                f"Lines are {arrows[1]:.0f} times too long; the longest is {arrows[2]:.2f} px." if arrows else none
            )

    def _frame_arrived(self, layer: Layer | str) -> None:
        if isinstance(layer, Layer) and self.session.frame == self.session.reference:
            self._levels = layer.levels
        self._show(layer)

    def _show_with(self, reference: Layer) -> None:
        session = self.session
        mode = self.viewer.mode
        result = self.session.result
        if self.viewer.tool == "nudge":
            self._show_nudge(reference)
        elif mode in ("result", "compare"):
            self._show_result(reference)
        elif not result:
            self._show(_RUN_FIRST)
        elif mode in ("aligned", "blink", "residual", "weights") and not result.registration.frames[session.frame].used:
            self._show(f"Frame {session.frame} was not used.")
        elif mode in ("aligned", "blink"):
            self._show_aligned(result, reference)
        elif not result.settings.removes_blur:
            self._show("This method has no posterior: choose Bayes under Advanced.")
        elif mode == "plausible":
            self._show_plausible(result, reference)
        elif mode in ("residual", "weights"):
            self._show_fit(result)
        elif result.uncertainty:
            self._lane.call(partial(pictures.error_layer, result, mode, session.burst.metadata.unit), self._show)
        else:
            self._show("The error map is on its way.")
            self.running.find_errors()

    def _show_result(self, reference: Layer) -> None:
        result = self.session.result
        draft = self.running.draft
        settings = draft[0] if draft else result.settings if result else self.session.settings
        grid = settings.grid(self.session.burst.shape)
        layer = plain = pictures.enlarged(reference, grid)
        if result and Placement.of(result.grid) == layer.placement:
            layer = pictures.on_grid(reference, result.image, grid)
        if draft:
            layer = pictures.on_grid(reference, draft[2], grid, draft[1], layer)
        self._show(layer, plain if self.viewer.mode == "compare" and layer is not plain else None)
        if not result:
            note = "" if self.running.lane.is_busy else "This is only the reference, enlarged. Press Run."
        elif self.session.is_outdated:
            note = "Outdated: the settings have changed." + (
                "" if draft or self.running.lane.is_busy else " Press Run."
            )
        else:
            note = result.verdict.sentence if result.verdict else ""
        self.viewer.note.setText(note)

    def _middle(self, placement: Placement, side: int) -> Box:
        """What is in view, or the middle of it if that is too much."""
        visible = self.canvas.visible(placement)
        visible = visible if visible.area else Box.of(placement.shape)
        x, y = (round(middle) - side // 2 for middle in visible.centre)
        self._follows_the_view = max(placement.shape) > side
        return Box(x, y, side, side) & Box.of(placement.shape) if self._follows_the_view else Box.of(placement.shape)

    def _show_aligned(self, result: Result, reference: Layer) -> None:
        burst = self.session.burst
        registration = result.registration
        box = self._middle(Placement.of(result.grid), _LARGEST_SIDE)
        frames = [self.session.frame, registration.reference][: 1 + (self.viewer.mode == "blink")]

        def aligned() -> list[Array]:
            engine = Engine()
            return [engine.aligned_frame(burst, registration, k, result.grid.crop(box)) for k in frames]

        self._lane.call(
            aligned, partial(self._take_turns, reference, result.grid, box, pictures.enlarged(reference, result.grid))
        )

    def _show_plausible(self, result: Result, reference: Layer) -> None:
        burst = self.session.burst
        box = self._middle(Placement.of(result.grid), _LARGEST_PLAUSIBLE_SIDE)
        self._show(best := pictures.on_grid(reference, result.image, result.grid))
        job = engine_job(lambda engine: engine.plausible_pictures(burst, result, box))
        self._slow.start(job, partial(self._take_turns, reference, result.grid, box, best))

    def _take_turns(self, like: Layer, grid: Grid, box: Box, under: Layer, found: list[Array]) -> None:
        layers = [
            pictures.on_grid(like, picture, grid, box, under if self._follows_the_view else None) for picture in found
        ]
        self._show(layers[0])
        self._turns = layers if len(layers) > 1 else []

    def _show_fit(self, result: Result) -> None:
        burst = self.session.burst
        k = self.session.frame
        mode = self.viewer.mode
        box = self._middle(Placement.of(result.grid), _LARGEST_SIDE)

        def layer() -> Layer | str:
            fit = Engine().fit_of_frame(burst, result, k, box)
            return (
                pictures.fit_layer(fit, result.registration, mode, burst.metadata.unit)
                if fit
                else f"Frame {k} does not reach here."
            )

        self._lane.call(layer, self._show)

    def _show_nudge(self, reference: Layer) -> None:
        k = self.session.frame
        dx, dy = self.nudge or next(((n.dx, n.dy) for n in self.session.settings.nudges if n.frame == k), (0, 0))
        self.viewer.note.setText(
            "Drag this frame (green) until it covers the reference (magenta) and the picture turns grey."
        )

        read = self._frame_request(k)

        def layer() -> Layer | str:
            frame = read()
            return frame if isinstance(frame, str) else pictures.overlaid(frame, reference, dx, dy)

        self._lane.call(layer, self._show)

    def _read_out(self, point: Point) -> None:
        layer = self.canvas.layer
        result = self.session.result
        text = ""
        if layer and (box := Box(*layer.placement.pixel_at(point), 1, 1) & Box.of(layer.placement.shape)).area:
            on_result = (
                result
                and self.viewer.mode in ("result", "compare", "sigma")
                and layer.placement == Placement.of(result.grid)
            )
            values: Any = (result.image[box.slices] if result and on_result else layer.values(box)).ravel()
            texts = [f"{value:.4g}" for value in values]
            if result and on_result and result.uncertainty:
                texts = [
                    f"{value} ± {sigma:.2g}"
                    for value, sigma in zip(texts, result.uncertainty.sigma[box.slices].ravel(), strict=True)
                ]
            text = f"x {box.x}  y {box.y}   value {', '.join(texts)} {self.session.burst.metadata.unit}"
        self.context.window.status.readout.setText(text)
