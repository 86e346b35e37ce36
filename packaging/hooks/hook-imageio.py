"""The one plugin that reads our stills. The stock hook takes them all."""

from PyInstaller.utils.hooks import copy_metadata

datas = copy_metadata("imageio")
hiddenimports = ["imageio.plugins.pillow"]
