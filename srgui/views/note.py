"""The line under the picture."""

from __future__ import annotations

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QWidget
from superqt import QElidingLabel

from srgui.views.widgets import column, plain_label, row, small_button


class Note(QWidget):
    """A headline, and the rest on demand."""

    def __init__(self) -> None:
        super().__init__()
        self._headline = QElidingLabel()
        self._headline.setTextFormat(Qt.TextFormat.PlainText)
        self._headline.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._details = ""
        self.more = small_button("Details", "Show all of it", checkable=True)
        self.more.setAutoRaise(True)
        self.details = plain_label(wrap=True)
        line = row(self._headline, self.more, grow=self._headline)
        line.setFixedHeight(self.fontMetrics().lineSpacing() + 5)
        column(line, self.details, into=self).setContentsMargins(4, 0, 0, 0)
        self.more.toggled.connect(self._arrange)
        self._arrange()

    def text(self) -> str:
        """The headline."""
        return self._headline.text()

    def say(self, headline: str, details: str = "") -> None:
        """Without `details`, a headline that does not fit serves as its own."""
        self._headline.setText(headline)
        self._details = details
        self.details.setText(details or headline)
        self._arrange()

    def _arrange(self) -> None:
        has_more = bool(self._details) or self.fontMetrics().horizontalAdvance(self.text()) > self.width() - 8
        self.more.setVisible(has_more)
        self.details.setVisible(has_more and self.more.isChecked())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()
