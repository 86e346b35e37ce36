"""Forms, and the display of an experiment's findings. None blocks: each calls back when it is accepted."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2
from PySide6.QtCore import QByteArray, Qt
from PySide6.QtGui import QPixmap
from PySide6.QtSvgWidgets import QSvgWidget
from PySide6.QtWidgets import (
    QCheckBox,
    QDialog,
    QDialogButtonBox,
    QDoubleSpinBox,
    QFileDialog,
    QGridLayout,
    QLabel,
    QScrollArea,
    QSpinBox,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from srcore.lab import Parameter
from srcore.lab.findings import Findings
from srcore.levels import quantised
from srcore.reports.plots import svg
from srgui.views.frames import image_of
from srgui.views.table import Table
from srgui.views.widgets import Choice, button, column, form, plain_label

Field = Parameter | Mapping[str, Any] | bool

_CAPITALS = {"jpeg": "JPEG quality", "crf": "H.264 rate factor"}


class Dialog(QDialog):
    """It deletes itself when closed."""

    def __init__(self, parent: QWidget, title: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)

    def buttons(self, accept: str) -> QDialogButtonBox:
        """Cancel, and a default button with this text."""
        box = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel, self)
        box.button(QDialogButtonBox.StandardButton.Cancel).setAutoDefault(False)
        box.addButton(accept, QDialogButtonBox.ButtonRole.AcceptRole).setDefault(True)
        box.accepted.connect(self.accept)
        box.rejected.connect(self.reject)
        return box


class Form(Dialog):
    """A number for each Parameter, a list for each mapping, and a tick box for each bool.

    `tabs` deals the fields out by name. The first tab gets those that none names.
    """

    def __init__(
        self,
        parent: QWidget,
        title: str,
        text: str,
        fields: Mapping[str, Field],
        accept: str,
        tabs: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        super().__init__(parent, title)
        self.setMinimumWidth(420)
        self.editors = {name: _editor(name, field) for name, field in fields.items()}
        layout = QVBoxLayout(self)
        layout.addWidget(plain_label(text, wrap=True))
        layout.addWidget(self._tabbed(tabs) if tabs else self._rows(list(fields)))
        layout.addWidget(self.buttons(accept))

    def _rows(self, names: Sequence[str]) -> QWidget:
        return form(
            "", *((_CAPITALS.get(name, name.replace("_", " ").capitalize()), self.editors[name]) for name in names)
        )

    def _tabbed(self, tabs: Mapping[str, Sequence[str]]) -> QTabWidget:
        holder = QTabWidget()
        others = [name for name in self.editors if not any(name in names for names in tabs.values())]
        for title, names in tabs.items():
            page = self._rows(names if holder.count() else [*names, *others])
            page.setContentsMargins(8, 8, 8, 8)
            holder.addTab(page, title)
        return holder

    def ask(self, then: Callable[[dict[str, Any]], object]) -> None:
        """Show it, and hand the values over by name if it is accepted."""
        self.accepted.connect(lambda: then({name: _value_of(editor) for name, editor in self.editors.items()}))
        self.open()


def _editor(name: str, field: Field) -> QWidget:
    if isinstance(field, bool):
        box = QCheckBox()
        box.setChecked(field)
        return box
    if not isinstance(field, Parameter):
        return Choice(name, field)
    editor: Any = QSpinBox() if isinstance(field.default, int) else QDoubleSpinBox(decimals=4)
    editor.setRange(field.lowest, field.highest)
    editor.setValue(field.default)
    editor.setStepType(QSpinBox.StepType.AdaptiveDecimalStepType)
    editor.setToolTip(field.help)
    return editor


def _value_of(editor: Any) -> Any:
    if isinstance(editor, QCheckBox):
        return editor.isChecked()
    return editor.currentData() if isinstance(editor, Choice) else editor.value()


def _file_dialog(parent: QWidget, title: str, start: Path | None, filters: Sequence[str]) -> QFileDialog:
    dialog = QFileDialog(parent, title, str(start or ""))
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setNameFilters(filters)
    return dialog


def name_filter(title: str, suffixes: Sequence[str]) -> str:
    """As Qt's file dialogs take it."""
    return f"{title} ({' '.join('*' + suffix for suffix in suffixes)})"


def ask_files(
    parent: QWidget, title: str, start: Path | None, suffixes: Sequence[str], then: Callable[[list[Path]], object]
) -> None:
    """For one or more files that exist."""
    dialog = _file_dialog(parent, title, start, [name_filter("Readable files", suffixes), "All files (*)"])
    dialog.setOption(QFileDialog.Option.HideNameFilterDetails)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFiles)
    dialog.filesSelected.connect(lambda names: then([Path(name) for name in names]))
    dialog.open()


def ask_folder(parent: QWidget, title: str, start: Path | None, then: Callable[[Path], object]) -> None:
    """For one folder that exists."""
    dialog = _file_dialog(parent, title, start, [])
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.fileSelected.connect(lambda name: then(Path(name)))
    dialog.open()


def ask_destination(
    parent: QWidget, title: str, start: Path, suffixes: Sequence[str], then: Callable[[Path], object]
) -> None:
    """`start` is the suggested name, without a suffix."""
    dialog = _file_dialog(
        parent, title, start.parent, [name_filter(suffix[1:].upper(), [suffix]) for suffix in suffixes]
    )
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suffixes[0])
    dialog.selectFile(start.name + suffixes[0])
    dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(chosen.partition("*")[2][:-1]))
    dialog.fileSelected.connect(lambda name: then(Path(name)))
    dialog.open()


class FindingsDialog(Dialog):
    """An experiment's sentence, table, pictures and plots."""

    def __init__(self, parent: QWidget, title: str, findings: Findings, save: Callable[[], object]) -> None:
        super().__init__(parent, title)
        self.findings = findings
        parts = [plain_label(findings.summary, wrap=True)]
        widgets: list[QWidget] = [*parts]
        if findings.rows:
            widgets.append(table := Table(title))
            table.show_rows(findings.columns, findings.rows)
            table.setFixedHeight(table.verticalHeader().defaultSectionSize() * (min(len(findings.rows), 16) + 1) + 12)
        widgets.append(self._pictures())
        if findings.charts:
            widgets.append(charts := QSvgWidget())
            charts.load(QByteArray(svg(findings.charts).encode()))
            charts.setFixedSize(charts.renderer().viewBox().size())
        area = QScrollArea(widgetResizable=True)
        area.setFrameShape(QScrollArea.Shape.NoFrame)
        area.setWidget(column(*widgets, None))
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        buttons.addButton(button("Save as HTML…", call=save), QDialogButtonBox.ButtonRole.ActionRole)
        buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        layout.addWidget(area)
        layout.addWidget(buttons)
        self.resize(840, 620 if findings.figures or findings.charts else 300)

    def _pictures(self) -> QWidget:
        holder = QWidget()
        grid = QGridLayout(holder)
        side = 380 if len(self.findings.figures) < 3 else 190 if len(self.findings.figures) == 4 else 255
        for n, figure in enumerate(self.findings.figures):
            scale = side / max(figure.image.shape[:2])
            size = tuple(max(round(length * scale), 1) for length in figure.image.shape[1::-1])
            image = cv2.resize(
                figure.image.astype("f4"), size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_NEAREST
            )
            picture = QLabel()
            picture.setPixmap(QPixmap.fromImage(image_of(quantised(image, figure.shown_levels, "8"))))
            grid.addWidget(column(picture, plain_label(figure.caption, wrap=True), None), *divmod(n, 780 // side))
        return holder
