import os
import re
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from chatops.core.settings import load_settings
from tests.fakes.team import chatops

ROOT = Path(__file__).resolve().parents[2]


def names(folder):
    return {file.name for file in Path(folder).glob("[!_]*.py")}


def uncomment():
    for file in (Path(".env"), Path("chatops.toml")):
        file.write_text(re.sub(r"(?m)^# (?=\w+ ?=|\[)", "", file.read_text()))


async def test_it_writes_a_teams_folder():
    assert (await chatops("init", "our bot")).out.count("cd 'our bot'") == 1

    os.chdir("our bot")
    assert names("tools") == {"alertmanager.py", "prometheus.py"}
    assert "# Disk almost full" in Path("knowledge/disk-almost-full.md").read_text()
    assert Path("Procfile").read_text() == (ROOT / "Procfile").read_text()
    assert Path(".env").read_text() == (ROOT / ".env.example").read_text()
    assert stat.S_IMODE(Path(".env").stat().st_mode) == 0o600
    assert ".env" in Path(".gitignore").read_text().split()


async def test_demo_adds_the_other_tools_and_nothing_is_overwritten():
    await chatops("init")
    Path("tools/prometheus.py").write_text("# ours")
    Path(".env").unlink()
    Path(".env").symlink_to("elsewhere")

    again = await chatops("init", "--demo")

    demos = {"characters.py", "cities.py", "news.py", "sandbox.py", "series.py", "weather.py"}
    assert names("tools") == {"alertmanager.py", "prometheus.py", *demos}
    assert Path("tools/prometheus.py").read_text() == "# ours"
    assert not Path("elsewhere").exists()
    assert "Kept your tools/prometheus.py" in again.out


async def test_a_file_in_a_folders_place_is_named():
    Path("tools").touch()
    code, _, err = await chatops("init")
    assert code == 1 and "tools is not a folder" in err


@pytest.mark.parametrize("uncommented", [False, True])
async def test_the_folder_passes_the_doctor_and_its_own_test(uncommented):
    await chatops("init")
    if uncommented:
        uncomment()
    settings = load_settings()
    assert bool(settings.roles and settings.schedules and "PROMETHEUS_URL" in settings.environment) == uncommented

    tested = subprocess.run([sys.executable, "-m", "pytest", "-q"], capture_output=True, text=True)

    assert "2 passed" in tested.stdout, tested.stdout
    examined = await chatops("doctor", "--offline")
    assert examined.code == 0, examined
