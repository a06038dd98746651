"""The arithmetic: from what a platform showed and when, to figures, and from figures to goals met or missed."""

import math
import re
from statistics import mean

DELAY = 0.3
"""Seconds until the model's first word."""
PACE = 0.02
"""Seconds between its words."""
PATIENCE = 75
"""Seconds after the last question until the run is cut off."""
WORD = re.compile(r"w(\d{3,})")
OURS = "chatops"


def word(number):
    return f"w{number:03}"


def lags(asked, messages, words, deadline):
    """Each word's lag. A message is its list of (time, text) versions."""
    seen = {}
    for at, text in sorted(version for versions in messages for version in versions):
        for number in WORD.findall(text):
            seen.setdefault(int(number), min(at, deadline))
    return [seen.get(number, deadline) - (asked + DELAY + number * PACE) for number in range(words)]


def is_whole(messages, words, deadline=math.inf):
    """Whether every word stood there once, in order, at the deadline."""
    texts = [next((text for at, text in reversed(versions) if at <= deadline), "") for versions in messages]
    # Joined without a space, because a text with none is cut within a word.
    return [int(number) for number in WORD.findall("".join(texts))] == list(range(words))


def p95(values):
    return sorted(values)[math.ceil(0.95 * len(values)) - 1]


def score(answers, words):
    """The figures of one load. An answer is (when it was asked for, its messages)."""
    deadline = max(asked for asked, _ in answers) + PATIENCE
    each = [lags(asked, messages, words, deadline) for asked, messages in answers]
    return {
        "answers": len(answers),
        "first_words": mean(lag[0] for lag in each),
        "mean_lag": mean(map(mean, each)),
        "last_word": p95([lag[-1] for lag in each]),
        "whole": sum(is_whole(messages, words, deadline) for _, messages in answers),
        "writes": mean(sum(map(len, messages)) for _, messages in answers),
    }


_AGAINST_PEERS = [
    # load, figure, the share of the best peer's that ours may be, which peers, the goal in words
    ("lone", "mean_lag", 0.35, "", "mean word lag at most 0.35 of the best peer's, s"),
    ("lone", "first_words", 1, "", "first words no later than the best peer's, s"),
    ("team", "mean_lag", 0.04, "", "mean word lag at most 0.04 of the best peer's, s"),
    ("incident", "mean_lag", 0.02, "", "mean word lag at most 0.02 of the best peer's, s"),
    ("cpu", "cpu_ms", 1 / 2, "", "CPU per answer at most 1/2 of the best peer's, ms"),
    ("cpu", "resident_mb", 1, "chat-sdk", "resident memory no more than the Chat SDK's, MB"),
]


def goals(results):
    """(load, goal, our figure, the most that it may be) for each goal that `results[load][bot]` can decide."""
    for load, figure, share, among, goal in _AGAINST_PEERS:
        bots = results.get(load, {})
        peers = [bots[bot][figure] for bot in bots if bot.startswith(among) and not bot.startswith(OURS)]
        if peers and OURS in bots:
            yield load, goal, bots[OURS][figure], share * min(peers)
    if ours := {load: bots[OURS] for load, bots in results.items() if OURS in bots}:
        loads, runs = ", ".join(ours), ours.values()
        yield loads, "answers not whole", sum(run["answers"] - run["whole"] for run in runs), 0
        yield loads, "last word, p95 of the worst load, s", max(run["last_word"] for run in runs), 1
        yield loads, "429s", sum(run["refused"] for run in runs), 0
