"""Parses one file in a process of its own, where a parser that crashes, hangs or fills memory harms nothing."""

import json
import subprocess
import sys

from .document import Document, Section, Unreadable
from .formats import read

MAX_MEMORY = 1 << 30
MAX_SECONDS = 60
TOO_COSTLY = "reading it takes too much time or memory"


def python_command(module: str) -> list[str]:
    # -P keeps the working folder's own files from being imported.
    return [sys.executable, "-P", "-m", f"{__package__}.{module}"]


def limit_memory() -> None:
    if sys.platform == "linux":
        import resource

        _, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if not 0 <= hard < MAX_MEMORY:
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, hard))


def read_apart(kind: str, data: bytes) -> Document:
    """The text of a file with that extension. It blocks, and raises Unreadable."""
    try:
        child = subprocess.run(
            [*python_command("apart"), kind], input=data, capture_output=True, timeout=MAX_SECONDS, check=True
        )
    except subprocess.SubprocessError:
        raise Unreadable(TOO_COSTLY) from None
    text, problem = json.loads(child.stdout)
    if text is None:
        raise Unreadable(problem)
    return Document([Section(text=text)], caveat=problem)


if __name__ == "__main__":
    limit_memory()
    try:
        document = read(f"file.{sys.argv[1]}", sys.stdin.buffer.read())
        print(json.dumps([document.text, document.caveat]))
    except Unreadable as error:
        print(json.dumps([None, str(error)]))
