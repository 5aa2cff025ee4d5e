"""Hooks that PyInstaller finds by entry point, so that a frozen program works as any other."""

from pathlib import Path


def hook_folders() -> list[str]:
    return [str(Path(__file__).parent / "hooks")]
