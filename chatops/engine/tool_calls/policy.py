"""Decides whether a person's call may run: by roles, approvals, and who can see a card."""

from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass, field

from ...core.threads import in_own_thread
from ...say.policy import Allow, Decision, ReadyCall
from ...say.toolbox import Toolbox
from ...store.record import TurnRecord
from ...tooling.param import BadCall
from ...tooling.tool import Tool
from ...turn.calls import Call
from ...turn.life import NotRun
from ...turn.pauses import Approval, Background
from ...turn.turn import Turn
from ..access.rights import Rights
from .plain_request import may_be_a_guess

Decider = tuple[str, ...] | None
"""Anybody with one of these roles; None is the asker."""


@dataclass(frozen=True)
class BuiltInRule:
    """What a built-in tool adds to the policy for one run."""

    is_offered: bool
    decide: Callable[[Turn, Call], Awaitable[Decision | None]] | None = None
    """Asked before any approval. Where it gives None, the call is treated like any other."""


@dataclass(frozen=True)
class ChatPolicy:
    record: TurnRecord
    """As it was when the run began."""
    rights: Rights
    interactive: bool
    """Somebody here can press a button."""
    guards_against_guesses: bool = False
    """A person asks, so a call that rests on the model's guess or on a stray remark is shown to them first."""
    built_in_rules: Mapping[str, BuiltInRule] = field(default_factory=dict)
    """By the tools' names."""

    async def hidden_tools(self, toolbox: Toolbox) -> Collection[str]:
        role_lists = {tool.roles for tool in toolbox.guarded if tool.roles is not None}
        lacking = {roles for roles in role_lists if not await self.rights.holds(roles)}
        hidden = set()
        for tool in toolbox.guarded:
            lacks_approvers = tool.approvers is not None and self.only_asker_reads
            lacks_workflow = tool.function is None and not self.record.brings_slots
            if tool.roles in lacking or lacks_approvers or lacks_workflow:
                hidden.add(tool.name)
        useless = {name for name, rule in self.built_in_rules.items() if not rule.is_offered}
        return hidden | (useless & toolbox.built_in_names)

    async def decide(self, turn: Turn, ready: ReadyCall) -> Decision:
        tool, call = ready.tool, ready.call
        if tool.roles is not None and not await self.rights.holds(tool.roles):
            return NotRun.refused(f"the person who asks does not have the right to use {tool.name}.")
        if not all(tool.matches(press.fingerprint) for press in call.presses):
            return NotRun.refused(f"{tool.name} has changed since it was approved.")
        rule = self.built_in_rules.get(tool.name) if tool.built_in else None
        if rule and rule.decide and (decision := await rule.decide(turn, call)):
            return decision
        try:
            approvers = tool.approvers_for(ready.values)
        except BadCall as error:
            return NotRun.refused(str(error))
        if self.rights.trigger:
            deciders = self._unattended_deciders(tool, approvers)
        else:
            deciders = await self._deciders(turn, ready, approvers)
        if deciders is None:
            return NotRun.refused("only read-only tools run unattended, and this entry has no approvers.")
        if yet_to_decide := deciders[len(call.presses) :]:
            needs_others = yet_to_decide[-1] is not None
            is_hidden_from_others = self.only_asker_reads or turn.has_private_result
            if not self.interactive or (needs_others and is_hidden_from_others):
                return NotRun.refused("it needs approval, and there is nobody here who could give that.")
            return Approval(call=call.key, approvers=yet_to_decide[0], fingerprint=tool.fingerprint)
        if tool.background and self.interactive and not self.record.detached:
            return Background(call=call.key)
        return Allow()

    def can_ask(self, turn: Turn) -> bool:
        """Once the answer has moved to a DM, the person's reply there would not find this turn."""
        has_moved = self.record.moved or (turn.has_private_result and not self.only_asker_reads)
        return not (has_moved or self.rights.trigger)

    @property
    def only_asker_reads(self) -> bool:
        """As it was when the run began. Approvers could not see a card there."""
        return self.record.direct or self.record.private

    async def _deciders(self, turn: Turn, ready: ReadyCall, approvers: tuple[str, ...] | None) -> list[Decider]:
        """Who must agree, in order."""
        tool = ready.tool
        if approvers is not None:
            return [None, approvers] if tool.confirm else [approvers]
        acts_after_wait = turn.wakings and not tool.read_only  # what was asked for then may be wrong by now
        if tool.confirm or acts_after_wait:
            return [None]
        if tool.read_only or not self.guards_against_guesses:
            return []
        is_doubtful = await in_own_thread(may_be_a_guess, turn, ready.call, tool)  # the request may be long
        return [None] if is_doubtful else []

    def _unattended_deciders(self, tool: Tool, approvers: tuple[str, ...] | None) -> list[Decider] | None:
        """Nobody asked, so a hook's or schedule's own approvers stand in for the asker. None if it has none."""
        assert self.rights.trigger
        trigger_approvers = self.rights.trigger.approvers
        needs_confirmation = tool.confirm or not tool.read_only
        if tool.private or (needs_confirmation and not trigger_approvers):
            return None
        deciders: list[Decider] = [trigger_approvers] if needs_confirmation else []
        if approvers and approvers not in deciders:
            deciders.append(approvers)
        return deciders
