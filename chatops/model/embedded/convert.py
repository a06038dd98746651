"""Converts a SmolLM3 or SmolLM2 model from safetensors to a 4-bit GGUF file, one tensor at a time."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Kind
from gguf import TokenType
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import track

from ...core.errors import ChatopsError

DESCRIPTION_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json")
_PRE_TOKENIZERS = {
    ("smollm3", ("Split", "ByteLevel")): "llama-bpe",
    ("llama", ("Digits", "ByteLevel")): "smollm",
}
"""llama.cpp's name for the pre-tokenizer, by the model's type and the pre-tokenizer's steps."""
_STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}


@dataclass(frozen=True)
class _Tensor:
    name: str
    """Its name in GGUF."""
    file: Path
    offset: int
    dtype: str
    shape: tuple[int, ...]

    @property
    def kind(self) -> Kind:
        if len(self.shape) == 1:
            return Kind.F32
        return Kind.Q4_0 if self.name.startswith("blk.") else Kind.Q8_0

    def read(self) -> NDArray[np.float32]:
        stored = np.fromfile(self.file, _STORED_AS[self.dtype], math.prod(self.shape), offset=self.offset)
        if self.dtype == "BF16":  # the upper half of a float32
            stored = (stored.astype(np.uint32) << 16).view(np.float32)
        return stored.astype(np.float32, copy=False).reshape(self.shape)


@dataclass(frozen=True)
class Description:
    """The small files of a model that can be converted."""

    config: Any
    tokenizer: Any
    chat_template: str | None
    architecture: str
    pre_tokenizer: str


def read_description(folder: Path, name: str) -> Description:
    """Raises ChatopsError for a model that cannot be converted."""
    config, tokenizer, chat = (json.loads((folder / file).read_bytes()) for file in DESCRIPTION_FILES)
    architecture = config.get("model_type")
    steps = tuple(step["type"] for step in (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers", ()))
    pre_tokenizer = _PRE_TOKENIZERS.get((architecture, steps))
    if not pre_tokenizer or config.get("rope_scaling") or tokenizer["model"].get("type") != "BPE":
        raise ChatopsError(f"The model {name} is not of a kind that can be converted here. Name a GGUF of it instead.")
    return Description(config, tokenizer, chat.get("chat_template"), architecture, pre_tokenizer)


def convert(folder: Path, name: str, target: Path) -> None:
    description = read_description(folder, name)
    config = description.config
    heads = {"attn_q": config["num_attention_heads"]}
    heads["attn_k"] = config.get("num_key_value_heads", heads["attn_q"])
    writer = gguf.GGUFWriter(target, description.architecture)
    _describe_model(writer, config, heads["attn_k"])
    _describe_tokenizer(writer, description)
    tensors = list(_tensors(folder, config["num_hidden_layers"]))
    for tensor in tensors:
        stored = gguf.quant_shape_to_byte_shape(tensor.shape, tensor.kind)
        writer.add_tensor_info(tensor.name, stored, np.dtype(np.uint8), math.prod(stored), tensor.kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for tensor in track(tensors, f"Converting {name}", console=Console(stderr=True)):
        values = tensor.read()
        if count := heads.get(tensor.name.split(".")[-2]):
            # GGUF pairs neighbouring rotary dimensions, where safetensors pairs the two halves of a head.
            values = values.reshape(count, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
        writer.write_tensor_data(gguf.quantize(values, tensor.kind))
    writer.close()


def _tensors(folder: Path, layers: int) -> Iterator[_Tensor]:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
    for file in sorted(folder.glob("*.safetensors")):
        with file.open("rb") as stream:
            header = json.loads(stream.read(int.from_bytes(stream.read(8), "little")))
            start = stream.tell()
        for original, entry in header.items():
            if original.endswith(".weight") and (name := names.get_name(original, (".weight",))):
                yield _Tensor(name, file, start + entry["data_offsets"][0], entry["dtype"], tuple(entry["shape"]))


def _describe_model(writer: gguf.GGUFWriter, config: Any, key_heads: int) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(key_heads)
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_rope_freq_base(config.get("rope_parameters", config).get("rope_theta", 10000))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)


def _describe_tokenizer(writer: gguf.GGUFWriter, description: Description) -> None:
    config = description.config
    tokenizer = description.tokenizer
    added = tokenizer["added_tokens"]
    tokens = {number: text for text, number in tokenizer["model"]["vocab"].items()}
    tokens |= {token["id"]: token["content"] for token in added}
    # llama.cpp keeps an added token, such as `<tool_call>`, whole only if it has one of these types.
    types = {token["id"]: TokenType.CONTROL if token["special"] else TokenType.USER_DEFINED for token in added}
    numbers = range(config["vocab_size"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(description.pre_tokenizer)
    writer.add_token_list([tokens.get(number, f"[PAD{number}]") for number in numbers])
    writer.add_token_types([types.get(number, TokenType.NORMAL) for number in numbers])
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    if description.chat_template:
        writer.add_chat_template(description.chat_template)
