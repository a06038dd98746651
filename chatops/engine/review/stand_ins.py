"""Offline stand-ins for the platform and the model while a prompt is rebuilt. They answer from stored turns."""

from collections.abc import AsyncGenerator, Collection, Iterable, Mapping
from typing import Any

from ...core.conversation import Place
from ...core.errors import ChatopsError
from ...model.contract import Model, ModelEvent, ModelRequest
from ...platform.contract import Adapter, OutgoingReply, PostedMessages
from ...store.record import TurnRecord
from ..access.platforms import Platforms
from ..access.restrictions import Roles
from ..access.rights import Rights


class PastModel(Model):
    """It has the traits that shaped the prompt. With a fixed budget, it is asked for no summary."""

    def __init__(self, traits: Mapping[str, Any], budget: int) -> None:
        vars(self).update(traits)
        self.fixed_budget = budget

    def stream(self, request: ModelRequest) -> AsyncGenerator[ModelEvent, None]:
        raise ChatopsError("No model is asked while a prompt is rebuilt.")


class PastAdapter(Adapter):
    def __init__(self, in_process: bool) -> None:
        self.in_process = in_process

    def reply(self, place: Place, posted: PostedMessages) -> OutgoingReply:
        raise ChatopsError("Nothing is posted while a prompt is rebuilt.")


class PastRights(Rights):
    def __init__(self, held: Collection[Roles]) -> None:
        self._held = held
        self.trigger = None

    async def holds(self, roles: Iterable[str]) -> bool:
        return tuple(roles) in self._held


class PastPlatforms(Platforms):
    """It knows the names that those turns hold."""

    def __init__(self, records: Iterable[TurnRecord]) -> None:
        self._names: dict[str, str] = {}
        for record in records:
            calls = record.turn.calls if record.turn else []
            self._names |= {press.user: press.approver for call in calls for press in call.presses if press.approver}
            if record.name:
                self._names[record.user] = record.name

    async def name_of(self, platform: str, user: str) -> str:
        return self._names.get(user, user)
