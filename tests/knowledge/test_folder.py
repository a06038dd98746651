import os
from pathlib import Path

from chatops.knowledge.folder import scan
from tests.knowledge.files import write


def paths():
    return sorted(scan(Path("k")))


def test_hidden_files_assets_and_pipes_are_skipped():
    for name in ("a.md", ".env", ".git/b.md", "~$a.docx", "a.md~", "logo.PNG", "node.js/Cafe\u0301 1.TXT"):
        write(f"k/{name}", "text")
    os.mkfifo("k/pipe.md")
    assert paths() == ["a.md", "node.js/Café 1.TXT"]


def test_links_give_no_file_a_second_path_and_never_leave():
    for name in ("outside/secret.md", "k/payments/keys.md", "k/.private/notes.md", "k/public/a.md"):
        write(name, "text")
    targets = ["../../outside", "../../outside/secret.md", "../payments", "../payments/keys.md", "../.private/notes.md"]
    for number, target in enumerate([*targets, "..", ".", "nothing", "link8"]):
        Path(f"k/public/link{number}").symlink_to(target)
    assert paths() == ["payments/keys.md", "public/a.md"]


def test_a_config_map_loads_each_file_once():
    for name in ("..2026_01/a.md", "..2026_01/team/b.md", "..2025_12/a.md"):
        write(f"k/{name}", "text")
    for link, target in {"..data": "..2026_01", "a.md": "..data/a.md", "team": "..data/team"}.items():
        Path("k", link).symlink_to(target)
    Path("k/alias.md").symlink_to("..data/team/b.md")
    assert paths() == ["a.md", "team/b.md"]
