"""The stored results of a thread, as far as the person who asks may read them."""

from functools import partial

from ...core.errors import ChatopsError
from ...model.transcript import Transcript
from ...say.kept_results import KeptResult
from ...store.record import TurnRecord
from ...store.turn_store import TurnStore
from ...turn.calls import Call, WholeResult
from ...turn.history import as_history
from ..access.asker import Asker
from ..access.restrictions import restrictions
from ..records.recorder import TurnRecorder
from .attached_files import texts_of, with_attachments
from .prompt_inputs import PromptInputs


class ThreadResults:
    def __init__(self, store: TurnStore, recorder: TurnRecorder, asker: Asker, inputs: PromptInputs) -> None:
        self._store = store
        self._recorder = recorder
        self._asker = asker
        self._inputs = inputs

    async def new_handles(self, count: int) -> list[str]:
        return await self._store.new_handles(self._recorder.record, count)

    def keep(self, call: Call, whole: WholeResult) -> None:
        self._recorder.unsaved_results[call.key] = whole

    async def load(self, call: Call) -> WholeResult:
        unsaved = self._recorder.unsaved_results.get(call.key)
        return unsaved or await self._store.whole_result(self._recorder.record.id, call.key)

    async def earlier(self, handle: str) -> KeptResult | None:
        owner = await self._store.owner_of_handle(self._recorder.record, handle)
        if not owner or not self._is_visible(owner):
            return None
        return await self._call_of(owner, handle) or await self._file_of(owner, handle)

    def _is_visible(self, owner: TurnRecord) -> bool:
        asking = self._recorder.record
        if owner.id == asking.id:
            return True
        is_for_others = owner.private and not (asking.private and owner.user == asking.user)
        return owner.state == "done" and owner.at <= asking.at and owner.withheld != "all" and not is_for_others

    async def _call_of(self, owner: TurnRecord, handle: str) -> KeptResult | None:
        if not owner.turn or not self._is_within_cap(owner):
            return None
        in_history = Transcript(tuple(as_history(owner.turn)))
        if not any(call.handle == handle for call in in_history.calls()):
            return None
        needed = tuple(restrictions(owner))
        if not all([await self._asker.rights.holds(roles) for roles in needed]):
            return None
        call = next(call for call in owner.turn.calls if call.handle == handle)
        read = partial(self._text, owner, call.key, call.result or "", call.whole_length)
        return KeptResult(read, call.roles, call.private, needed)

    async def _file_of(self, owner: TurnRecord, handle: str) -> KeptResult | None:
        is_in_view = any(each.id == owner.id for each in self._inputs.with_files)
        if owner.withheld == "files" or not with_attachments([owner]):
            return None
        if not (is_in_view or self._is_within_cap(owner)):
            return None
        files = texts_of(await self._store.attached(owner.id))
        file = next((file for file in files if file.handle == handle), None)
        return KeptResult(partial(self._text, owner, handle, file.view, file.whole_length)) if file else None

    def _is_within_cap(self, owner: TurnRecord) -> bool:
        """What `previous_messages` cuts is out of reach. What was only dropped for lack of room is not."""
        inputs = self._inputs
        if self._asker.profile.previous_messages is None:
            return True
        with_answers = inputs.thread[1:] if inputs.left_out else inputs.thread
        is_summarised = inputs.summary is not None and owner.id in inputs.summary.sources
        return is_summarised or any(each.id == owner.id for each in with_answers)

    async def _text(self, owner: TurnRecord, key: str, view: str, whole_length: int | None) -> str:
        if not whole_length:
            return view
        whole = await self._store.whole_result(owner.id, key)
        if not whole.text:
            raise ChatopsError("That result has been erased.")
        return whole.text
