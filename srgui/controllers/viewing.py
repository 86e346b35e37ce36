"""What the canvas shows, for each tab and mode."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from srcore.geometry import Array, Box, Grid, Point
from srcore.levels import Levels
from srcore.results import Result
from srcore.settings import Settings
from srgui import pictures
from srgui.controllers.base import Context
from srgui.controllers.comparing import USUAL_SIDES, CompareController
from srgui.controllers.running import RunController
from srgui.engine import Engine, engine_job
from srgui.layers import Layer, Placement

_RUN_FIRST = "Press Run to see this."
_ONLY_ENLARGED = "This is only the reference, enlarged."
_DRIFT = "What the estimated motion leaves; a pattern calls for a richer one. "
_NOTES = {
    "aligned": "Press Play: a good registration stands still.",
    "blink": "This frame and the reference in turn, aligned.",
    "sigma": "The truth lies within two of these standard deviations of the result at about 19 pixels in 20.",
    "measured": "Yellow: detail finer than one frame's pixels was measured. Blue: it is what the prior assumes.",
    "residual": "This frame minus what the result predicts for it. It should look like even noise.",
    "weights": "How much each pixel of this frame counted: yellow fully, blue not at all.",
    "plausible": "Pictures that explain the frames about equally well. Trust only what stays the same.",
}
_AS_RECORDED = ("frame", "flow", "drift")
_OF_THE_RESULT = ("result", "compare", "alternate", "difference")
_LARGEST_SIDE = 1500  # output pixels that are computed for a view, about its middle
_LARGEST_PLAUSIBLE_SIDE = 400  # the same for plausible pictures, each of which is a solve
_TURN_MS = 250  # how long each picture stays while blinking or playing
_PAN_REST_MS = 400  # how long the view must rest before it is computed again
_ZOOM_STEP = 1.5


def _frame_note(settings: Settings) -> str:
    if settings.region or settings.corners:
        return "Drag the yellow outline and its corners until it holds your subject and little else."
    if settings.refine:
        return "Blur and noise are measured in the blue patches. Moving one changes little until you tick Patches only."
    return "The blue patches alone refine the motion, so it matters where they lie. Drag one to see where is best."


def _area(placement: Placement) -> tuple[int, ...]:
    return tuple(map(round, placement.rectangle(Box.of(placement.shape))))


class ViewController(QObject):
    """Has the layer of the present view made, and hands it to the canvas."""

    shown = Signal()

    def __init__(self, context: Context, running: RunController, comparing: CompareController) -> None:
        super().__init__(context)
        self.comparing = comparing
        self._framed: Placement | None = None
        self._unit = ""
        self.context = context
        self.session = context.session
        self.running = running
        self.viewer = context.window.viewer
        self.canvas = context.window.viewer.canvas
        self._lane = context.lane()
        self._slow = context.lane(shown=True)
        self._levels: Levels | None = None
        self._reference: tuple[int, Layer] | None = None
        self._turns: list[tuple[Layer, str]] = []
        self.nudge: Point | None = None
        self._clock = QTimer(context, interval=_TURN_MS)
        self._clock.timeout.connect(self._tick)
        self._clock.start()
        self._panned = QTimer(context, interval=_PAN_REST_MS, singleShot=True)
        self._panned.timeout.connect(self._view_moved)
        self._follows_the_view = False
        self.session.on("burst", call=self._new_burst)
        self.session.on("result", "frame", "settings", "pins", call=self.refresh)
        self.session.on("notebook", call=self._notebook_changed)
        self.viewer.mode_changed.connect(self.refresh)
        self.viewer.tool_changed.connect(self.refresh)
        running.draft_changed.connect(self._draft_changed)
        running.lane.busy_changed.connect(self._run_changed)
        self.canvas.hovered.connect(self._read_out)
        self.canvas.view.sigRangeChangedManually.connect(lambda _: self._panned.start())
        moves: dict[str, Callable[[], object]] = {
            "fit": self.canvas.fit,
            "actual_size": self.canvas.show_actual_size,
            "zoom_in": partial(self.canvas.magnify, _ZOOM_STEP),
            "zoom_out": partial(self.canvas.magnify, 1 / _ZOOM_STEP),
        }
        for name, move in moves.items():
            context.bind(name, move)
            context.bind(name, self._panned.start)
        self.viewer.fit.clicked.connect(context.window.commands["fit"].trigger)
        self.viewer.actual_size.clicked.connect(context.window.commands["actual_size"].trigger)

    @property
    def levels(self) -> Levels:
        """Black and white, for a look that has none."""
        return self._levels or (self.canvas.layer.levels if self.canvas.layer else (0, 1))

    def keep_range(self, across: Sequence[float], down: Sequence[float]) -> None:
        """Show this part of the view, even when the result arrives."""
        self._framed = Placement.of(self.session.settings.grid(self.session.burst.shape))
        self.canvas.show_range(across, down)

    def _notebook_changed(self) -> None:
        if self.session.units.unit != self._unit:
            self.refresh()

    def _new_burst(self) -> None:
        self._levels = self._reference = self._framed = None
        self._turns = []
        self.context.window.status.readout.clear()
        self.canvas.show_layer(None)
        self.canvas.set_pixel_aspect(self.session.burst.metadata.pixel_aspect)
        self.viewer.setCurrentIndex(1)
        self.viewer.show_tab("Frame")
        self.canvas.fit(Placement(self.session.burst.shape))

    def _view_moved(self) -> None:
        if self._follows_the_view:
            self.refresh()

    def _draft_changed(self) -> None:
        if self.viewer.mode in _OF_THE_RESULT:
            self.refresh()

    def _run_changed(self) -> None:
        if self.viewer.mode in _OF_THE_RESULT and not self.session.result:
            self.viewer.note.say(*self._result_note())

    def _tick(self) -> None:
        if self._turns:
            self._turns.append(self._turns.pop(0))
            layer, name = self._turns[0]
            self.canvas.show_layer(layer, names=[name] if name else [])
        elif self.viewer.play.isChecked() and self.session.loaded and not self._lane.is_busy:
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
        self._unit = session.units.unit
        self._frame_the_picture()
        self.viewer.note.say(_frame_note(session.settings) if mode == "frame" else _NOTES.get(mode, ""))
        k = (
            session.result.registration.reference
            if session.result and self.viewer.tab != "Frame"
            else session.reference
        )
        if k is None or (self.viewer.mode in _AS_RECORDED and self.viewer.tool != "nudge"):
            self._show_frame()
        elif self._reference and self._reference[0] == k:
            self._show_with(self._reference[1])
        else:
            self._lane.call(partial(pictures.frame_or_reason, session.burst, k, None), partial(self._keep_reference, k))

    def _frame_the_picture(self) -> None:
        """A new region fills the view when its result is first seen. A view that is fitted stays so."""
        session = self.session
        if self.viewer.mode in _AS_RECORDED or self.viewer.tool == "nudge":
            placement = Placement(session.burst.shape)
            is_new = False
        else:
            placement = Placement.of(self._grid)
            is_new = _area(placement) != _area(self._framed or Placement(session.burst.shape))
            self._framed = placement
        if is_new or self.canvas.is_fitted:
            self.canvas.fit(placement)

    @property
    def _grid(self) -> Grid:
        """Of the draft, or else of the result, or else of the settings."""
        session = self.session
        draft = self.running.draft
        settings = draft[0] if draft else session.result.settings if session.result else session.settings
        return settings.grid(session.burst.shape)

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

    def _labelled(self, layer: Layer) -> Layer:
        return replace(layer, label=self._unit) if layer.is_light else layer

    def _show(self, layer: Layer | str, left: Layer | None = None, names: Sequence[str] = ()) -> None:
        """A layer, or the reason why there is none."""
        if isinstance(layer, str):
            self.viewer.note.say(layer)
        self.canvas.show_layer(None if isinstance(layer, str) else self._labelled(layer), left, names)
        self.shown.emit()

    def _show_frame(self) -> None:
        session = self.session
        result = session.result
        k = session.frame
        mode = self.viewer.mode
        self._lane.call(self._frame_request(k), self._frame_arrived)
        if mode not in ("flow", "drift"):
            return
        if not result:
            self.viewer.note.say(_RUN_FIRST)
        elif mode == "flow":
            self._show_arrows(pictures.flow_arrows(result.registration, k), "This frame has no local motion.")
        elif not result.registration.frames[k].used:
            self.viewer.note.say(f"Frame {k} was not used.")
        else:
            burst = session.burst
            box = self._middle(Placement.of(result.grid), _LARGEST_SIDE)
            self._slow.call(
                lambda: pictures.Arrows.of(*Engine().residual_motion(burst, result, k, box)),
                partial(self._show_arrows, otherwise="There is too little detail to tell.", what=_DRIFT),
            )

    def _show_arrows(self, arrows: pictures.Arrows | None, otherwise: str, what: str = "") -> None:
        arrows = arrows if arrows and len(arrows.segments) else None
        self.viewer.overlays.show_arrows(arrows.segments if arrows else None)
        self.viewer.note.say(what + arrows.describe() if arrows else otherwise)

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
        elif mode in _OF_THE_RESULT:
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
            self._lane.call(partial(pictures.error_layer, result, mode, self._unit), self._show)
        else:
            self._show("The error map is on its way.")
            self.running.find_errors()

    def _show_result(self, reference: Layer) -> None:
        result = self.session.result
        draft = self.running.draft
        grid = self._grid
        layer = plain = pictures.enlarged(reference, grid)
        if result and Placement.of(result.grid) == layer.placement:
            layer = pictures.on_grid(reference, result.image, grid)
        if draft:
            layer = pictures.on_grid(reference, draft[2], grid, draft[1], layer)
        self.viewer.note.say(*self._result_note())
        if self.viewer.mode == "result" or layer is plain:
            self._show(layer)
        elif result:
            self._show_comparison(result, reference, dict(zip(USUAL_SIDES, (plain, layer), strict=True)))
        else:
            self._show(layer, plain, ("Bicubic", "Result"))

    def _result_note(self) -> tuple[str, str]:
        """A headline and its details."""
        result = self.session.result
        is_running = self.running.lane.is_busy
        is_coming = self.running.draft or is_running
        if not result:
            what = "A first picture, from the estimates so far." if self.running.draft else _ONLY_ENLARGED
            return what + ("" if is_running else " Press Run."), ""
        if self.session.is_outdated:
            return "Outdated: the settings have changed." + ("" if is_coming else " Press Run."), ""
        if not result.verdict:
            return "", ""
        return result.verdict.headline, result.verdict.sentence

    def _show_comparison(self, result: Result, reference: Layer, at_hand: dict[str, Layer]) -> None:
        """Both sides on the result's area, at the finer of their zooms."""
        keys = self.comparing.keys
        names = self.comparing.names
        sides = self.comparing.sides(self.refresh)
        others = {key: side.result for key, side in zip(keys, sides, strict=True) if side and key not in at_hand}
        if not set(keys) <= {*at_hand, *others}:
            self._show(at_hand["result"])
            self.viewer.note.say("The other picture is on its way.")
            return
        grid = pictures.finest(self._grid, [other.grid for other in others.values()])
        layers = {key: pictures.regridded(layer, self._grid, grid) for key, layer in at_hand.items()}
        for key, other in others.items():
            if (between := pictures.between_references(other.registration, result.registration)) is None:
                self._show("These two cannot be laid on each other: neither has used the other's reference.")
                return
            own = pictures.on_grid(reference, other.image, other.grid)
            layers[key] = pictures.regridded(own, other.grid, grid, between)
        left, right = (self._labelled(layers[key]) for key in keys)
        headline, details = self._result_note()
        scores = [f"{name}: {side.score}." for name, side in zip(names, sides, strict=True) if side and side.score]
        words = [headline] * ("result" in keys) + scores * (not self.running.draft)
        self.viewer.note.say(
            "   ".join(words).strip(), " ".join([details, *scores]) if details and "result" in keys else ""
        )
        if self.viewer.mode == "compare":
            self._show(right, left, names)
        elif self.viewer.mode == "alternate":
            self._show(right, names=names[1:])
            self._turns = [(right, names[1]), (left, names[0])]
        else:
            self._lane.call(partial(pictures.difference, left, right), partial(self._show_difference, names, scores))

    def _show_difference(self, names: list[str], scores: list[str], found: tuple[Layer, float]) -> None:
        layer, rms = found
        self._show(layer, names=[f"{names[1]} minus {names[0]}"])
        self.viewer.note.say("   ".join([f"The RMS difference is {rms:.3g} {self._unit}".strip() + ".", *scores]))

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
        self._turns = [(self._labelled(layer), "") for layer in layers] if len(layers) > 1 else []

    def _show_fit(self, result: Result) -> None:
        burst = self.session.burst
        k = self.session.frame
        mode = self.viewer.mode
        unit = self._unit
        box = self._middle(Placement.of(result.grid), _LARGEST_SIDE)

        def layer() -> Layer | str:
            fit = Engine().fit_of_frame(burst, result, k, box)
            return (
                pictures.fit_layer(fit, result.registration, mode, unit) if fit else f"Frame {k} does not reach here."
            )

        self._lane.call(layer, self._show)

    def _show_nudge(self, reference: Layer) -> None:
        k = self.session.frame
        dx, dy = self.nudge or next(((n.dx, n.dy) for n in self.session.settings.nudges if n.frame == k), (0, 0))
        self.viewer.note.say(
            "Drag this frame (green) until it covers the reference (magenta) and the picture turns grey."
        )

        read = self._frame_request(k)

        def layer() -> Layer | str:
            frame = read()
            return frame if isinstance(frame, str) else pictures.overlaid(frame, reference, dx, dy)

        self._lane.call(layer, self._show)

    def _read_out(self, point: Point) -> None:
        layer = self.canvas.layer_at(point)
        result = self.session.result
        text = ""
        if layer and (box := Box(*layer.placement.pixel_at(point), 1, 1) & Box.of(layer.placement.shape)).area:
            texts = [f"{value:.4g}" for value in layer.values(box).ravel()]
            if result and result.uncertainty and layer.placement == Placement.of(result.grid):
                pairs = zip(result.image[box.slices].ravel(), result.uncertainty.sigma[box.slices].ravel(), strict=True)
                if self.viewer.mode == "sigma" or (layer.source is result.image and not layer.minus):
                    texts = [f"{value:.4g} ± {sigma:.2g}" for value, sigma in pairs]
            unit = "" if self.viewer.mode in ("measured", "weights") else self._unit
            text = f"x {box.x}  y {box.y}   value {', '.join(texts)} {unit}"
        self.context.window.status.readout.setText(text)
