"""Parses one file in a child process, where a parser that crashes, hangs or fills memory harms nothing."""

import json
import sys
from dataclasses import dataclass

from ..core.processes import child_process, exit_with_parent, limit_memory, python_command
from ..core.text import shorten, well_formed
from .document import Unreadable
from .formats import MAX_PARSE_MEMORY, TOO_COSTLY, read


@dataclass(frozen=True)
class Parsed:
    text: str
    caveat: str


async def isolated_parse(extension: str, data: bytes, characters: int) -> Parsed:
    """A text of more than `characters` loses its middle. Raises Unreadable. Cancelling the call ends the process."""
    # The child is told the size, because its stdin must stay open for as long as it is to live.
    command = python_command(__name__, extension, len(data), characters)
    async with child_process(command) as process:
        assert process.stdin and process.stdout
        process.stdin.write(data)
        report_line = await process.stdout.readline()
        text = await process.stdout.read()
        status = await process.wait()
    if status != 0:
        raise Unreadable(TOO_COSTLY)
    report = json.loads(report_line)
    if "unreadable" in report:
        raise Unreadable(report["unreadable"])
    return Parsed(text.decode(), report["caveat"])


def _parse(extension: str, data: bytes, characters: int) -> Parsed:
    document = read(f"file.{extension}", data, find_headings=False)
    text = document.text
    if not text.strip():
        raise Unreadable("it holds no text")
    too_long = f"only {characters:,} characters from its beginning and end are kept" if len(text) > characters else ""
    return Parsed(well_formed(shorten(text, characters)), document.caveat or too_long)


def _main(extension: str, size: int, characters: int) -> None:
    limit_memory(MAX_PARSE_MEMORY)
    data = sys.stdin.buffer.read(size)
    exit_with_parent()
    try:
        parsed = _parse(extension, data, characters)
    except Unreadable as error:
        print(json.dumps({"unreadable": str(error)}))
        return
    print(json.dumps({"caveat": parsed.caveat}), flush=True)
    sys.stdout.buffer.write(parsed.text.encode())


if __name__ == "__main__":
    _main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
