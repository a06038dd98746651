"""Runs the benchmarks, and prints their tables. docs/performance.md gives the method and the main figures."""

import argparse
import json
import os
import platform
import resource
import sys
import time
from pathlib import Path

import uvloop

from . import (
    chart,
    commands,
    comparison,
    growth,
    holds,
    interfaces,
    investigation,
    library,
    long_results,
    prompts,
    robustness,
)
from .features import features
from .rig import ROOT

_WITHOUT_OPTIONS = [
    prompts.cached_share,
    robustness.pacer,
    library.lengths,
    interfaces.long_answers,
    commands.commands,
    interfaces.platforms,
    interfaces.crowd,
    growth.store,
    growth.tools,
    growth.endurance,
    long_results.long_results,
    holds.holds,
    holds.file_holds,
    features,
]
PARTS = {part.__name__.replace("_", "-"): part for part in _WITHOUT_OPTIONS}
RESULTS, CHART = ROOT / "build" / "bench", ROOT / "docs" / "performance.svg"


def main():
    names = ["peers", "investigation", "tokens", *PARTS]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(names)}; by default all")
    parser.add_argument("--bots", nargs="+", choices=comparison.BOTS, default=comparison.BOTS, help="for peers")
    parser.add_argument("--loads", nargs="+", choices=comparison.LOADS, default=comparison.LOADS, help="for peers")
    parser.add_argument("--logs", type=Path, help="a folder of NAME.log or NAME.log.gz, for investigation and tokens")
    parser.add_argument("--runbooks", type=Path, default=ROOT / "knowledge", help="a folder of Markdown, for tokens")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(names):
        parser.error(f"there is no part {', '.join(sorted(unknown))}; choose from {', '.join(names)}")
    parts = PARTS | {
        "peers": lambda: comparison.compare(options.bots, options.loads),
        "investigation": lambda: investigation.investigation(options.logs),
        "tokens": lambda: library.tokens(options.runbooks, options.logs),
    }

    _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)  # each answer in flight holds up to three sockets
    resource.setrlimit(
        resource.RLIMIT_NOFILE, (8192 if hard_limit == resource.RLIM_INFINITY else min(hard_limit, 8192), hard_limit)
    )
    RESULTS.mkdir(parents=True, exist_ok=True)
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"
    print(f"{machine}; load average {os.getloadavg()[0]:.1f} at the start.\n", flush=True)
    for name in options.parts or names:
        began = time.monotonic()
        results = uvloop.run(parts[name]())
        (RESULTS / f"{name}.json").write_text(json.dumps(results, indent=1))
        if name == "peers" and chart.is_drawable(results):
            CHART.write_text(chart.draw(results))
        print(f"({name} took {time.monotonic() - began:.0f} s)\n", file=sys.stderr)


if __name__ == "__main__":
    main()
