"""Buttons and other things around a reply's text."""

import asyncio
from dataclasses import replace

import pytest

from chatops.core.conversation import Citation, Ending, Place, Step
from chatops.platform.pacing.writer import PLAIN, CannotEdit, Frame
from tests.fakes.pacing import NATIVE, SLACK, Paced, Platform, Turn, in_virtual_time, numbered, speak

PLACE = Place("slack:C1", "t")
DETAILS = Ending(sources=[Citation("db.md", "Database")], steps=[Step("logs", "", "ok")])


class Framing(Platform):
    frames_details = True

    def __init__(self, rules=SLACK):
        super().__init__(rules)
        self.frames = {}
        self.refuses_next_edit = False

    def shows(self, place, frame):
        return True

    async def post(self, place, text, frame=PLAIN):
        message_id = await super().post(place, text)
        self.frames[message_id] = frame
        return message_id

    async def edit(self, place, message_id, text, frame=PLAIN):
        if self.refuses_next_edit:
            self.refuses_next_edit = False
            raise CannotEdit("No.")
        await super().edit(place, message_id, text)
        self.frames[message_id] = frame

    async def stop(self, place, message_id, text, frame=PLAIN):
        await super().stop(place, message_id, text)
        self.frames[message_id] = frame


@pytest.mark.parametrize("rules", [SLACK, NATIVE], ids=["edits", "native"])
@in_virtual_time
async def test_only_the_last_message_has_the_ending_though_its_text_is_whole_before(rules):
    platform = Framing(rules)
    reply = Paced(platform).reply(PLACE, Turn().posted())
    await speak(reply, numbered(2500))
    await asyncio.sleep(5)
    assert rules is NATIVE or list(platform.frames.values())[-1].live
    await reply.finish(DETAILS)
    *earlier, last = platform.frames.values()
    assert earlier == [PLAIN] * len(earlier) and earlier and last == Frame(ending=DETAILS)
    assert "Sources" not in "".join(platform.messages["t"].values())


@in_virtual_time
async def test_a_message_that_is_given_up_does_not_stay_live():
    platform = Framing()
    reply = Paced(platform).reply(PLACE, Turn().posted())
    reply.add("One.\n\n")
    await asyncio.sleep(2)
    platform.refuses_next_edit = True
    reply.add("Two.")
    await reply.finish(Ending())
    await asyncio.sleep(5)
    assert list(platform.frames.values()) == [PLAIN, Frame(ending=Ending())]


@in_virtual_time
async def test_details_with_no_text_to_frame_are_the_text():
    platform = Framing()
    await Paced(platform).reply(PLACE, Turn().posted()).finish(DETAILS)
    assert list(platform.messages["t"].values()) == ["Steps: logs\n\nSources: Database"]
    assert list(platform.frames.values()) == [Frame(ending=Ending())]


@pytest.mark.parametrize("spare", [0, 20, 100])
@in_virtual_time
async def test_small_text_goes_under_the_answer_or_in_a_further_message(spare):
    platform = Platform(SLACK)
    platform.dialect = replace(platform.dialect, small_text="-# ")
    reply = Paced(platform).reply(PLACE, Turn().posted())
    reply.add(answer := "x" * (platform.dialect.limit - spare))
    await reply.finish(DETAILS)
    assert "\n".join(platform.messages["t"].values()) == f"{answer}\n-# Steps: logs\n-# Sources: Database"
    assert len(platform.messages["t"]) == (1 if spare == 100 else 2)
