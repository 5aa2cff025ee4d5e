"""offcoder imports most of itself on demand, where PyInstaller cannot see it."""

from PyInstaller.utils.hooks import collect_data_files, collect_submodules

OPTIONAL = "offcoder.adapters", "offcoder.analysis.plots"
"""These bring large libraries, and a program that wants one imports it."""

hiddenimports = collect_submodules("offcoder", lambda name: not name.startswith(OPTIONAL))
datas = collect_data_files("offcoder", includes=["**/*.json", "**/*.css", "**/*.js"])
excludedimports = ["pandas"]  # only `to_frame` uses it
