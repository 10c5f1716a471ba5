"""Build the plugin's zip: `python -m qgis_plugin.package [FOLDER]`. It needs no QGIS."""

from __future__ import annotations

import io
import sys
import tarfile
import zipfile
from pathlib import Path

from .about import BUNDLED_CORE, FOLDER, NAME, VERSION

_ROOT = FOLDER.parent
_CORE = ("pyproject.toml", "README.md", "LICENSE", "gis_gradecross", "styles")
_FOR_DEVELOPERS = ("package.py", "ruff.toml")


def build(folder: Path) -> Path:
    """Write the zip, with the program's source inside for the installer."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{NAME}-{VERSION}.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in _files(FOLDER):
            if file.name not in _FOR_DEVELOPERS:
                archive.write(file, f"{NAME}/{file.relative_to(FOLDER).as_posix()}")
        archive.write(_ROOT / "LICENSE", f"{NAME}/LICENSE")
        core = zipfile.ZipInfo.from_file(_ROOT / "pyproject.toml", f"{NAME}/{BUNDLED_CORE}")
        archive.writestr(core, _core_source())
    return path


def _core_source() -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for file in (file for name in _CORE for file in _files(_ROOT / name)):
            content = file.read_bytes()
            entry = tarfile.TarInfo(f"{NAME}/{file.relative_to(_ROOT).as_posix()}")
            entry.size, entry.mtime = len(content), int(file.stat().st_mtime)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def _files(path: Path) -> list[Path]:
    """A file, or those under a folder, less hidden ones and bytecode."""
    return [
        file
        for file in [path, *sorted(path.rglob("*"))]
        if file.is_file()
        and not any(part.startswith((".", "__pycache__")) for part in file.relative_to(path).parts)
    ]


if __name__ == "__main__":
    print(build(Path(sys.argv[1] if len(sys.argv) > 1 else "dist")))
