"""Puts as much of the history before each request of a run as fits, and a summary in the place of the rest."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from ..core.redaction import Redactor
from ..model.contract import Attempt, ContextFull, Model, ModelError, ModelRequest
from ..model.fitting import Fit, fit, history_without
from ..model.sizes import fixed_tokens, transcript_tokens
from ..model.transcript import Exchange, Transcript
from ..model.window import prompt_tokens, transcript_budget
from .events import Summarised
from .summary import summarise

log = logging.getLogger(__name__)
_SHARE_AFTER_REFUSAL = 0.75


class HistoryWindow:
    def __init__(self, model: Model, history: Sequence[Exchange], summary: str, redactor: Redactor) -> None:
        self._model = model
        self._history = history
        self._summary = summary
        self._redactor = redactor
        self._may_summarise = model.fixed_budget is None
        self._sent: Transcript | None = None
        self._most_tokens: int | None = None
        """Set once the model has found a prompt too long."""
        self._summarised: list[int] = []
        self._summary_is_new = False
        self.budget = 0
        """The tokens that the last request's transcript was fitted into."""

    async def fill(self, request: ModelRequest, attempts: list[Attempt]) -> ModelRequest:
        """`request` has only the turn itself. Requests for a summary are added to `attempts`."""
        while True:
            whole = replace(request, transcript=self._with_history(request.transcript))
            self.budget = await self._budget(whole)
            fitted = fit(whole.transcript, self.budget)
            self._sent = fitted.transcript
            if not await self._summarise(fitted, self.budget, attempts):
                return replace(request, transcript=fitted.transcript)

    @property
    def sent_tokens(self) -> int:
        return transcript_tokens(self._sent) if self._sent else 0

    def narrow(self) -> bool:
        """After the model has refused the last prompt as too long. False if it cannot be made shorter."""
        assert self._sent
        fixed = fixed_tokens(self._sent)
        refused = transcript_tokens(self._sent)
        room = min(refused, self._most_tokens or refused) - fixed
        while room > 0:
            room = int(room * _SHARE_AFTER_REFUSAL)
            self._most_tokens = fixed + room
            if transcript_tokens(fit(self._sent, self._most_tokens).transcript) < refused:
                return True
        return False

    def take_new_summary(self) -> Summarised | None:
        if not self._summary_is_new:
            return None
        self._summary_is_new = False
        return Summarised(self._summary, frozenset(self._summarised))

    async def _budget(self, request: ModelRequest) -> int:
        window = await self._model.window(prompt_tokens(request))
        budget = self._model.fixed_budget or transcript_budget(request, window)
        return budget if self._most_tokens is None else min(budget, self._most_tokens)

    def _with_history(self, transcript: Transcript) -> Transcript:
        history = list(self._history)
        if self._summary:
            after_first = 1 if history and history[0].stays else 0
            text = f"(A summary of earlier messages, which are left out here.)\n{self._summary}"
            history.insert(after_first, Exchange(text, stays=True))
        return replace(transcript, exchanges=(*history, *transcript.exchanges))

    async def _summarise(self, fitted: Fit, budget: int, attempts: list[Attempt]) -> bool:
        """Returns whether the history has changed."""
        talk = [exchange for exchange in fitted.gone if exchange.shared != "nothing"]
        if not (talk and self._may_summarise and fitted.summary_tokens):
            return False
        length = fitted.summary_tokens
        try:
            summary = await summarise(self._model, self._summary, talk, length=length, budget=budget, attempts=attempts)
        except ContextFull:
            raise
        except ModelError as error:  # the question may still get its answer
            log.warning("Earlier messages are left out without a summary. %s", error)
            self._may_summarise = False
            return False
        self._summary = self._redactor.redact(summary)
        self._history = history_without(self._history, fitted.gone)
        self._summarised += [exchange.key for exchange in fitted.gone]
        self._summary_is_new = True
        return True
