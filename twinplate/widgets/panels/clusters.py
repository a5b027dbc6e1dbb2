"""The clusters as a list or as their tree, linked to the viewer, with a slider for how finely that is cut."""

from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
from PyQt6.QtCore import QSignalBlocker, QSize, Qt, QTimer, pyqtSignal
from PyQt6.QtGui import QColor, QIcon, QImage, QPixmap
from PyQt6.QtWidgets import (
    QFormLayout,
    QHBoxLayout,
    QHeaderView,
    QPushButton,
    QSlider,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)
from pyqtgraph.functions import ndarray_to_qimage

from twinplate.core.document.model import Look
from twinplate.core.media.shot import Shot
from twinplate.core.motion.poses import Fit
from twinplate.core.segment.clusters import Clusters
from twinplate.widgets.cluster_looks import THUMBNAIL_SIZE, cluster_colours, thumbnail
from twinplate.widgets.fields import Choice, Tick
from twinplate.widgets.state import State, View
from twinplate.widgets.style import DIM, label

MOST_CLUSTERS = 40
_AFFINITIES = {"auto": "Models, colour, depth", "thesis": "Translation (thesis)"}
_NUMBER = Qt.ItemDataRole.UserRole


class ClusterPanel(QWidget):
    split = pyqtSignal(int)
    merged = pyqtSignal(list)
    cut = pyqtSignal(int, bool)
    """How many clusters, and whether this continues a drag."""
    renamed = pyqtSignal(int, str)
    affinity_chosen = pyqtSignal(str)
    fitted = pyqtSignal(object, QColor)
    """The selected cluster's fit errors, or None."""
    _fit_ended = pyqtSignal(Future)
    _thumbnail_made = pyqtSignal(Clusters, int, np.ndarray)

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._dragging = False
        self.items = dict[int, QTreeWidgetItem]()
        self._shown: Clusters | None = None
        self._fitter = ThreadPoolExecutor(1, "fit")
        self._portrayer = ThreadPoolExecutor(1, "thumbnails")
        self._fit: Future[Fit] | None = None
        self.tree = QTreeWidget()
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.affinity = Choice(_AFFINITIES, "How tracks are compared the next time that the shot is tracked")
        self.as_tree = Tick("Tree")
        self.split_button = QPushButton("Split")
        self.merge_button = QPushButton("Merge")
        self.motion = label(role="hint")
        self._count = label()
        self._lay_out()
        self.tree.itemSelectionChanged.connect(self._select)
        self.tree.itemChanged.connect(self._rename)
        self.tree.itemEntered.connect(lambda item: state.change(hovered=item.data(0, _NUMBER)))
        self.slider.valueChanged.connect(self._cut)
        self.slider.sliderReleased.connect(lambda: setattr(self, "_dragging", False))
        self.affinity.chosen.connect(self.affinity_chosen.emit)
        self.split_button.clicked.connect(lambda: self.split.emit(self._chosen[0]))
        self.merge_button.clicked.connect(lambda: self.merged.emit(self._chosen))
        self._fit_ended.connect(self._show_fit)
        self._thumbnail_made.connect(self._show_thumbnail)
        self.as_tree.chosen.connect(self._show_again)
        state.edited.connect(self._show)
        state.viewed.connect(self._follow_view)

    def _lay_out(self) -> None:
        self.tree.setColumnCount(2)
        self.tree.setHeaderHidden(True)
        self.tree.setIndentation(10)
        self.tree.setIconSize(QSize(*THUMBNAIL_SIZE) / 2)
        self.tree.setStyleSheet("::item { padding: 1px 4px; }")
        self.tree.setMouseTracking(True)
        self.tree.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        if header := self.tree.header():
            header.setStretchLastSection(False)
            header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
            header.resizeSection(1, 56)
        self.tree.setMinimumHeight(50)
        self.slider.setPageStep(1)
        buttons = QHBoxLayout()
        form = QFormLayout()
        layout = QVBoxLayout(self)
        for button in (self.split_button, self.merge_button):
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            buttons.addWidget(button)
        buttons.addWidget(self.as_tree)
        form.setContentsMargins(9, 0, 9, 6)
        form.setVerticalSpacing(4)
        form.addRow(self._count, self.slider)
        form.addRow(buttons)
        form.addRow(self.motion)
        form.addRow("Affinity", self.affinity)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.tree)
        layout.addLayout(form)

    @property
    def _chosen(self) -> list[int]:
        return [number for number, item in self.items.items() if item.isSelected()]

    def _add_branches(self, parent: QTreeWidgetItem, clusters: Clusters, places: dict[int, int]) -> None:
        """Add the clusters that lie at these places of the flat tree, branching where the tree does."""
        node = clusters.tree.spanning(min(places.values()), max(places.values()))
        if children := clusters.tree.children(node):
            middle = clusters.tree.spans[children[0], 1]
            sides = [{n: place for n, place in places.items() if (place < middle) == first} for first in (True, False)]
            for side in sorted(sides, key=lambda side: -clusters.sizes[list(side)].sum()):
                branch = QTreeWidgetItem(parent, [f"{len(side)} clusters"]) if len(side) > 1 else parent
                if branch is not parent:
                    branch.setForeground(0, DIM)
                    branch.setFlags(Qt.ItemFlag.ItemIsEnabled)
                self._add_branches(branch, clusters, side)
        else:
            self._add_rows(parent, clusters, list(places))

    def _add_rows(self, parent: QTreeWidgetItem, clusters: Clusters, numbers: list[int]) -> None:
        """Each has its plain colour until its thumbnail comes."""
        for number in numbers:
            item = self.items[number] = QTreeWidgetItem(parent, [clusters.name(number), str(clusters.sizes[number])])
            swatch = QPixmap(*THUMBNAIL_SIZE)
            swatch.fill(cluster_colours(clusters)[number])
            item.setData(0, _NUMBER, number)
            item.setIcon(0, QIcon(swatch))
            item.setForeground(1, DIM)
            item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)

    def _add_all(self, root: QTreeWidgetItem, clusters: Clusters) -> None:
        self.tree.setRootIsDecorated(self.as_tree.isChecked())
        if self.as_tree.isChecked():
            place = clusters.tree.spans[clusters.tree.leaf, 0]
            places = {n: int(np.bincount(place[clusters.labels == n]).argmax()) for n in clusters.numbers}
            self._add_branches(root, clusters, places)
        else:
            self._add_rows(root, clusters, clusters.numbers)
        self._portrayer.submit(self._portray, clusters, self._state.shot, self._state.project.look)

    def _portray(self, clusters: Clusters, shot: Shot, look: Look) -> None:
        """In a thread, since it reads footage. It is the viewer that reports a frame that cannot be read."""
        for number in clusters.numbers:
            if clusters is self._shown:
                self._thumbnail_made.emit(clusters, number, thumbnail(clusters, number, shot, look))

    def _show_thumbnail(self, clusters: Clusters, number: int, rgb: np.ndarray) -> None:
        if clusters is self._shown:
            with QSignalBlocker(self.tree):
                picture = QPixmap.fromImage(ndarray_to_qimage(rgb, QImage.Format.Format_RGB888))
                self.items[number].setIcon(0, QIcon(picture))

    def _show_again(self) -> None:
        self._shown = None
        self._show()

    def _show(self) -> None:
        clusters = self._state.project.clusters
        self.affinity.display(self._state.project.affinity)
        self._count.setText(f"{len(clusters.numbers):2} clusters" if clusters else "Not tracked")
        self.slider.setEnabled(clusters is not None)
        if clusters is not self._shown:
            self._shown = clusters
            with QSignalBlocker(self.tree), QSignalBlocker(self.slider):
                self.items.clear()
                self.tree.clear()
                if clusters and (root := self.tree.invisibleRootItem()):
                    self._add_all(root, clusters)
                    self.slider.setRange(1, max(min(MOST_CLUSTERS, clusters.tree.leaves), len(clusters.numbers)))
                    self.slider.setValue(len(clusters.numbers))
                self.tree.expandAll()
            self._show_selection()
        self._allow()

    def _follow_view(self, before: View) -> None:
        if before.cluster != self._state.view.cluster:
            self._show_selection()

    def _show_selection(self) -> None:
        selected = self._state.view.cluster
        clusters = self._shown
        if selected not in self._chosen:
            with QSignalBlocker(self.tree):
                self.tree.setCurrentItem(self.items.get(selected) if selected is not None else None)
        self._allow()
        if self._fit:
            self._fit.cancel()
        self._fit = None
        self.motion.clear()
        self.motion.hide()
        self.fitted.emit(None, DIM)
        if clusters and selected is not None:
            self._fit = self._fitter.submit(clusters.fit, selected, self._state.shot.frames)
            self._fit.add_done_callback(lambda fit: None if fit.cancelled() else self._fit_ended.emit(fit))

    def _show_fit(self, ended: Future[Fit]) -> None:
        if ended is self._fit and self._shown and (number := self._state.view.cluster) is not None:
            fit = ended.result()
            bridged = np.isnan(fit.errors).sum()
            self.motion.setText(fit.model.capitalize() + (f", bridged in {bridged} frames" if bridged else " motion"))
            self.motion.show()
            self.fitted.emit(fit.errors, cluster_colours(self._shown)[number])

    def stop_fitting(self) -> None:
        self._shown = None
        for threads in (self._fitter, self._portrayer):
            threads.shutdown(cancel_futures=True)

    def _allow(self) -> None:
        self.split_button.setEnabled(len(self._chosen) == 1)
        self.merge_button.setEnabled(len(self._chosen) > 1)

    def _select(self) -> None:
        if self._state.view.cluster not in self._chosen:
            self._state.change(cluster=next(iter(self._chosen), None))
        self._allow()

    def _cut(self, count: int) -> None:
        self.cut.emit(count, self._dragging)
        self._dragging = self.slider.isSliderDown()

    def _rename(self, item: QTreeWidgetItem) -> None:
        number = item.data(0, _NUMBER)
        name = item.text(0).strip()
        self._shown = None
        # The tree is rebuilt, which must wait until Qt has finished with this item.
        QTimer.singleShot(0, lambda: self.renamed.emit(number, name) if name else self._show())
