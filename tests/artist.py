"""Working the real window with mouse and key events."""

import numpy as np
from PyQt6.QtCore import QEvent, QPoint, QPointF, Qt, QTimer
from PyQt6.QtGui import QKeySequence, QMouseEvent, QPointingDevice, QTabletEvent
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication, QFileDialog, QInputDialog, QLineEdit, QMessageBox

from twinplate.core.extent import ViewFrame
from twinplate.core.geometry import coverage
from twinplate.widgets.viewer.renderings import Overlay

LEFT, NO_BUTTON, PLAIN = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
ALT, CONTROL = Qt.KeyboardModifier.AltModifier, Qt.KeyboardModifier.ControlModifier
SHIFT = Qt.KeyboardModifier.ShiftModifier


class Artist:
    def __init__(self, window):
        self.window, self.state = window, window.editor.state

    @property
    def project(self):
        return self.state.project

    def wait(self, until, seconds=300):
        for _ in range(seconds * 100):
            if until():
                return
            QTest.qWait(10)
        raise TimeoutError(self.window.banner.text.text())

    def settle(self):
        self.wait(
            lambda: self.state.is_open and not self.window.editor.jobs.running and self.window.editor.viewer.is_current
        )
        QApplication.processEvents()

    def press(self, *keys):
        self.window.activateWindow()
        self.wait(self.window.isActiveWindow)
        for key in keys:
            QTest.keySequence(self.window, QKeySequence(key))

    def type_into(self, field, text):
        field.setFocus()
        QTest.keySequence(field, QKeySequence("Ctrl+A"))
        QTest.keyClicks(field, str(text))

    def click(self, widget, at=None, keys=PLAIN):
        QTest.mouseClick(widget, LEFT, keys, at or widget.rect().center())

    def answer(self, *replies):
        """Reply to the next modal dialogs: a path for a file dialog, or a button's text."""

        def reply():
            dialog = QApplication.activeModalWidget()
            # With no window manager, a dialog does not take the keyboard by itself.
            asking = isinstance(dialog, (QFileDialog, QInputDialog, QMessageBox))
            if not (asking and (dialog.isActiveWindow() or dialog.activateWindow())):
                QTimer.singleShot(20, reply)
                return
            if replies[1:]:
                QTimer.singleShot(20, lambda: self.answer(*replies[1:]))
            if isinstance(dialog, QFileDialog):
                field = dialog.findChild(QLineEdit, "fileNameEdit")
                field.setCompleter(None)  # Its list would take the Return.
                field.setText(str(replies[0]))
                QTest.keyClick(field, Qt.Key.Key_Return)
                if dialog.isVisible():
                    dialog.reject()
            elif isinstance(dialog, QInputDialog):
                self.enter(dialog.findChild(QLineEdit), replies[0])
            else:
                self.click(next(button for button in dialog.buttons() if replies[0] in button.text()))

        QTimer.singleShot(0, reply)

    def open_shot(self, path):
        self.press("Ctrl+O")
        dialog = QApplication.activeModalWidget()
        self.type_into(dialog.path, path)
        self.wait(dialog.verdict.text)
        self.click(dialog.open_button)
        self.settle()

    def go_to(self, frame):
        self.click(self.window.timeline, QPoint(round(self.window.timeline.x_of(frame)), 30))
        self.settle()

    def _send(self, kind, pane, position, button, buttons, keys=PLAIN):
        widget = self.window.editor.viewer.panes[pane]
        QApplication.sendEvent(widget, QMouseEvent(kind, position, widget.mapToGlobal(position), button, buttons, keys))

    def drag(self, *pixels, pane=0, keys=PLAIN, button=LEFT):
        """Through positions in the picture."""
        points = [self.window.editor.viewer.panes[pane].to_screen.map(QPointF(*map(float, pixel))) for pixel in pixels]
        self._send(QEvent.Type.MouseButtonPress, pane, points[0], button, button, keys)
        for point in points[1:]:
            self._send(QEvent.Type.MouseMove, pane, point, NO_BUTTON, button, keys)
        self._send(QEvent.Type.MouseButtonRelease, pane, points[-1], button, NO_BUTTON, keys)

    def touch_pen(self, pressure):
        pane, pen, spot = self.window.editor.viewer.panes[0], QPointingDevice.primaryPointingDevice(), QPointF(5, 5)
        tilts = [0] * 5
        event = QTabletEvent(QEvent.Type.TabletPress, pen, spot, spot, pressure, *tilts, PLAIN, LEFT, LEFT)
        QApplication.sendEvent(pane, event)

    def marker(self, number, pane=0):
        return self.window.editor.viewer.markers(self.window.editor.viewer.panes[pane])[number]

    def hover(self, number, pane=0):
        self._send(QEvent.Type.MouseMove, pane, self.marker(number, pane), NO_BUTTON, NO_BUTTON)

    def click_marker(self, number, pane=0):
        self.click(self.window.editor.viewer.panes[pane], self.marker(number, pane).toPoint())

    def mask_named(self, name):
        return next(mask for mask in self.project.masks if mask.name == name)

    def _row_of(self, name):
        panel = self.window.masks
        panel.tree.scrollToItem(item := panel.tree.mask_items[self.mask_named(name).id])
        return panel.tree.visualItemRect(item)

    def select_mask(self, name):
        self.click(self.window.masks.tree.viewport(), self._row_of(name).center())

    def drag_row(self, start, end):
        """In the list of masks."""
        viewport = self.window.masks.tree.viewport()
        QTest.mousePress(viewport, LEFT, pos=start)
        spot = QPointF(end)
        move = QMouseEvent(QEvent.Type.MouseMove, spot, viewport.mapToGlobal(spot), NO_BUTTON, LEFT, PLAIN)
        QApplication.sendEvent(viewport, move)
        QTest.mouseRelease(viewport, LEFT, pos=end)

    def tick_effect(self, name):
        row = self._row_of(name)
        self.click(self.window.masks.tree.viewport(), QPoint(row.left() + 10, row.center().y()))

    def fill(self):
        self.press("Ctrl+R")
        self.wait_for_live()

    def wait_for_live(self):
        self.wait(lambda: not self.window.editor.live.is_busy)
        self.settle()

    def run(self, command):
        """From the list of commands."""
        self.press("Ctrl+K")
        search = QApplication.activeModalWidget().search
        search.activateWindow()
        self.wait(search.hasFocus)
        QTest.keyClicks(search, command)
        QTest.keyClick(search, Qt.Key.Key_Return)
        QTest.qWait(1)

    def choose(self, field, text):
        """From a drop-down list."""
        self.click(field)
        view = field.view()
        view.setCurrentIndex(field.model().index(field.findText(text, Qt.MatchFlag.MatchStartsWith), 0))
        QTest.keyClick(view, Qt.Key.Key_Return)

    def enter(self, field, number):
        self.type_into(field, number)
        QTest.keyClick(field, Qt.Key.Key_Return)

    def export(self, frames=None, **paths):
        self.press("Ctrl+E")
        dialog = QApplication.activeModalWidget()
        for what, (tick, field) in dialog.rows.items():
            if tick.isChecked() != (what in paths):
                self.click(tick, QPoint(8, tick.height() // 2))
            if what in paths:
                self.type_into(field, paths[what])
        if frames:
            self.type_into(dialog.frames, frames)
        self.click(dialog.export_button)
        self.settle()
        return dialog

    def matte(self, view, frame, index=0):
        """Where the viewer shows a mask."""
        mask, shot = self.project.masks[index], self.state.shot
        overlay = Overlay(mask, at := ViewFrame(view, frame), self.window.editor.results.matte(mask, at))
        return coverage(overlay.matte(shot, self.window.editor.scheduler.cache), shot.box) > 127

    def screen(self, pane=0):
        """What a pane shows, as RGB."""
        image = self.window.editor.viewer.panes[pane].grab().toImage()
        pixels = np.frombuffer(image.constBits().asstring(image.sizeInBytes()), np.uint8)
        return pixels.reshape(image.height(), -1, 4)[..., 2::-1]

    def seen_at(self, x, y, pane=0):
        spot = self.window.editor.viewer.panes[pane].to_screen.map(QPointF(x, y))
        return self.screen(pane)[int(spot.y()), int(spot.x())]
