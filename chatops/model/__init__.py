"""Chat Completions endpoints, and the embedded model that stands in for one."""

from typing import TYPE_CHECKING

from .contract import Model

if TYPE_CHECKING:
    from ..settings import Profile, Settings


def open_model(settings: "Settings", profile: "Profile") -> Model:
    """The model that a profile chooses, with its fallback and tool protocol. Nothing starts until it is used."""
    from .choice import Hosted, choose
    from .endpoint import EndpointModel
    from .fallback import WithFallback
    from .text_tools import TextTools

    def connect(hosted: Hosted) -> Model:
        model = EndpointModel(hosted)
        return TextTools(model) if profile.tool_protocol == "text" else model

    def named(name: str | None) -> Model:
        chosen = choose(settings, name)
        if isinstance(chosen, Hosted):
            return connect(chosen)
        from .embedded.model import EmbeddedModel

        return EmbeddedModel(chosen, settings.environment, connect)

    first = named(profile.model)
    return WithFallback(first, named(profile.fallback_model)) if profile.fallback_model else first
