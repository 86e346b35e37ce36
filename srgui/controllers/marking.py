"""What the user draws on a frame: patches, the region, its corners, masks and nudges."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from srcore.errors import InputError
from srcore.geometry import Box, Point
from srcore.settings import Nudge, Stroke
from srgui.controllers.base import Context
from srgui.controllers.teaching import PatchController
from srgui.controllers.viewing import ViewController
from srgui.engine import Engine
from srgui.layers import Placement


class MarkingController:
    """Turns drags into settings, and settings into overlays."""

    def __init__(self, context: Context, viewing: ViewController, teaching: PatchController) -> None:
        self.context = context
        self.session = context.session
        self.viewing = viewing
        self.teaching = teaching
        teaching.estimated.connect(self._show)
        self.viewer = context.window.viewer
        self.overlays = context.window.viewer.overlays
        controls = context.window.controls
        self._lane = context.lane()
        self._shown: object = None
        self._path: list[Point] = []
        self.session.on("settings", "estimates", "frame", call=self._show)
        self.viewer.mode_changed.connect(self._show)
        self.viewer.tool_changed.connect(self._show)
        self.viewer.canvas.view.dragged.connect(self._dragged)
        self.viewer.clear_marks.clicked.connect(
            lambda: self._change(**{"strokes" if self.viewer.tool == "mask" else "nudges": ()})
        )
        self.overlays.patch_moved.connect(
            lambda n, box: self._replace_patch(n, self.session.moved(box, -1) & self._whole)
        )
        self.overlays.patch_removed.connect(lambda n: self._replace_patch(n, None))
        self.overlays.region_moved.connect(lambda box: self._change(region=self.session.moved(box, -1) & self._whole))
        self.overlays.corners_moved.connect(lambda points: self._change(corners=self.session.moved_points(points, -1)))
        controls.add_patch.clicked.connect(self._add_patch)
        controls.auto_patches.clicked.connect(lambda: context.edit(lambda: replace(self.session.settings, patches=())))
        controls.area.on_chosen(self._choose_area)

    @property
    def _whole(self) -> Box:
        return Box.of(self.session.burst.shape)

    def _change(self, **changes: Any) -> None:
        self._shown = None  # If the change is refused, what was dragged must go back.
        self.context.edit(lambda: replace(self.session.with_fixed_reference(), **changes))

    def _show(self) -> None:
        session = self.session
        settings = self.session.settings
        on_frame = bool(session.loaded) and self.viewer.mode == "frame"
        free = on_frame and not self.viewer.tool
        boxes = [self.session.moved(patch, 1) for patch in session.patches] if free else []
        labels = [self.teaching.label(patch) for patch in session.patches] if free else []
        if (state := (boxes, labels, free, on_frame, settings, session.frame, session.registration)) == self._shown:
            return
        self._shown = state
        self.overlays.show_patches(boxes, [], labels, automatic=not settings.patches)
        region = self.session.moved(settings.region, 1) if free and settings.region else None
        self.overlays.show_region(
            region, self.session.moved_points(settings.corners, 1) if free and settings.corners else None
        )
        self.overlays.show_strokes([s for s in settings.strokes if on_frame and s.frame in (None, session.frame)])
        self._lane.stop()
        if boxes and settings.patches:
            burst = session.burst
            k = session.frame

            def flat() -> list[bool]:
                try:
                    return [Engine().is_flat(burst, k, box) for box in boxes]
                except InputError:  # The view says so already.
                    return []

            self._lane.call(flat, lambda found: self.overlays.show_patches(boxes, found, labels, automatic=False))

    def _replace_patch(self, n: int, box: Box | None) -> None:
        patches = self.session.patches
        self._change(patches=(*patches[:n], *([box] if box else []), *patches[n + 1 :]))

    def _middle_of_view(self, share: float, least: int) -> Box:
        self.viewer.show_tab("Frame")
        self.viewer.set_tool(None)
        visible = self.viewer.canvas.visible(Placement(self._whole.shape))
        visible = visible if min(visible.shape) >= least else self._whole
        width, height = (max(round(side * share), least) for side in (visible.width, visible.height))
        box = Box(visible.x + (visible.width - width) // 2, visible.y + (visible.height - height) // 2, width, height)
        return self.session.moved(box, -1) & self._whole

    def _add_patch(self) -> None:
        box = self._middle_of_view(0, 9 if self.session.settings.paper_recipe else 20)
        self._change(patches=(*self.session.settings.patches, box))

    def _choose_area(self, kind: str) -> None:
        if kind == "whole":
            self.context.edit(lambda: replace(self.session.settings, region=None, corners=None))
            return
        settings = self.session.settings
        box = self._middle_of_view(0.5, 8)
        box = settings.region or box
        corners = tuple(map(tuple, box.corners.tolist()))
        self._change(region=box if kind == "region" else None, corners=corners if kind == "corners" else None)

    def _dragged(self, start: Point, now: Point, finished: bool) -> None:
        settings = self.session.settings
        k = self.session.frame
        if self.viewer.tool == "mask":
            self._path += [(round(x - 0.5, 1), round(y - 0.5, 1)) for x, y in ([now] if self._path else [start, now])]
            stroke = Stroke(
                tuple(self._path), self.viewer.brush.value(), None if self.viewer.every_frame.isChecked() else k
            )
            self.overlays.show_strokes([*(s for s in settings.strokes if s.frame in (None, k)), stroke])
            if finished:
                self._path = []
                self.context.edit(lambda: replace(settings, strokes=(*settings.strokes, stroke)))
        elif self.viewer.tool == "nudge" and k != self.session.reference and start != now:
            before = next((n for n in settings.nudges if n.frame == k), Nudge(k, 0, 0))
            nudge = Nudge(k, round(before.dx + now[0] - start[0], 1), round(before.dy + now[1] - start[1], 1))
            self.viewing.nudge = None if finished else (nudge.dx, nudge.dy)
            self.viewing.refresh()
            if finished:
                others = (n for n in settings.nudges if n.frame != k)
                self.context.edit(lambda: replace(settings, nudges=(*others, nudge), reference=self.session.reference))
