"""Turns texts into vectors with a small local model. It needs the `local` extra."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.errors import ChatopsError, MissingExtra

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

MODEL = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 384
_FILES = ("onnx/model_quantized.onnx", "tokenizer.json")
_COPIED_FILES = ("model.onnx", "tokenizer.json")
_WEIGHTS_FILE = "weights.bin"
_MAX_TOKENS = 256
_MAX_CHARACTERS = 4000
"""More than fills `_MAX_TOKENS`, and spares the tokenizer the rest."""


class Embedder:
    def __init__(self, model_path: str | Path, tokenizer_path: str | Path) -> None:
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(str(tokenizer_path))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self._session = _open_session(model_path)

    def embed(self, texts: Sequence[str]) -> "NDArray[np.float32]":
        """One row of unit length for each text. It blocks."""
        import numpy as np

        rows = np.empty((len(texts), DIMENSIONS), np.float32)
        # One at a time: no time goes on padding, and the quantized model's result does not depend on a batch.
        for row, text in zip(rows, texts, strict=True):
            valid_text = text[:_MAX_CHARACTERS].encode(errors="replace").decode()  # no lone surrogates
            ids = np.array([self._tokenizer.encode(valid_text).ids], np.int64)
            inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            token_vectors = self._session.run(None, inputs)[0][0]
            row[:] = token_vectors.mean(axis=0)
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
        return rows


def installed() -> bool:
    return all(map(find_spec, ("huggingface_hub", "numpy", "onnxruntime", "tokenizers")))


def cached_files() -> list[str] | None:
    """The model's files, if they are on this machine already."""
    from huggingface_hub import try_to_load_from_cache

    paths = []
    for name in _FILES:
        path = try_to_load_from_cache(MODEL, name)
        if not isinstance(path, str):
            return None
        paths.append(path)
    return paths


@cache
def load_embedder() -> Embedder:
    """Blocks, and on first use downloads 23 MB. Raises ChatopsError if it cannot."""
    with _loading():
        return Embedder(*_downloaded_files())


def save_copy(folder: Path) -> None:
    """Saves the model with its weights in a file of their own.

    ONNX Runtime maps such a file into memory, which takes less than parsing the download.
    """
    model_name, tokenizer_name = _COPIED_FILES
    unfinished = folder.with_suffix(".unfinished")
    with _loading():
        model_path, tokenizer_path = _downloaded_files()
        unfinished.mkdir(exist_ok=True)
        _open_session(model_path, save_as=unfinished / model_name)
        shutil.copyfile(tokenizer_path, unfinished / tokenizer_name)
        shutil.rmtree(folder, ignore_errors=True)
        unfinished.rename(folder)


def has_copy(folder: Path) -> bool:
    return all((folder / name).exists() for name in (*_COPIED_FILES, _WEIGHTS_FILE))


@lru_cache(maxsize=1)
def load_copy(folder: Path) -> Embedder:
    """Blocks. If it cannot, it raises ChatopsError and removes the copy, which the next start saves anew."""
    try:
        with _loading():
            return Embedder(*(folder / name for name in _COPIED_FILES))
    except ChatopsError:
        shutil.rmtree(folder, ignore_errors=True)
        raise


@contextmanager
def _loading() -> Iterator[None]:
    if not installed():
        raise MissingExtra("Searching by meaning", "local")
    try:
        yield
    except Exception as error:  # the Hub's client and ONNX Runtime share no narrower base
        raise ChatopsError(f"The embedding model {MODEL} could not be loaded ({type(error).__name__}).") from error


def _downloaded_files() -> list[str]:
    from huggingface_hub import hf_hub_download

    return cached_files() or [hf_hub_download(MODEL, name) for name in _FILES]


def _open_session(model_path: str | Path, save_as: Path | None = None) -> Any:
    # ONNX Runtime reports to Microsoft unless this is set before it loads.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime  # type: ignore[import-untyped]

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.enable_cpu_mem_arena = False
    options.enable_mem_pattern = False  # it would keep one for each length of text
    if save_as:
        # A higher level would tie the copy to this processor.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        options.optimized_model_filepath = str(save_as)
        options.add_session_config_entry("session.optimized_model_external_initializers_file_name", _WEIGHTS_FILE)
    return onnxruntime.InferenceSession(model_path, options, providers=["CPUExecutionProvider"])
