"""Lists the knowledge folder's files, each once and under its own path."""

import os
import stat
import unicodedata
from pathlib import Path
from typing import NamedTuple

# What lies beside documents without being one. Any other file that cannot be read is reported.
_ASSETS = tuple(f".{kind}" for kind in "png jpg jpeg gif webp svg ico bmp css js map woff woff2 ttf eot mp4".split())  # noqa: SIM905


class File(NamedTuple):
    location: str
    stamp: str
    """Changes when the file does."""


def scan(folder: Path) -> dict[str, File]:
    """The files by their paths. A subfolder that cannot be listed is among them, so that it gets reported."""
    root = os.path.realpath(folder)
    files: dict[str, File] = {}
    pending, seen = [(root, "")], {root}
    while pending:
        location, above = pending.pop()
        try:
            entries = list(os.scandir(location))
        except FileNotFoundError:
            continue
        except OSError:
            files[above or "."] = File(location, "")
            continue
        for entry in entries:
            if entry.name.startswith((".", "~$")) or entry.name.endswith("~"):
                continue
            try:
                real = os.path.realpath(entry.path) if entry.is_symlink() else entry.path
                path = own_path(root, real) if entry.is_symlink() else above + _printable(entry.name)
                status = entry.stat()
            except OSError:  # a link to nothing, or a file that has just gone
                continue
            if not path or real in seen:
                continue
            seen.add(real)
            if stat.S_ISDIR(status.st_mode):
                pending.append((real, f"{path}/"))
            elif stat.S_ISREG(status.st_mode) and not entry.name.lower().endswith(_ASSETS):
                files[path] = File(real, f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")
    return files


def own_path(root: str, real: str) -> str | None:
    """Where a link's target belongs, or None if it is hidden or outside the folder.

    Under the link's path, a file could escape a subfolder that is kept for some channels.
    """
    if not Path(real).is_relative_to(root):
        return None
    # Kubernetes keeps a ConfigMap's files in a folder such as "..2026_01_02", behind links.
    parts = [part for part in Path(real).relative_to(root).parts if not part.startswith("..")]
    return None if any(part.startswith(".") for part in parts) else _printable("/".join(parts))


def _printable(name: str) -> str:
    return name if name.isascii() else unicodedata.normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))
