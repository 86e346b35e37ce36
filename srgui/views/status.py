"""The status bar, and the banner for errors."""

from __future__ import annotations

import time
import traceback
from collections.abc import Callable

from PySide6.QtWidgets import QApplication, QFrame, QHBoxLayout, QProgressBar, QSizePolicy, QStatusBar

from srcore.errors import OUT_OF_MEMORY, InputError, is_out_of_memory
from srcore.jobs import Progress
from srgui.views.widgets import button, plain_label


class Status(QStatusBar):
    """The running job's stage and progress, and the value under the pointer."""

    def __init__(self) -> None:
        super().__init__()
        self.stage = plain_label()
        self.readout = plain_label()
        self.bar = QProgressBar(textVisible=False)
        self.stage.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.bar.setAccessibleName("Progress")
        self.bar.setFixedSize(180, 14)
        self.addWidget(self.bar)
        self.addWidget(self.stage, 1)
        self.addPermanentWidget(self.readout)
        self._began = ("", 0.0, 0)
        self.show_idle()

    def show_progress(self, progress: Progress) -> None:
        """With the time left, once that can be estimated."""
        if progress.stage != self._began[0] or progress.done < self._began[2]:
            self._began = progress.stage, time.monotonic(), progress.done
        elapsed = time.monotonic() - self._began[1]
        steps = progress.done - self._began[2]
        text = progress.stage + (f"  {progress.done}/{progress.total}" if progress.total > 1 else "")
        if elapsed > 1 and steps and progress.total:
            left = elapsed / steps * (progress.total - progress.done)
            text += f", about {left:.0f} s left" if left < 100 else f", about {left / 60:.0f} min left"
        self.stage.setText(text)
        self.bar.setRange(0, progress.total)
        self.bar.setValue(progress.done)
        self.bar.show()

    def show_idle(self, text: str = "") -> None:
        """Hide the bar."""
        self._began = ("", 0.0, 0)
        self.stage.setText(text)
        self.bar.hide()


class Banner(QFrame):
    """A message that stays until it is closed or the next action begins."""

    def __init__(self) -> None:
        super().__init__()
        self.setStyleSheet("Banner { background: #fde8d7; border: 1px solid #d55e00 } QLabel { color: #222 }")
        self.text = plain_label(wrap=True)
        self._details = ""
        self.copy = button("Copy details", call=lambda: QApplication.clipboard().setText(self._details))
        self._accept: Callable[[], object] = self.hide
        self.offered = button("", call=self._accepted)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(8, 4, 4, 4)
        layout.addWidget(self.text, 1)
        layout.addWidget(self.offered)
        layout.addWidget(self.copy)
        layout.addWidget(button("Close", call=self.hide))
        self.hide()

    def show_message(self, text: str, details: str = "") -> None:
        """`details` can be copied, and are not shown."""
        self._details = details
        self.text.setText(text)
        self.copy.setVisible(bool(details))
        self.offered.hide()
        self.show()

    def offer(self, text: str, action: str, call: Callable[[], object]) -> None:
        """A message with a button."""
        self.show_message(text)
        self._accept = call
        self.offered.setText(action)
        self.offered.show()

    def withdraw(self) -> None:
        """Take back an offer. Any other message stays."""
        if not self.offered.isHidden():
            self.hide()

    def _accepted(self) -> None:
        self.hide()
        self._accept()

    def show_error(self, error: BaseException) -> None:
        """An unexpected one comes with its traceback as details."""
        if isinstance(error, InputError):
            self.show_message(str(error))
        elif is_out_of_memory(error):
            self.show_message(OUT_OF_MEMORY.capitalize() + ".")
        else:
            self.show_message(
                f"Something unexpected went wrong: {error!r}"[:300], "".join(traceback.format_exception(error))
            )
