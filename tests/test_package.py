"""What is declared, what ships, and what works once it is installed."""

import ast
import asyncio
import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path
from tempfile import mkdtemp
from zipfile import ZipFile

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.fakes.model import Says
from tests.fakes.team import Finished, chatops

ROOT = Path(__file__).resolve().parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
FOLDERS = {folder: name.replace(".", "/") for name, folder in PROJECT["tool"]["setuptools"]["package-dir"].items()}
EXTRAS = PROJECT["project"]["optional-dependencies"]


def declared(*extras):
    lines = [*PROJECT["project"]["dependencies"], *(line for extra in extras for line in EXTRAS[extra])]
    return {canonicalize_name(each.name): each for each in map(Requirement, lines)}


def imported_libraries():
    imported = set()
    for file in (file for folder in FOLDERS for file in (ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                imported.update(alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    providers = packages_distributions()
    modules = imported - {"chatops", *sys.stdlib_module_names}
    return {module: set(map(canonicalize_name, providers.get(module, [module]))) for module in modules}


def test_every_imported_library_is_declared_and_every_declared_one_is_used():
    imported = imported_libraries()
    known = declared("local", "postgres", "tools").keys()
    imported["pydantic_monty"].add("pydantic-monty")  # which installs the module through a package that it pins
    assert not [module for module, providers in imported.items() if not providers & known]
    assert known - set().union(*imported.values()) == {"tzdata"}  # zoneinfo loads it


def test_the_manual_says_what_each_dependency_is_for():
    section = (ROOT / "docs/architecture.md").read_text().partition("## Dependencies")[2].partition("\n## ")[0]
    named = set(map(canonicalize_name, re.findall(r"`([\w.-]+)`", section)))
    assert named - {"read-result"} == declared().keys()


def test_the_lock_satisfies_the_project_and_names_no_place():
    text = (ROOT / "requirements.lock").read_text()
    pins = [line.partition(" ")[0].split("==") for line in text.splitlines() if not line.startswith("#")]
    for name, requirement in declared(*EXTRAS).items():
        versions = [version for pinned, version in pins if pinned == name]
        assert versions and all(version in requirement.specifier for version in versions), f"make lock: {name}"
    assert "/" not in text


def test_the_import_contracts_break_when_they_should(folder):
    shutil.copytree(ROOT / "chatops", "chatops")
    shutil.copytree(ROOT / "adapters", "chatops/adapters")
    breaches = {
        "platform/pacing/rate_window.py": "import asyncio",
        "engine/answers/runner.py": "from ...adapters.slack import text",
        "engine/access/rights.py": "from ..answers import runner",
        "adapters/discord/api.py": "from ..slack import text",
        "cli/main.py": "import adapters",
        "core/text.py": "from ..turn import life",
        "say/say.py": "import sqlalchemy",
    }
    for file, line in breaches.items():
        with Path("chatops", file).open("a") as source:
            print(line, file=source)
    linter = [Path(sys.executable).with_name("lint-imports"), "--no-cache", ROOT / "pyproject.toml"]
    assert "0 kept, 8 broken" in subprocess.run(linter, capture_output=True, text=True).stdout


async def test_serve_refuses_a_disk_that_will_be_wiped(model):
    os.environ.update(DYNO="web.1", CHATOPS_API_TOKEN="a-token-0123456789")
    code, _, err = await chatops("serve")
    assert code == 1 and "DYNO" in err and "DATABASE_URL" in err and "Traceback" not in err
    assert not Path("chatops.db").exists()


def shell(*command):
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build_wheel():
    """From a copy, so that no earlier build's files get in. It has a folder that the project knows nothing of."""
    shell("git", "clone", ROOT, "source")
    Path("source/adapters/new/static").mkdir(parents=True)
    Path("source/adapters/new/static/page.css").touch()
    shell(sys.executable, "-m", "pip", "wheel", "--no-deps", "./source")
    [wheel] = Path.cwd().glob("*.whl")
    with ZipFile(wheel) as archive:
        shipped = {name for name in archive.namelist() if ".dist-info/" not in name}
    tracked = shell("git", "-C", "source", "ls-files", "--cached", "--others", "--exclude-standard", *FOLDERS)
    assert shipped == {f"{FOLDERS[top]}/{rest}" for top, rest in (line.split("/", 1) for line in tracked.splitlines())}
    assert "chatops/py.typed" in shipped
    return wheel.as_uri()


@pytest.mark.skipif(not os.environ.get("CI"), reason="installs the last commit from the package index; set CI=1")
@pytest.mark.timeout(900)
async def test_it_installs_without_extras_and_does_the_main_job(folder, model):
    """From a wheel and then from Git, which has the same dependencies and so finds them installed."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each command would compile every library anew
    shell(sys.executable, "-m", "venv", "--without-pip", "clean")
    pip = [sys.executable, "-m", "pip", "--python", folder / "clean/bin/python"]
    for url in (build_wheel(), f"git+{ROOT.as_uri()}"):
        os.chdir(mkdtemp(dir=folder))
        os.environ.update(model.environment())
        shell(*pip, "install", "--no-compile", "--constraint", ROOT / "requirements.lock", url)
        source = url.replace("git+file://", "git+file://localhost")
        await check_the_main_job(folder / "clean/bin/chatops", source, model)
        shell(*pip, "uninstall", "--yes", "chatops-say")


async def check_the_main_job(program, url, model):
    async def installed(*arguments):
        command = [program, *arguments]
        done = await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True, input="")
        return Finished(done.returncode, done.stdout, done.stderr)

    assert (await installed("init", "--demo", "team")).code == 0
    os.chdir("team")
    assert url in Path("requirements.txt").read_text()
    freeze = shell(sys.executable, "-m", "pip", "--python", program.with_name("python"), "freeze").splitlines()
    installed_versions = {canonicalize_name(line) for line in freeze if "==" in line}
    pins = {canonicalize_name(line.partition(" ")[0]) for line in Path("requirements.txt").read_text().splitlines()}
    assert installed_versions <= pins
    assert (await installed("add", "github", "kubernetes")).code == 0
    assert (await installed("doctor", "--offline")).code == 0
    model.script(Says(calls=[("count_characters", {"text": "disk"})]), "It has four. See Disk almost full.")

    asked = await installed("ask", "The disk is almost full. What do I do? And count the characters of disk.")

    assert "It has four." in asked.out and "disk-almost-full.md" in asked.out + asked.err, asked
    assert "4" in model.requests[-1]["messages"][-1]["content"]
    for name in model.environment():
        del os.environ[name]
    refused = await installed("ask", "Hello")
    assert refused.code == 1 and f"pip install 'chatops-say[local] @ {url}" in refused.err
