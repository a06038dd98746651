"""A team's requirements.txt: this chatops, and all that it needs at the versions that it is tested with."""

import re
from collections.abc import Collection
from importlib.metadata import requires
from pathlib import Path

from ..core.errors import DISTRIBUTION, ChatopsError, requirement

_FILE = Path("requirements.txt")
_LOCK = Path(__file__).with_name("requirements.lock")
_EXTRAS = ("local", "postgres", "tools")
_DEFAULT_EXTRAS = ("postgres", "tools")
_HEADING = "# chatops, and what it needs. After an upgrade, `chatops pin` sets these lines anew and keeps your own."
_MARK = "  # for chatops"
"""By this, a later version knows the pins that it no longer needs."""


def pinned_requirements(extras: Collection[str] = _DEFAULT_EXTRAS) -> str:
    lines = [_HEADING, requirement(",".join(sorted(extras))), *(pin + _MARK for pin in _pins(extras))]
    return "".join(f"{line}\n" for line in lines)


def pin(added_extras: list[str]) -> None:
    """`chatops pin`. The extras that the file names stay."""
    if unknown := [extra for extra in added_extras if extra not in _EXTRAS]:
        raise ChatopsError(f"There is no extra named {unknown[0]!r}. Choose from: {', '.join(_EXTRAS)}.")
    try:
        old = _FILE.read_text(encoding="utf-8-sig") if _FILE.exists() else ""
        _FILE.write_text(_repinned(old, added_extras), encoding="utf-8")
    except (OSError, UnicodeError) as error:
        raise ChatopsError(f"{_FILE} cannot be updated: {error}.") from None
    print(f"Wrote {_FILE}. Install it with: pip install -r {_FILE}")
    warn_of_local_source()


def warn_of_local_source() -> None:
    if "file://" in requirement():
        print(f"{_FILE} points at this machine. Before you deploy, install chatops from a URL and run `chatops pin`.")


def _repinned(old: str, added_extras: list[str]) -> str:
    listed = re.search(rf"(?m)^{DISTRIBUTION}(?:\[(.*?)\])?", old)
    extras = re.findall(r"\w+", listed[1] or "") if listed else _DEFAULT_EXTRAS
    new = pinned_requirements({*extras, *added_extras})
    pinned = {_name(line) for line in new.splitlines()}

    def is_replaced(line: str) -> bool:
        is_ours = line == _HEADING or line.endswith(_MARK) or _name(line) == DISTRIBUTION
        is_plain_pin = bool(re.match(r"[\w.-]+==", line))
        return is_ours or (is_plain_pin and _name(line) in pinned)

    return new + "".join(f"{line}\n" for line in old.splitlines() if not is_replaced(line))


def _pins(extras: Collection[str]) -> list[str]:
    """The lock holds every extra, and says which packages need each: `yarl==1.25.1  # via aiohttp`."""
    parents_by_pin = {}
    for line in _LOCK.read_text().splitlines():
        if not line.startswith("#"):
            version, _, parents = line.partition("# via ")
            parents_by_pin[version.strip()] = set(parents.split(", "))
    needed = _direct_dependencies(extras)
    while indirect := {_name(pin) for pin, parents in parents_by_pin.items() if parents & needed} - needed:
        needed |= indirect
    return [pin for pin in parents_by_pin if _name(pin) in needed]


def _direct_dependencies(extras: Collection[str]) -> set[str]:
    names = set()
    for line in requires(DISTRIBUTION) or []:
        extra = re.search(r"""extra == ["'](\w+)""", line)
        if not extra or extra[1] in extras:
            names.add(_name(line))
    return names


def _name(line: str) -> str:
    """The package that a requirement names, spelt as in the lock."""
    name, *_ = re.split(r"[^\w.-]", line)
    return re.sub(r"[-_.]+", "-", name).lower()
