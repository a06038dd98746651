"""Finds the GGUF file for a model's source, downloading and converting it the first time."""

import json
import re
import sys
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from ...core.errors import ChatopsError
from .families import FAMILIES

DEFAULT = "ggml-org/SmolLM3-3B-GGUF"
FALLBACK = "HuggingFaceTB/SmolLM3-3B"
"""The same model as safetensors, which are three times the download and have to be converted."""
CONVERTER_VERSION = 1
_QUANTIZATIONS = ("q4_k_m", "q4_0", "q8_0", "")


@dataclass(frozen=True)
class ModelFile:
    name: str
    path: str
    family: str | None
    """A key of `FAMILIES`. None for a model that keeps its own chat template."""


class HubRefusal(ChatopsError):
    """The Hub was reached, and will not give this model."""


def cache_folder() -> Path:
    return user_cache_path("chatops", appauthor=False, ensure_exists=True)


def cached(source: str | None) -> ModelFile | None:
    """What this source gave before. With it, a start needs no network."""
    note = _note(source)
    if not note.exists():
        return None
    fields = json.loads(note.read_bytes())
    if "is_smol" in fields:  # as version 0.1 wrote it
        fields["family"] = "smollm2" if fields.pop("is_smol") else _family(fields["name"], Path(fields["path"]))
    model = ModelFile(**fields)
    return model if Path(model.path).exists() else None


def resolve(source: str | None) -> ModelFile:
    with FileLock(cache_folder() / "lock"):  # replicas may start together
        if source and (path := Path(source).expanduser()).exists():
            return _on_disk(path.absolute())
        if source and not re.fullmatch(r"\w[\w.-]*/(?![\w.-]*\.gguf$)[\w.-]+(:.+)?", source):
            raise ChatopsError(f"The model {source} is not a file, a folder or a Hugging Face repository.")
        if model := cached(source):
            return model
        try:
            model = _from_hub(source or DEFAULT)
        except HubRefusal as refusal:
            if source:
                raise
            _tell(f"{refusal} Using {FALLBACK} instead, a download of 6.2 GB.")
            model = _from_hub(FALLBACK)
        draft = cache_folder() / "note.part"
        draft.write_text(json.dumps(asdict(model)))
        draft.replace(_note(source))
        return model


def _note(source: str | None) -> Path:
    return _cache_path(source or "default", "", "json")


def _cache_path(name: str, version: str, suffix: str) -> Path:
    digest = sha256(f"{name} {version} {CONVERTER_VERSION}".encode()).hexdigest()[:12]
    return cache_folder() / f"{re.sub(r'[^a-zA-Z0-9.]+', '-', name)}-{digest}.{suffix}"


def _on_disk(path: Path) -> ModelFile:
    if path.is_file():
        return _model_file(path.name, path)
    if best := _best_gguf([file.name for file in path.iterdir()]):
        return _model_file(path.name, path / best)
    stamps = [(str(file), file.stat().st_size, file.stat().st_mtime) for file in sorted(path.glob("*.safetensors"))]
    if not stamps:
        raise ChatopsError(f"The folder {path} holds no GGUF or safetensors file.")
    return _converted(path.name, path, str(stamps))


def _from_hub(source: str) -> ModelFile:
    from httpx2 import HTTPError
    from huggingface_hub import hf_hub_download, model_info

    from .convert import DESCRIPTION_FILES, read_description

    repository, _, wanted = source.partition(":")

    def fetch(*files: str) -> Path:
        paths = [hf_hub_download(repository, file) for file in files]
        return Path(paths[0])

    try:
        info = model_info(repository, timeout=30)
        files = [file.rfilename for file in info.siblings or ()]
        if gguf := wanted or _best_gguf(files):
            _tell(f"Downloading {repository} from Hugging Face. This happens once.")
            stem, split, _ = gguf.rpartition("-00001-of-")
            shards = [file for file in files if split and file.startswith(f"{stem}-0")]
            return _model_file(repository, fetch(gguf, *shards))
        if not (weights := [file for file in files if re.fullmatch(r"model[^/]*\.safetensors", file)]):
            raise ChatopsError(f"{repository} holds no GGUF or safetensors file.")
        folder = fetch(*DESCRIPTION_FILES).parent
        read_description(folder, repository)
        _tell(f"Downloading {repository} from Hugging Face. This happens once.")
        fetch(*weights)
    except (HTTPError, OSError) as error:
        raise _download_failure(repository, error) from None
    return _converted(repository, folder, folder.name)


def _download_failure(repository: str, error: Exception) -> ChatopsError:
    # A refusal comes wrapped in advice about the connection.
    response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
    if response is not None and response.status_code in (401, 403, 404):
        return HubRefusal(f"Hugging Face does not give out {repository} (HTTP {response.status_code}).")
    reason = getattr(error, "strerror", None) or "Hugging Face cannot be reached"
    return ChatopsError(
        f"The embedded model {repository} could not be downloaded: {reason}. "
        "Set CHATOPS_LOCAL_MODEL to a GGUF file, or OPENAI_API_KEY or OPENAI_BASE_URL for a hosted model."
    )


def _best_gguf(files: list[str]) -> str | None:
    models = sorted(file for file in files if file.endswith(".gguf") and "mmproj" not in file.lower())
    return next((file for kind in _QUANTIZATIONS for file in models if kind in file.lower()), None)


def _model_file(name: str, path: Path) -> ModelFile:
    return ModelFile(name, str(path), _family(name, path))


def _family(name: str, path: Path) -> str | None:
    return next((family for family in FAMILIES if family in f"{name} {path.name}".lower()), None)


def _converted(name: str, folder: Path, version: str) -> ModelFile:
    if not (target := _cache_path(name, version, "gguf")).exists():
        from .convert import convert

        draft = target.with_suffix(".part")
        convert(folder, name, draft)
        draft.replace(target)
    model_type = json.loads((folder / "config.json").read_bytes())["model_type"]
    return ModelFile(name, str(target), "smollm3" if model_type == "smollm3" else "smollm2")


def _tell(news: str) -> None:
    print(news, file=sys.stderr, flush=True)
