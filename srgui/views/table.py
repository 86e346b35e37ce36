"""A table that sorts."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from html import escape
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QFont
from PySide6.QtWidgets import QHeaderView, QTableView

from srcore.reports.markup import cell_text

Index = QModelIndex | QPersistentModelIndex
Rows = Sequence[Sequence[object]]
_Role = Qt.ItemDataRole
_NUMBER = re.compile(r"(?:(\d+):)?([-+]?\d+\.?\d*(?:e[-+]?\d+)?)")  # which minutes may precede
_MEASURED_ROWS = 30  # for the columns' widths
_WIDEST_COLUMN = 420  # pixels


def _order(cell: object) -> tuple[int, float, str]:
    """Cells that begin with a number go by it, and come before the others."""
    if isinstance(cell, int | float):
        return 0, cell, ""
    found = _NUMBER.match(str(cell))
    return (0, 60 * int(found[1] or 0) + float(found[2]), "") if found else (1, 0, str(cell).casefold())


class _Model(QAbstractTableModel):
    renamed = Signal(int, str)

    def __init__(self, has_names: bool) -> None:
        super().__init__()
        self._has_names = has_names
        self._sorting = (-1, Qt.SortOrder.AscendingOrder)
        self.columns: Sequence[str] = ()
        self.rows: Rows = ()
        self.bold: Collection[tuple[int, int]] = ()
        self.order: list[int] = []

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.order)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        is_title = role == _Role.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self.columns[section] if is_title and section < len(self.columns) else None

    def flags(self, index: Index) -> Qt.ItemFlag:
        is_name = self._has_names and index.column() == 0
        return super().flags(index) | Qt.ItemFlag.ItemIsEditable if is_name else super().flags(index)

    def data(self, index: Index, role: int = 0) -> Any:
        n = self.order[index.row()]
        if role in (_Role.DisplayRole, _Role.EditRole, _Role.ToolTipRole):
            text = cell_text(self.rows[n][index.column()])
            return text and f"<p>{escape(text)}</p>" if role == _Role.ToolTipRole else text
        if role == _Role.FontRole and (n, index.column()) in self.bold:
            font = QFont()
            font.setBold(True)
            return font
        return None

    def setData(self, index: Index, value: Any, role: int = _Role.EditRole) -> bool:
        if name := str(value).strip():
            self.renamed.emit(self.order[index.row()], name)
        return bool(name)

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self._sorting = column, order
        self.fill(self.columns, self.rows)

    def fill(self, columns: Sequence[str], rows: Rows) -> None:
        """Selection and editing go on undisturbed if the rows keep their places."""
        by, direction = self._sorting
        order = list(range(len(rows)))
        if 0 <= by < len(columns):
            order.sort(key=lambda n: _order(rows[n][by]), reverse=direction == Qt.SortOrder.DescendingOrder)
        is_alike = (order, len(columns)) == (self.order, len(self.columns))
        if not is_alike:
            self.beginResetModel()
        self.columns = columns
        self.rows = rows
        self.order = order
        if not is_alike:
            self.endResetModel()
        elif columns:
            self.headerDataChanged.emit(Qt.Orientation.Horizontal, 0, len(columns) - 1)


class Table(QTableView):
    """Row numbers are those of the rows as given, however they are sorted. With `has_names`, a double click renames."""

    row_clicked = Signal(int)

    def __init__(self, name: str, has_names: bool = False) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self._model = _Model(has_names)
        self.renamed = self._model.renamed
        self.setModel(self._model)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setWordWrap(False)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(0)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().lineSpacing() + 5)
        header = self.horizontalHeader()
        header.setSectionResizeMode(QHeaderView.ResizeMode.Interactive)
        header.setResizeContentsPrecision(_MEASURED_ROWS)
        header.setMaximumSectionSize(10 * _WIDEST_COLUMN)
        header.setStretchLastSection(True)
        header.setHighlightSections(False)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorClearable(True)
        self.setSortingEnabled(True)
        self.clicked.connect(lambda index: self.row_clicked.emit(self._model.order[index.row()]))

    @property
    def rows(self) -> Rows:
        """As they were given."""
        return self._model.rows

    @property
    def selected(self) -> int | None:
        """The row's number, if there is one."""
        chosen = self.selectionModel().selectedRows()
        return self._model.order[chosen[0].row()] if chosen else None

    def select(self, n: int | None) -> None:
        """That row, or none."""
        if n not in self._model.order:
            self.clearSelection()
        elif n != self.selected:
            self.selectRow(self._model.order.index(n))

    def show_rows(self, columns: Sequence[str], rows: Rows, bold: Collection[tuple[int, int]] = ()) -> None:
        """`bold` has the (row, column) of cells that stand out."""
        selected = self.selected
        self._model.bold = bold
        self._model.fill(columns, rows)
        self.select(selected)
        for n in range(len(columns) - 1):
            wanted = max(self.sizeHintForColumn(n), self.horizontalHeader().sectionSizeHint(n))
            self.setColumnWidth(n, min(wanted + 8, _WIDEST_COLUMN))
        self.viewport().update()
