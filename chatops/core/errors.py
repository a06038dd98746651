"""Failures that a person can act on."""

import shlex
import sys
from typing import Any
from urllib.parse import unquote, urlsplit

DISTRIBUTION = "chatops-say"


class ChatopsError(Exception):
    """Its message is a whole sentence that names the cause. It is shown as it is, without a traceback."""


class MissingExtra(ChatopsError):
    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(f"{feature} needs the `{extra}` extra. Install it with: {install_command(extra)}")


def install_command(extra: str) -> str:
    """The command that adds an extra to this installation, from wherever it was installed."""
    origin = _origin()
    command = [sys.executable, "-m", "pip", "install"]
    if origin.get("dir_info", {}).get("editable"):
        checkout = unquote(urlsplit(origin["url"]).path)
        command += ["--editable", f"{checkout}[{extra}]"]
    else:
        command.append(requirement(extra))
    return shlex.join(command)


def requirement(extras: str = "") -> str:
    """This installation as a pinned requirement."""
    from importlib.metadata import version

    name = f"{DISTRIBUTION}[{extras}]" if extras else DISTRIBUTION
    origin = _origin()
    if not origin:
        return f"{name}=={version(DISTRIBUTION)}"
    if vcs := origin.get("vcs_info"):
        url = origin["url"].replace("file:///", "file://localhost/")  # Python 3.11's pip wants a host
        return f"{name} @ {vcs['vcs']}+{url}@{vcs['commit_id']}"
    return f"{name} @ {origin['url']}"


def _origin() -> dict[str, Any]:
    """Where pip installed it from, as PEP 610 records that. Empty if it came from a package index."""
    import json
    from importlib.metadata import distributions

    # In a checkout, the build's egg-info comes first, and knows nothing of where it was installed from.
    for distribution in distributions(name=DISTRIBUTION):
        if record := distribution.read_text("direct_url.json"):
            return dict(json.loads(record))
    return {}
