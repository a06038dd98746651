from importlib.metadata import requires
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.fakes.team import chatops

LOCK = (Path(__file__).resolve().parents[2] / "requirements.lock").read_text()
FILE = Path("requirements.txt")


def requirements():
    lines = [line for line in FILE.read_text().splitlines() if not line.startswith("#")]
    return [Requirement(line.partition("  #")[0]) for line in lines]


def needed_here(requirement):
    """All that pip would install for it, by the installed packages' own metadata."""
    names = set()
    for each in map(Requirement, requires(requirement.name) or []):
        if not each.marker or any(each.marker.evaluate({"extra": extra}) for extra in ("", *requirement.extras)):
            names |= {canonicalize_name(each.name), *needed_here(each)}
    return names


async def test_init_pins_all_that_is_needed_and_nothing_else():
    await chatops("init")

    ours, *pins = requirements()
    assert (ours.name, ours.extras) == ("chatops-say", {"postgres", "tools"})
    assert all(f"\n{pin.name}{pin.specifier} " in LOCK for pin in pins)
    applying = {pin.name for pin in pins if not pin.marker or pin.marker.evaluate()}
    assert applying == needed_here(ours)
    assert "sys_platform == 'win32'" in FILE.read_text()


async def test_pin_sets_our_lines_and_keeps_the_teams():
    own = "# For Grafana\nmcp-grafana==1.0\nsqlalchemy[mysql]==2.1.10\n-r more.txt\n"
    ours = "chatops-say[postgres] @ git+https://example.com/old.git@abc\nPyYAML==1.0\ndropped==1  # for chatops\n"
    FILE.write_text(ours + own)

    assert (await chatops("pin", "local")).code == 0
    first = FILE.read_text()
    await chatops("pin")

    assert FILE.read_text() == first and first.endswith(own)
    assert "\nchatops-say[local,postgres] @ file://" in first and "\nonnxruntime==" in first
    assert not [gone for gone in ("old.git", "PyYAML==1.0", "dropped", "matplotlib") if gone in first]


async def test_pin_refuses_what_it_cannot_do_and_loses_nothing():
    FILE.write_text("requests", encoding="utf-16")
    assert "Choose from: local, postgres, tools." in (await chatops("pin", "dev")).err
    assert "cannot be updated" in (await chatops("pin")).err
    assert FILE.read_text(encoding="utf-16") == "requests"
