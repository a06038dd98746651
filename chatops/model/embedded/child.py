"""The child process: it fetches a model and serves it on loopback until its stdin closes."""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...core.errors import ChatopsError
from ...core.processes import exit_with_parent
from .families import chat_template
from .process import KEY_VARIABLE


def main(source: str | None) -> None:
    watcher = exit_with_parent()  # the server has no other way to be stopped
    reports = os.dup(1)
    os.dup2(2, 1)  # what a library prints is no report

    def report(**fields: object) -> None:
        os.write(reports, json.dumps(fields).encode() + b"\n")

    try:
        import xllamacpp  # type: ignore[import-untyped]

        from .files import cache_folder, resolve

        model = resolve(source)
        log = cache_folder() / "server.log"
        report(failure=f"The embedded model {model.name} could not be loaded. The reason is in {log}.")
        with log.open("w") as output:
            os.dup2(output.fileno(), 1)
            os.dup2(output.fileno(), 2)
        with suppress(RuntimeError):
            server = _serve(xllamacpp, Path(model.path), chat_template(model.family) if model.family else "")
            report(url=server.listening_address, name=model.name, family=model.family)
            watcher.join()
    except ChatopsError as error:
        report(failure=str(error))
    except Exception as error:
        report(failure=f"The embedded model could not start: {' '.join(str(error).split()).rstrip('.')}.")
    os._exit(1)


def _serve(xllamacpp: Any, path: Path, template: str) -> Any:
    params = xllamacpp.CommonParams()
    params.model.path = str(path)
    params.chat_template = template
    params.hostnames = ["127.0.0.1"]
    params.port = 0
    params.api_keys = [os.environ[KEY_VARIABLE]]
    params.n_ctx = 4096
    params.n_parallel = 1
    params.cache_ram_mib = 512
    params.ui = False
    params.endpoint_slots = False
    params.verbosity = 1
    if hasattr(os, "sched_getaffinity"):  # elsewhere llama.cpp's own count is right
        cores = min(len(os.sched_getaffinity(0)), params.cpuparams.n_threads if params.cpuparams.n_threads > 0 else 16)
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = cores
    return xllamacpp.Server(params)


if __name__ == "__main__":
    main(sys.argv[1] or None)
