"""Reads what people do with the bot's messages: presses, thumbs and reactions."""

import json
from contextlib import suppress
from dataclasses import dataclass

from botbuilder.schema import Activity  # type: ignore[import-untyped]

from chatops.core.conversation import Feedback, Place, Thumb
from chatops.platform.http import Json

from .activities import read_place, read_time, read_user, reading_activity

_THUMBS: dict[str, Thumb] = {"like": "up", "dislike": "down"}
_STOP_REACTIONS = ("1f6d1_stopsign", "stopsign", "26d4_noentry")


@dataclass(frozen=True)
class ApprovalPress:
    user: str
    place: Place
    message_id: str
    card_id: str
    approve: bool


@dataclass(frozen=True)
class ChoicePress:
    user: str
    place: Place
    message_id: str
    choices_id: str
    picked: list[int]
    labels: list[str]
    """Those that were picked, as the presser's client gives them: fit to be shown, not to be acted on."""
    name: str
    at: float


Press = ApprovalPress | ChoicePress


@dataclass(frozen=True)
class StopReaction:
    message_id: str
    user: str
    place: Place


def is_submitted_card(activity: Activity) -> bool:
    """Whether a message is a press in an older client, which knows only Action.Submit."""
    return isinstance(activity.value, dict) and bool(activity.value) and not activity.text


@reading_activity()
def read_submitted_press(activity: Activity) -> Press | None:
    return _press(activity, activity.value)


@reading_activity()
def read_invoked_press(activity: Activity) -> Press | None:
    if activity.name != "adaptiveCard/action" or not isinstance(activity.value, dict):
        return None
    action = activity.value.get("action", {})
    return _press(activity, action.get("data") or {})


@reading_activity()
def read_feedback(activity: Activity) -> Feedback | None:
    """The thumb that somebody gave with the buttons under an answer, and what they wrote with it."""
    if activity.name != "message/submitAction" or activity.value.get("actionName") != "feedback":
        return None
    given = activity.value["actionValue"]
    thumb = _THUMBS.get(given["reaction"])
    if not (thumb and activity.reply_to_id):
        return None
    comment = ""
    with suppress(LookupError, TypeError, ValueError):  # the thumb counts without one
        comment = json.loads(given["feedback"])["feedbackText"] or ""
    channel = read_place(activity).channel
    return Feedback(channel, read_user(activity), thumb, message=activity.reply_to_id, comment=comment)


@reading_activity()
def read_stop_reaction(activity: Activity) -> StopReaction | None:
    if not (activity.reply_to_id and any(each.type in _STOP_REACTIONS for each in activity.reactions_added or ())):
        return None
    return StopReaction(activity.reply_to_id, read_user(activity), read_place(activity))


def _press(activity: Activity, data: Json) -> Press | None:
    """None if the button is none of ours."""
    user = read_user(activity)
    place = read_place(activity)
    message_id = activity.reply_to_id or ""
    if "card" in data and data.get("verb") in ("approve", "deny"):
        return ApprovalPress(user, place, message_id, str(data["card"]), data["verb"] == "approve")
    if "choices" in data:
        picked = [int(index) for index in str(data.get("picked", "")).split(",") if index]
        labels = [str(label) for index, label in enumerate(data.get("labels", ())) if index in picked]
        name = activity.from_property.name or ""
        return ChoicePress(user, place, message_id, str(data["choices"]), picked, labels, name, read_time(activity))
    return None
