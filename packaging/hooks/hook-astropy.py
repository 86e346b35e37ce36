"""What astropy.io.fits needs. The stock hook takes the whole of astropy, with its tables of data."""

from PyInstaller.utils.hooks import collect_data_files, collect_submodules

datas = collect_data_files("astropy", include_py_files=True, includes=["CITATION", "units/format/*tab.py"])
hiddenimports = [
    name
    for package in ("astropy.constants", "astropy.io.fits", "astropy.units")
    for name in collect_submodules(package, lambda name: not {"tests", "scripts"} & {*name.split(".")})
]
excludedimports = ["astropy.coordinates", "astropy.table", "astropy.time", "astropy.wcs", "scipy"]
