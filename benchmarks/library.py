"""What `Say.stream` costs for a token, and as answers grow."""

import json
import sys
from statistics import median

from .report import table, verdict
from .rig import ROOT, environment, finished, team_folder
from .simulators import SHAPES, Model, answer

_MODES = ("none", "words", "sentences")
LENGTHS = (500, 5000, 50_000)
HARD_SHAPES = [shape for shape in SHAPES if shape != "paragraphs"]


async def _microseconds_per_token(mode, rounds, at_once=1):
    """One figure for each answer in `rounds`. The model is served from here, and read in another process."""
    with team_folder() as folder:
        async with Model(answer(150, "sentences", 0, 0)) as model:
            model.script(model.says, *(says for says in rounds for _ in range(at_once)))
            command = [sys.executable, ROOT / "benchmarks" / "reader.py", mode, str(len(rounds)), str(at_once)]
            lines = (await finished(command, folder, environment(folder, model))).splitlines()
    figures = []
    for says, (seconds, characters) in zip(rounds, map(json.loads, lines), strict=True):
        assert characters == at_once * sum(map(len, says.text)), f"{mode}: an answer was not whole"
        figures.append(1e6 * seconds / (at_once * len(says.text)))
    return figures


async def tokens():
    arrivals = {
        "3,000 tokens in a burst": ([answer(3000, "sentences", 0, 0)] * 5, 1),
        "20 answers of 150 tokens, at 50 a second": ([answer(150, "sentences", 0)], 20),
    }
    rows = []
    for arrival, load in arrivals.items():
        plain, *ours = [median(await _microseconds_per_token(mode, *load)) for mode in ("openai", *_MODES)]
        row = {"arrival": arrival, "openai client": plain} | dict(zip(_MODES, ours, strict=True))
        rows.append(row | {"at most half": verdict(max(ours) <= plain / 2)})
    return table("CPU per token by streaming mode, µs", rows)


def by_length(costs):
    """Cells for the cost per word at each length. It is linear if the last tenfold adds less than half to it."""
    cells = {f"{length:,} words": cost for length, cost in zip(LENGTHS, costs, strict=True)}
    return cells | {"linear": verdict(costs[-1] < 1.5 * costs[-2])}


async def lengths():
    rows = []
    for mode in _MODES[1:]:
        rounds = [answer(length, shape, 0, 0) for shape in HARD_SHAPES for length in LENGTHS]
        costs = iter(await _microseconds_per_token(mode, rounds))
        rows += [
            {"streaming": mode, "text": shape} | by_length([next(costs) for _ in LENGTHS]) for shape in HARD_SHAPES
        ]
    return table("CPU per word through the library, µs", rows)
