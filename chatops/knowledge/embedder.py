"""Turns texts into vectors with a small local model. It needs the `local` extra."""

import os
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

from ..core.errors import ChatopsError, MissingExtra

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

MODEL = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 384
_FILES = ("onnx/model_quantized.onnx", "tokenizer.json")
_MAX_TOKENS = 256
_MAX_CHARACTERS = 4000
"""More than fills `_MAX_TOKENS`, and spares the tokenizer the rest."""


class Embedder:
    def __init__(self, model_path: str, tokenizer_path: str) -> None:
        # ONNX Runtime reports to Microsoft unless this is set before it loads.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime  # type: ignore[import-untyped]
        from tokenizers import Tokenizer

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        self._session = onnxruntime.InferenceSession(model_path, options, providers=["CPUExecutionProvider"])
        self._tokenizer = Tokenizer.from_file(tokenizer_path)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)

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
    if not installed():
        raise MissingExtra("Searching by meaning", "local")
    from huggingface_hub import hf_hub_download

    try:
        model_path, tokenizer_path = cached_files() or [hf_hub_download(MODEL, name) for name in _FILES]
        return Embedder(model_path, tokenizer_path)
    except Exception as error:  # the Hub's client and ONNX Runtime share no narrower base
        raise ChatopsError(f"The embedding model {MODEL} could not be loaded ({type(error).__name__}).") from error
