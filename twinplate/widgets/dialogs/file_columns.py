"""The columns of Qt's own file dialog, which it uses where the desktop has none."""

from functools import cache

from PyQt6.QtCore import QModelIndex
from PyQt6.QtGui import QFileSystemModel
from PyQt6.QtWidgets import QFileDialog, QHeaderView, QStyledItemDelegate, QStyleOptionViewItem, QTreeView, QWidget

_NAME, _SIZE, _TYPE, _DATE = range(4)


class _Dates(QStyledItemDelegate):
    """Year first, since a locale's short form may be as bare as "8 01 2027"."""

    def initStyleOption(self, option: QStyleOptionViewItem | None, index: QModelIndex) -> None:
        super().initStyleOption(option, index)
        if option and isinstance(model := index.model(), QFileSystemModel):
            option.text = model.lastModified(index).toString("  yyyy-MM-dd  HH:mm")


@cache
def _dates() -> _Dates:
    """One for good, since Python would forget a delegate that only Qt's own table holds."""
    return _Dates()


def fit_file_columns(focused: QWidget | None) -> None:
    """If this widget is in a file dialog, show its sizes and dates whole. The name's suffix stands for the type."""
    dialog = focused.window() if focused else None
    table = dialog.findChild(QTreeView, "treeView") if isinstance(dialog, QFileDialog) else None
    if table and (header := table.header()) and not table.itemDelegateForColumn(_DATE):
        table.setItemDelegateForColumn(_DATE, _dates())
        header.hideSection(_TYPE)
        header.setStretchLastSection(False)
        header.setSectionResizeMode(_NAME, QHeaderView.ResizeMode.Stretch)
        for column in (_SIZE, _DATE):
            header.setSectionResizeMode(column, QHeaderView.ResizeMode.ResizeToContents)
