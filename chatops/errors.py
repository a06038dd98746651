"""Failures that a person can act on."""


class ChatopsError(Exception):
    """Its message is a whole sentence that names the cause. It is shown as it is, without a traceback."""


class MissingExtra(ChatopsError):
    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(f"{feature} needs the `{extra}` extra. Install it with: {install_command(extra)}")


def install_command(extra: str) -> str:
    """The command that adds an extra to this installation, from wherever it was installed."""
    return f"pip install '{requirement(extra)}'"


def requirement(extras: str = "") -> str:
    """This installation as a pinned requirement."""
    import json
    from importlib.metadata import distribution

    installed = distribution("chatops-say")
    name = f"chatops-say[{extras}]" if extras else "chatops-say"
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    if vcs := origin.get("vcs_info"):
        return f"{name} @ {vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    return f"{name} @ {origin['url']}" if origin else f"{name}=={installed.version}"
