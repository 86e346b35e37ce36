import gc
import threading

import pytest

from driving import drop, press, settle
from scenes import frames_of, save_frames, shoot
from srgui.app import App


@pytest.fixture
def app(qtbot):
    app = App()
    app.window.show()
    yield app
    banner = app.window.banner
    unexpected = banner.text.text() if not banner.isHidden() and not banner.copy.isHidden() else ""
    app.dispose()
    gc.collect()
    gc.enable()
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("srgui")]
    assert not unexpected


@pytest.fixture
def folder(tmp_path):
    return save_frames(tmp_path / "burst", frames_of(shoot(frames=6)))[0].parent


@pytest.fixture
def loaded(app, folder):
    drop(app, folder)
    settle(app)
    return app


@pytest.fixture
def done(loaded):
    press(loaded, "run")
    settle(loaded)
    return loaded
