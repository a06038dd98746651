"""`chatops init`: writes a team's folder."""

import os
import shlex
from pathlib import Path

from ..core.console import plain
from .manifest import platforms_with_manifest
from .requirements import pinned_requirements, warn_of_local_source
from .starters import create_file, starter_tools_folder, starters

_TEMPLATES = {
    ".env": "env",
    ".gitignore": "gitignore",
    "chatops.toml": "chatops.toml",
    "tests/test_tools.py": "test_tools.py.txt",
}
"""For each file in the team's folder, its name in templates/."""
_DEFAULT_STARTERS = ("alertmanager", "prometheus")
_DEMO_STARTERS = ("characters", "cities", "news", "sandbox", "series", "weather")
_NEXT_STEPS = """
Next:
{change_folder}  chatops chat              try it in the terminal; for a hosted model, put its key in .env first
  chatops manifest NAME     make the app ({platforms}), and put its tokens in .env
  chatops doctor            check everything
  chatops serve             run the bot

PROMETHEUS_URL and ALERTMANAGER_URL in .env switch on the tools for those.
`chatops add` lists other services, such as Kubernetes and GitHub."""


def init(folder: Path, demo: bool) -> None:
    written = set()
    for name, content in _starter_files(demo).items():
        path = folder / name
        if os.path.lexists(path):  # even a link to nothing is the team's own
            print(plain(f"Kept your {path}"))
        else:
            create_file(path, content)
            written.add(name)
            print(plain(f"Wrote {path}"))
    if ".env" in written and ".gitignore" not in written:
        print("Make sure that your .gitignore lists .env and chatops.db*.")
    if "requirements.txt" in written:
        warn_of_local_source()
    change_folder = "" if folder == Path() else f"  cd {shlex.quote(str(folder))}\n"
    platforms = ", ".join(platforms_with_manifest())
    print(plain(_NEXT_STEPS.format(change_folder=change_folder, platforms=platforms)))


def _starter_files(demo: bool) -> dict[str, bytes]:
    """Their contents, by their paths in the team's folder."""
    templates = Path(__file__).with_name("templates")
    tools = starter_tools_folder()
    # The documents have no __init__.py to be found by. They lie beside the tools, installed or in a checkout.
    documents = tools.with_name(tools.name.replace("tools", "knowledge"))

    files = {name: (templates / template).read_bytes() for name, template in _TEMPLATES.items()}
    for name, starter in starters().items():
        if name in _DEFAULT_STARTERS or (demo and name in _DEMO_STARTERS):
            files |= {f"tools/{path}": content for path, content in starter.contents().items()}
    for file in sorted(documents.glob("*.md")):
        files[f"knowledge/{file.name}"] = file.read_bytes()
    files["Procfile"] = b"web: chatops serve\n"
    files["requirements.txt"] = pinned_requirements().encode()
    return files
