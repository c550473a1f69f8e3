"""MODEL as users give it (a Hub id, a folder, a profile or a URL) to what it names."""

import hashlib
import json
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from medschool.data import hub
from medschool.errors import InputError
from medschool.models.profile import Dtype, read_profile
from medschool.models.server.address import ServerSpec, is_url, parse_url

# Weights as safetensors only: the other formats are pickles, which run code when loaded.
_FILES = ("*.json", "*.safetensors", "*.txt", "*.jinja", "*.model", "*.tiktoken")
_SECOND_COPIES = ("*/*", "consolidated*")
_IDENTITY = ("*config.json", "*.safetensors", "*token*", "vocab*", "merges*", "chat_template*")


@dataclass(frozen=True)
class Files:
    folder: Path
    revision: str
    """The Hub's commit, or a hash of a local folder's weights, configuration and tokenizer."""


@dataclass(frozen=True)
class ModelSpec:
    name: str
    """Safe to show: it is never a whole path."""
    base: Files
    adapters: tuple[tuple[Files, float], ...] = ()
    system: str | None = None
    dtype: Dtype = "auto"

    @property
    def tokenizer_folder(self) -> Path:
        """An adapter that was saved with a tokenizer was trained with that one's template."""
        folders = [files.folder for files, _ in self.adapters]
        return next(
            (f for f in folders if (f / "tokenizer_config.json").exists()), self.base.folder
        )

    @property
    def has_chat_template(self) -> bool:
        return (self.tokenizer_folder / "chat_template.jinja").exists() or any(
            map(self._template_in, ("tokenizer_config.json", "chat_template.json"))
        )

    @property
    def processor_chat_template(self) -> Any:
        """Some multimodal models keep their template where a tokenizer doesn't look."""
        return self._template_in("chat_template.json")

    def _template_in(self, name: str) -> Any:
        path = self.tokenizer_folder / name
        return read_json(path).get("chat_template") if path.exists() else None

    @property
    def identity(self) -> dict[str, Any]:
        adapters = [{"revision": f.revision, "weight": weight} for f, weight in self.adapters]
        return {"revision": self.base.revision, "adapters": adapters}


Spec = ModelSpec | ServerSpec


class Located(NamedTuple):
    spec: Spec
    sampling: dict[str, Any]
    """The fields of `Sampling` that a profile sets."""


def locate(model: str | os.PathLike[str]) -> Located:
    name = os.fspath(model)
    if is_url(name):
        return Located(parse_url(name), {})
    path = Path(name).expanduser()
    if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises on long names
        return Located(_with_base(name, Path(), None), {})
    if path.suffix in (".gguf", ".safetensors", ".bin", ".json"):
        raise InputError(
            f"{name} is one file. Give the folder with config.json and the safetensors."
        )
    profile = read_profile(path)
    if is_url(profile.model):
        if local := sorted({"revision", "adapters", "dtype"} & profile.model_fields_set):
            raise InputError(f"{path}: a server chooses its own {local[0]}. Remove that key.")
        return Located(replace(parse_url(profile.model), system=profile.system), profile.chosen)
    spec = _with_base(profile.model, path.parent, profile.revision)
    adapters = [
        (find_files(entry.path, path.parent, None), entry.weight) for entry in profile.adapters
    ]
    for files, _ in adapters:
        _adapter_config(files)
    spec = replace(
        spec,
        name=f"{path.stem} ({spec.name})",
        adapters=(*spec.adapters, *adapters),
        system=profile.system,
        dtype=profile.dtype,
    )
    return Located(spec, profile.chosen)


def _with_base(name: str, relative_to: Path, revision: str | None) -> ModelSpec:
    files = find_files(name, relative_to, revision)
    shown = files.folder.resolve().name if files.revision.startswith("sha256:") else name
    adapters: tuple[tuple[Files, float], ...] = ()
    if (files.folder / "adapter_config.json").exists():
        config = _adapter_config(files)
        if not (base := config.get("base_model_name_or_path")):
            raise InputError(f"The adapter {name} doesn't name its base model. Use a profile.")
        adapters, name = ((files, 1.0),), base
        files = find_files(
            base, Path() if Path(base).is_dir() else files.folder, config.get("revision")
        )
    if not (files.folder / "config.json").exists():
        raise InputError(f"{name} has no config.json, so it is not a transformers model.")
    if not any(files.folder.glob("*.safetensors")):
        raise InputError(
            f"{name} has no weights in safetensors format. Pickles (.bin) are never loaded: "
            "convert a copy that you trust with save_pretrained()."
        )
    return ModelSpec(shown, files, adapters)


def _adapter_config(files: Files) -> dict[str, Any]:
    if not (files.folder / "adapter_model.safetensors").exists():
        raise InputError(f"{files.folder} has no adapter_model.safetensors.")
    config = read_json(files.folder / "adapter_config.json")
    if config.get("peft_type") != "LORA" or config.get("alora_invocation_tokens"):
        raise InputError(
            f"{files.folder} is not a plain LoRA adapter, the only kind supported yet."
        )
    return config


def find_files(name: str, relative_to: Path, revision: str | None) -> Files:
    folder = relative_to / Path(name).expanduser()
    if name and os.path.isdir(folder):  # noqa: PTH112 - Path.is_dir raises on long names
        return Files(folder, hash_folder(folder))
    # What looks like a path is not sent to the Hub: it may say more than its owner would.
    if name.startswith((".", "/", "~")) or name.endswith(".toml") or name.count("/") > 1:
        raise InputError(f"There is no model folder or profile at {folder}.")
    snapshot = hub.download(name, "model", _FILES, _SECOND_COPIES, revision)
    return Files(snapshot, snapshot.name)


def hash_folder(folder: Path) -> str:
    """Every byte counts: a model tuned again in place has the same names and sizes."""

    def hash_file(path: Path) -> str:
        with path.open("rb") as file:
            return f"{path.name} {hashlib.file_digest(file, 'sha256').hexdigest()}"

    paths = sorted({p for pattern in _IDENTITY for p in folder.glob(pattern) if p.is_file()})
    try:
        with ThreadPoolExecutor(4) as pool:
            listing = "\n".join(pool.map(hash_file, paths))
    except OSError as error:
        raise InputError(f"Can't read {error.filename}: {error.strerror}.") from error
    return "sha256:" + hashlib.sha256(listing.encode()).hexdigest()


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{path} is missing or damaged. Copy or download it again.") from error
