"""Fuzzes the targets, one after another. It needs `pip install atheris`.

python -m tests.fuzz [TARGET ...] [--seconds 60]
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["chatops"]):
    import chatops.tooling.interpreters.moments  # noqa: F401  Otherwise imported on first use, and not followed.
    from tests.fuzz.targets import TARGETS


def fuzz(name, seconds, folder):
    """Ends the process."""
    check, samples = TARGETS[name]
    for number, sample in enumerate(samples):
        (folder / str(number)).write_text(sample, encoding="utf-8")

    def attempt(data):
        try:
            check(text := data.decode(errors="ignore"))
        except Exception:
            print(f"{name} fails for {text!r}", flush=True)
            raise

    limits = [f"-max_total_time={seconds}", "-max_len=1000", "-timeout=10", "-verbosity=0", "-print_final_stats=1"]
    atheris.Setup([sys.argv[0], str(folder), f"-artifact_prefix={tempfile.gettempdir()}/", *limits], attempt)
    atheris.Fuzz()


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"by default all: {', '.join(TARGETS)}")
parser.add_argument("--seconds", default="60", help="for each target")
parser.add_argument("--corpus", type=Path, help=argparse.SUPPRESS)
options = parser.parse_args()
if unknown := set(options.targets) - TARGETS.keys():
    parser.error(f"{min(unknown)} is not a target")
if options.corpus:
    fuzz(options.targets[0], options.seconds, options.corpus)
failed = []
for name in options.targets or TARGETS:
    with tempfile.TemporaryDirectory() as corpus:
        command = [sys.executable, "-m", __package__, name, "--seconds", options.seconds, "--corpus", corpus]
        failed += [name] if subprocess.call(command) else []
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
