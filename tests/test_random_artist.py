"""An artist who does anything at all."""

import random

from artist import ALT, CONTROL, PLAIN
from footage import pan, write_sequence
from PyQt6.QtCore import QPoint
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication

from twinplate.app.controllers.background_jobs import JobKind
from twinplate.app.shell.actions import ACTIONS
from twinplate.core.document.storage import encode, load_project
from twinplate.widgets.fields import Choice, Number, Span

# These ask a question, leave the project or need the model. Other tests have them.
LEFT_OUT = {"open_shot", "open_project", "demo", "save", "save_as", "export", "quit", "commands", "sam", "model"}
LEFT_OUT |= {"import_mask", "send_out", "bring_in", "farm", "take_motion", "insert", "send_flat"}
LEFT_OUT |= {"manual", "keys"}


def test_seven_hundred_random_actions_can_be_undone_and_saved(real_workers, artist, tmp_path):
    for view, start in (("left", 0), ("right", 4)):
        frames = pan(10, 96, 128, speed=2, start=start)
        for index, frame in enumerate(frames):
            frame[30:66, 20 + 5 * index - 2 * start :][:, :30] = pan(1, 36, 30, seed=4)[0] // 2
        write_sequence(tmp_path / f"shot/{view}/{{}}.png", frames)
    artist.window.editor.preferences.remove("surfaces")
    artist.open_shot(tmp_path / "shot")
    window, start, rng = artist.window, artist.project, random.Random(1)
    names = sorted(ACTIONS.keys() - LEFT_OUT)
    forms = (
        window.masks.form,
        window.shapes.form,
        window.surface.form,
        window.settings.form,
        window.settings.own,
        window.display.stereo,
        window.stabilise_panel.form,
    )
    fields = [field for form in forms for field in form.fields.values()] + list(window.workspace.fields.values())
    fields += window.workspace.options.fields.values()
    fields.remove(window.settings.form.fields["inventor"])  # It asks a question.

    def command():
        name = rng.choice([*names, "fill", "fill", "brush", "rectangle", "redo"])
        keys = window.menus.actions[name].shortcut()
        artist.press(keys) if keys else window.menus.actions[name].trigger()

    def drag():
        points = [(rng.uniform(-20, 150), rng.uniform(-20, 115)) for _ in range(rng.randint(1, 5))]
        artist.drag(*points, pane=rng.randrange(len(artist.state.panes)), keys=rng.choice([PLAIN] * 4 + [ALT, CONTROL]))

    def isolate():
        artist.press("Shift+J")
        drag()
        artist.wait(lambda: JobKind.ISOLATE not in window.editor.jobs)

    def setting():
        field = rng.choice([field for field in fields if field.isVisible() and field.isEnabled()])
        if isinstance(field, Number):
            artist.enter(field, rng.randint(-3, 6))
        elif isinstance(field, Span):
            artist.enter(rng.choice(field.ends), rng.choice(artist.state.shot.frames))
        elif isinstance(field, Choice):
            texts = [text for text in map(field.itemText, range(field.count())) if "SAM" not in text]
            artist.choose(field, rng.choice(texts))

    def mask_list():
        tree = window.masks.tree
        if rows := [*tree.mask_items.values(), *tree.group_items.values()]:
            cell = tree.indexFromItem(rng.choice(rows), rng.randrange(tree.columnCount()))
            spot = tree.visualRect(cell).center()
            artist.drag_row(spot, spot + QPoint(0, rng.choice([0, rng.randint(-90, 90)])))

    edits = []
    window.editor.document.history.undoTextChanged.connect(edits.append)
    artist.press("T")
    artist.settle()
    for _ in range(700):
        rng.choices([command, drag, setting, mask_list, isolate], [12, 6, 1.2, 1, 0.4])[0]()
        QTest.qWait(2)
    assert "Something went wrong" not in window.banner.text.text()
    artist.press("K", "Esc", "Esc")
    artist.settle()
    assert window.editor.document.history.index() > 100
    assert "Isolate object" in edits

    artist.answer(tmp_path / "job.twinplate")
    artist.press("Ctrl+S")
    assert encode(load_project(tmp_path / "job.twinplate")) == encode(artist.project)
    while window.editor.document.history.canUndo():
        artist.press("Ctrl+Z")
        QApplication.processEvents()
    assert artist.project is start
