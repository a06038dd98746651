"""What counts as a request under an alert, and what as an acknowledgement."""

import pytest

from chatops.engine.events.alert_remarks import is_acknowledgement, is_request

REQUESTS = [
    "check the logs",
    "ack. Please show me db-2's disk",
    "ok now restart the pod",
    "what changed",
    "can you graph it",
    "tell me when it is under 90%",
    "co się zmieniło?",
    "stop",
]
ACKNOWLEDGEMENTS = [
    "ack, I'm on it",
    "ACK",
    "ok I\u2019m on it :eyes:",
    "Looking into it now",
    "I'll check the logs",
    "ack - rolling back",
    "thanks, got it",
    "Thank you!",
]
NEITHER = [
    "ok",
    "yes please",
    "thanks, and the replica too",
    "check passed",
    "graph looks fine",
    "restart didn't help",
    "what a night",
    "see http://g.test/d?panel=2",
    "> check the logs",
]


@pytest.mark.parametrize("text", [*REQUESTS, *ACKNOWLEDGEMENTS, *NEITHER])
def test_a_remark_is_told_by_its_wording(text):
    assert is_request(text) == (text in REQUESTS)
    if text not in REQUESTS:
        assert is_acknowledgement(text) == (text in ACKNOWLEDGEMENTS)
