# The PyInstaller recipe. Run it through build_bundle.py, which also makes the archive.

import sys
from importlib.metadata import metadata
from pathlib import Path

from PyInstaller.utils.hooks import collect_submodules, copy_metadata

sys.path.insert(0, SPECPATH)
from licence_texts import licence_files

HERE = Path(SPECPATH)
ROOT = HERE.parent
PROJECT = metadata("srgui")
ICON = str(ROOT / "resources" / "icon.png")

# Optional imports of our dependencies, and parts of them that srgui never reaches.
UNUSED_MODULES = """
    IPython hypothesis matplotlib mypy pytest readline setuptools skimage tkinter
    pyqtgraph.examples pyqtgraph.opengl PySide6.QtDBus PySide6.QtNetwork PySide6.QtTest
    PIL.AvifImagePlugin PIL._avif PIL.ImageTk PIL._imagingtk numba.np.ufunc.tbbpool scipy.io._fast_matrix_market._fmm_core
    astropy.coordinates astropy.cosmology astropy.modeling astropy.table astropy.time astropy.wcs
    astropy.utils.iers erfa
""".split()

# numba caches a kernel only if it can find the kernel's source file.
kernel_modules = [
    ".".join(path.relative_to(ROOT / "core").with_suffix("").parts)
    for path in (ROOT / "core").rglob("_[!_]*.py")
]

analysis = Analysis(
    [str(HERE / "launch.py")],
    pathex=[str(ROOT), str(ROOT / "core")],
    datas=[(str(ROOT / "resources"), "srgui/resources"), *copy_metadata("srgui")],
    # Readers, commands and experiments are imported by name.
    hiddenimports=[*collect_submodules("srcore"), *collect_submodules("srgui")],
    hookspath=[str(HERE / "hooks")],
    excludes=UNUSED_MODULES,
    module_collection_mode=dict.fromkeys(kernel_modules, "py"),
)
# direct_url.json holds the builder's own folder.
datas = [entry for entry in analysis.datas if not {"translations", "direct_url.json"} & {*Path(entry[0]).parts}]
sources = [Path(source) for _, source, _ in analysis.pure + analysis.binaries + datas]
datas += [(str("licences" / name), str(source), "DATA") for name, source in licence_files(sources).items()]
modules = PYZ(analysis.pure)


def executable(name, **options):
    return EXE(modules, analysis.scripts, name=name, exclude_binaries=True, upx=False, **options)


def windows_version():
    from PyInstaller.utils.win32 import versioninfo as info

    numbers = (*map(int, PROJECT["Version"].split(".")[:3]), 0)
    texts = {"ProductName": "srgui", "FileDescription": "srgui", "ProductVersion": PROJECT["Version"]}
    english = info.StringTable("040904B0", [info.StringStruct(*text) for text in texts.items()])
    language = info.VarFileInfo([info.VarStruct("Translation", [0x0409, 0x04B0])])
    return info.VSVersionInfo(info.FixedFileInfo(numbers, numbers), [info.StringFileInfo([english]), language])


if sys.platform == "win32":
    # A Windows program either always has a console or never has one.
    executables = [
        executable(name, console=console, icon=ICON, version=windows_version())
        for name, console in [("srgui-window", False), ("srgui", True)]
    ]
else:
    executables = [executable("srgui", console=sys.platform != "darwin")]

folder = COLLECT(*executables, analysis.binaries, datas, name="srgui", upx=False)

if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="srgui.app",
        icon=ICON,
        version=PROJECT["Version"],
        info_plist={
            "NSHighResolutionCapable": True,
            "CFBundleDocumentTypes": [
                {"CFBundleTypeRole": "Editor", "CFBundleTypeExtensions": ["srgui"], "LSHandlerRank": "Owner"},
                {
                    "CFBundleTypeRole": "Viewer",
                    "LSItemContentTypes": ["public.data", "public.folder"],
                    "LSHandlerRank": "Alternate",
                },
            ],
        },
    )
