"""Choosing the range and region of a long clip before any of it is loaded."""

from __future__ import annotations

from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLabel, QSlider, QSpinBox, QVBoxLayout, QWidget

from srcore.burst import clock_time
from srcore.geometry import Array, Box
from srcore.io.limits import MOST_FRAMES
from srcore.io.pages import white_of
from srcore.io.source import Source
from srcore.io.video import VideoInfo
from srcore.levels import viewing_levels
from srgui.layers import Layer, Placement
from srgui.views.canvas import Canvas
from srgui.views.dialogs import Dialog
from srgui.views.overlays import Overlays
from srgui.views.widgets import button, plain_label, row

_USUAL_FRAMES = 60


class ClipDialog(Dialog):
    """A scrubber with a crop box. It asks for each picture with `frame_wanted`."""

    frame_wanted = Signal(int)

    def __init__(self, parent: QWidget, path: Path, info: VideoInfo) -> None:
        super().__init__(parent, "Choose a part of the clip")
        self._path = path
        self._info = info
        self._shape = info.shape
        self._crop = Box.of(info.shape)
        self.canvas = Canvas()
        self.time = plain_label()
        self.canvas.set_pixel_aspect(info.pixel_aspect)
        self.overlays = Overlays(self.canvas.view)
        self.overlays.show_region(self._crop, None)
        self.overlays.region_moved.connect(self._crop_to)
        self.scrubber = QSlider(Qt.Orientation.Horizontal)
        self.scrubber.setMaximum(info.frames - 1)
        self.scrubber.setAccessibleName("Position in the clip")
        self.first, self.last = (QSpinBox(maximum=info.frames - 1) for _ in range(2))
        self.first.setAccessibleName("First frame")
        self.last.setAccessibleName("Last frame")
        self.last.setValue(_USUAL_FRAMES - 1)
        start = button("Start here", call=lambda: self.first.setValue(self.scrubber.value()))
        end = button("End here", call=lambda: self.last.setValue(self.scrubber.value()))
        layout = QVBoxLayout(self)
        layout.addWidget(
            plain_label(
                "Find the moment, and drag the corners of the yellow box around all of the subject's path. "
                "20 to 100 frames are usually enough.",
                wrap=True,
            )
        )
        layout.addWidget(self.canvas, 1)
        layout.addWidget(row(self.scrubber, self.time, grow=self.scrubber))
        layout.addWidget(
            row(start, QLabel("Frames"), self.first, QLabel("to"), self.last, end, None, self.buttons("Load"))
        )
        self.scrubber.valueChanged.connect(self.frame_wanted)
        self.first.valueChanged.connect(self._keep_range)
        self.resize(860, 600)

    def _keep_range(self, first: int) -> None:
        last = self.last.value()
        self.last.setRange(first, min(first + MOST_FRAMES, self._info.frames) - 1)
        self.last.setValue(last if last > first else first + _USUAL_FRAMES - 1)

    def _crop_to(self, box: Box) -> None:
        # Even edges keep the blocks of colour and the fields in step.
        box = Box(box.x // 2 * 2, box.y // 2 * 2, box.width // 2 * 2, box.height // 2 * 2) & Box.of(self._shape)
        self._crop = box if min(box.shape) >= 8 else self._crop
        self.overlays.show_region(self._crop, None)

    def show_frame(self, index: int, pixels: Array, time: float | None) -> None:
        """Picture number `index`, which is shown `time` seconds into the clip."""
        is_first = self.canvas.layer is None
        shape = pixels.shape[0], pixels.shape[1]
        if shape != self._shape:  # The clip has changed its size.
            self._shape = shape
            self._crop = Box.of(shape)
            self.overlays.show_region(self._crop, None)
            is_first = True
        self.canvas.show_layer(Layer(pixels, Placement(shape), viewing_levels(pixels, white_of(pixels.dtype))))
        self.time.setText(f"frame {index}" + ("" if time is None else f", {clock_time(time)}"))
        if is_first:
            self.canvas.fit()

    @property
    def source(self) -> Source:
        """The range and the crop that were chosen."""
        crop = None if self._crop == Box.of(self._shape) else self._crop
        return Source((self._path,), self.first.value(), self.last.value(), crop=crop)
