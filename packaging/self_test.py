"""`srgui --self-test FOLDER [INPUT...]`: open the real window, run the sample and each input, and export."""

import os
import sys
import time
from pathlib import Path


def export_through_window(folder: Path, inputs: list[Path]) -> int:
    os.environ["XDG_CONFIG_HOME"] = str(folder)
    from srgui.app import start_app

    application, app = start_app()
    window = app.window

    def settle() -> None:
        while (
            any(lane.is_busy for lane in app.lanes) or app.plotting.is_drawing or not window.windowHandle().isExposed()
        ):
            application.processEvents()
            time.sleep(0.002)
        if window.banner.isVisible():
            sys.exit(window.banner.text.text())

    settle()
    (folder / "shown").write_text(str(time.time()))
    for path in (None, *inputs):
        app.session.mark_saved()
        app.opening.open([path]) if path else window.commands["sample"].trigger()
        settle()
        window.commands["run"].trigger()
        settle()
        for kind, suffix in (("output", ".png"), ("sigma", ".tif"), ("html", ".html")):
            app.saving.export(kind, folder / ((path.name if path else "sample") + suffix))
            settle()
    for command in ("help", "theme_dark"):
        window.commands[command].trigger()
    window.viewer.show_tab("Residual")
    settle()
    for n in range(window.panels.count()):
        window.panels.setCurrentIndex(n)
        settle()
    app.dispose()
    import flyr  # noqa: F401  (no file that the check can make calls for it)

    return 0
