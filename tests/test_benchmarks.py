"""The benchmark's arithmetic."""

import pytest

from benchmarks.prompts import sent_and_repeated
from benchmarks.scoring import goals, is_whole, lags, p95, score


def test_a_word_lags_from_when_it_could_exist_until_it_is_first_shown():
    message = [(10.1, "…"), (10.5, "w000"), (11, "w000 w001")]
    assert lags(10, [message, [(12, "w002")]], 3, 85) == pytest.approx([0.2, 0.68, 1.66])


def test_a_missing_or_late_word_arrives_at_the_deadline():
    assert lags(0, [[(80, "w000")]], 2, 75) == pytest.approx([74.7, 74.68])


@pytest.mark.parametrize(
    ("messages", "whole"),
    [
        ([[(1, "w000"), (2, "w000 w001")], [(3, "w002\nSources: runbook")]], True),
        ([[(1, "w000 w001 w002"), (2, "w000")]], False),
        ([[(1, "w000 w001")], [(2, "w001 w002")]], False),
        ([[(1, "w000 w002 w001")]], False),
        ([[(1, "w000"), (76, "w000 w001 w002")]], False),
        ([], False),
    ],
)
def test_whole_is_every_word_once_in_order_by_the_deadline(messages, whole):
    assert is_whole(messages, 3, 75) is whole


def test_only_the_start_that_an_earlier_request_had_counts_as_repeated():
    requests = [{"messages": ["a"]}, {"messages": ["b"]}, {"messages": ["a", "b"]}]
    sent = len('[null, ["a"]]' + '[null, ["b"]]' + '[null, ["a", "b"]]')
    assert sent_and_repeated(requests) == (sent, len('[null, ["') + len('[null, ["a"'))


def test_p95_is_the_nearest_rank():
    assert (p95(range(100, 0, -1)), p95([1, 3, 2])) == (95, 3)


def test_the_deadline_of_a_load_follows_its_last_question():
    figures = score([(0, [[(0.1, "…"), (1.3, "w000")]]), (5, [])], 1)
    expected = {"answers": 2, "first_words": 37.85, "mean_lag": 37.85, "last_word": 74.7, "whole": 1, "writes": 1}
    assert figures == pytest.approx(expected)


def test_goals_are_set_by_the_best_peer_and_memory_by_the_chat_sdk():
    costs = {"chatops": (15, 110), "chatops-keywords": (1, 1), "chat-sdk-edits": (40, 135), "bolt": (36, 96)}
    rest = {"answers": 200, "whole": 199, "last_word": 0.2, "refused": 3}
    results = {"cpu": {bot: {"cpu_ms": cpu, "resident_mb": mb} | rest for bot, (cpu, mb) in costs.items()}}
    assert [goal[2:] for goal in goals(results)] == [(15, 18), (110, 135), (1, 0), (0.2, 1), (3, 0)]
