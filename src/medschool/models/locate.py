"""MODEL as users give it (a Hub id, a folder, a profile or a URL) to what it names."""

import hashlib
import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from medschool.data import hub
from medschool.errors import InputError
from medschool.models.profile import MAX_TOKENS, Dtype, read_profile
from medschool.models.server.address import ServerSpec, is_url, parse_url
from medschool.models.tuned import Tuned, combined, read_tuned

# Weights as safetensors only: the other formats are pickles, which run code when loaded.
_WEIGHTS = "*.safetensors"
_FILES = ("*.json", "*.txt", "*.jinja", "*.model", "*.tiktoken")
_SECOND_COPIES = ("*/*", "consolidated*")
_IDENTITY = ("*config.json", "*token*", "vocab*", "merges*", "chat_template*")
_HASHED = "sha256:"


@dataclass(frozen=True)
class Files:
    folder: Path
    revision: str
    """The Hub's commit, or a hash of a local folder's weights, configuration and tokenizer."""

    @property
    def is_local(self) -> bool:
        return self.revision.startswith(_HASHED)


@dataclass(frozen=True)
class ModelSpec:
    name: str
    """Safe to show: it is never a whole path."""
    base: Files
    adapters: tuple[tuple[Files, float], ...] = ()
    system: str | None = None
    dtype: Dtype = "auto"
    tuned: Tuned = field(default_factory=Tuned, repr=False)
    """Of the base and all the adapters, whatever their weights."""
    soft_tokens: int = 0
    base_name: str = ""
    """The base as an adapter's configuration names it: a Hub id or an absolute folder."""
    split_pictures: bool | None = None
    """Whether a picture is also shown in tiles. None leaves it to the model's processor."""

    @property
    def system_prompt(self) -> str:
        return "\n\n".join(filter(None, (self.tuned.instruction, self.system)))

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

    def uses_chat(self, asked: bool | None = None) -> bool:
        """`asked` is --chat. Without it, a model that was tuned on plain text keeps to that."""
        if asked and not self.has_chat_template:
            raise InputError(f"{self.name} has no chat template. Leave --chat out.")
        if asked is None:
            return self.has_chat_template and self.tuned.chat is not False
        return asked

    def wanted_dtype(self, asked: str) -> str:
        """`asked` is --dtype, which comes before a profile's."""
        return self.dtype if asked == "auto" else asked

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
        chosen = {} if self.split_pictures is None else {"split_pictures": self.split_pictures}
        return {"revision": self.base.revision, "adapters": adapters, **chosen}


Spec = ModelSpec | ServerSpec


class Located(NamedTuple):
    spec: Spec
    sampling: dict[str, Any]
    """The fields of `Sampling` that a profile, or tuning, sets."""
    library: Path | None = None


def locate(model: str | os.PathLike[str], *, weights: bool = True) -> Located:
    """Without `weights` it is only a configuration and a tokenizer: nothing that was learned."""
    name = os.fspath(model)
    if is_url(name):
        return Located(parse_url(name), {})
    path = Path(name).expanduser()
    if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises on long names
        return _located(_with_base(name, Path(), None, weights=weights), {})
    if path.suffix in (".gguf", ".safetensors", ".bin", ".json"):
        raise InputError(
            f"{name} is one file. Give the folder with config.json and the safetensors."
        )
    profile = read_profile(path)
    library = path.parent / Path(profile.library).expanduser() if profile.library else None
    if is_url(profile.model):
        its_own = {"revision", "adapters", "dtype", "split_pictures"}
        if local := sorted(its_own & profile.model_fields_set):
            raise InputError(f"{path}: a server chooses its own {local[0]}. Remove that key.")
        server = replace(parse_url(profile.model), system=profile.system)
        return Located(server, profile.chosen, library)
    spec = _with_base(profile.model, path.parent, profile.revision, weights=weights)
    for entry in profile.adapters if weights else ():
        if "/" not in entry.path and not (path.parent / entry.path).is_dir():  # not a Hub id
            raise InputError(f"{path}: there is no adapter folder at {path.parent / entry.path}.")
        spec = _with_adapter(spec, find_files(entry.path, path.parent, None), entry.weight)
    name = f"{path.stem} ({spec.name})"
    spec = replace(spec, name=name, system=profile.system, dtype=profile.dtype)
    spec = replace(spec, split_pictures=profile.split_pictures)
    return _located(spec, profile.chosen)._replace(library=library)


def _located(spec: ModelSpec, sampling: dict[str, Any]) -> Located:
    as_tuned = {"thinking": "off"} if spec.tuned.thinks is False else {}
    return Located(spec, as_tuned | sampling)


def _with_base(name: str, relative_to: Path, revision: str | None, *, weights: bool) -> ModelSpec:
    files, adapter = find_files(name, relative_to, revision, weights=weights), None
    shown = files.folder.resolve().name if files.is_local else name
    if (files.folder / "adapter_config.json").exists():
        adapter = files
        name, files = _base_of(adapter, name, weights=weights)
    if not (files.folder / "config.json").exists():
        _refuse_unfinished(files.folder)
        raise InputError(f"{name} has no config.json, so it is not a transformers model.")
    base_name = str(files.folder.resolve()) if files.is_local else name
    if not weights:
        return ModelSpec(shown, files, base_name=base_name)
    if not any(files.folder.glob(_WEIGHTS)):
        _refuse_unfinished(files.folder)
        raise InputError(
            f"{name} has no weights in safetensors format. Pickles (.bin) are never loaded: "
            "convert a copy that you trust with save_pretrained()."
        )
    spec = ModelSpec(shown, files, tuned=read_tuned(files.folder), base_name=base_name)
    return _with_adapter(spec, adapter, 1.0) if adapter else spec


def _base_of(adapter: Files, name: str, *, weights: bool) -> tuple[str, Files]:
    config = adapter_config(adapter)
    base, revision = config.get("base_model_name_or_path"), config.get("revision")
    if not base or not isinstance(base, str):
        raise InputError(f"The adapter {name} doesn't name its base model. Use a profile.")
    relative_to = Path() if Path(base).is_dir() else adapter.folder
    is_local = base.startswith((".", "/", "~")) or str(revision).startswith(_HASHED)
    if is_local and not (relative_to / Path(base).expanduser()).is_dir():
        raise InputError(
            f"The base model of {name} is no longer at {base}. Give as MODEL a profile that says "
            'where it is now: a TOML file with the lines model = "BASE FOLDER" and '
            f"adapters = [{{path = {json.dumps(str(adapter.folder.resolve()))}}}]"
        )
    return base, find_files(base, relative_to, revision, weights=weights)


def _with_adapter(spec: ModelSpec, files: Files, weight: float) -> ModelSpec:
    if not (files.folder / "adapter_model.safetensors").exists():
        _refuse_unfinished(files.folder)
        raise InputError(f"{files.folder} has no adapter_model.safetensors.")
    config, soft_tokens = adapter_config(files), spec.soft_tokens
    tuned_on = str(config.get("revision"))
    named = str(Path(str(config.get("base_model_name_or_path"))).resolve())
    if tuned_on.startswith(_HASHED) and named == spec.base_name and tuned_on != spec.base.revision:
        raise InputError(
            f"{spec.base_name} has changed since {files.folder} was tuned on it. Restore that "
            "folder as it was, or tune again."
        )
    if is_soft_prompt(files):
        if soft_tokens or weight != 1:
            raise InputError(
                f"{files.folder} is a soft prompt. A profile takes one at most, with weight 1."
            )
        count = config.get("num_virtual_tokens")
        if not isinstance(count, int) or not 0 < count <= MAX_TOKENS:
            raise InputError(f"{files.folder} has no usable num_virtual_tokens. Copy it again.")
        soft_tokens = count
    elif config.get("peft_type") != "LORA" or config.get("alora_invocation_tokens"):
        raise InputError(
            f"{files.folder} is neither a plain LoRA adapter nor a soft prompt (PROMPT_TUNING), "
            "the only kinds supported."
        )
    elif weight not in (0, 1) and (setting := _not_scalable(config)):
        raise InputError(
            f"{files.folder} was tuned with {setting}, which a weight can't scale. Give it 0 or 1."
        )
    return replace(
        spec,
        adapters=(*spec.adapters, (files, weight)),
        tuned=combined([spec.tuned, read_tuned(files.folder)]),
        soft_tokens=soft_tokens,
    )


def _not_scalable(config: dict[str, Any]) -> str | None:
    if config.get("bias", "none") != "none":
        return "bias"
    return next(
        filter(config.get, ("use_dora", "modules_to_save", "trainable_token_indices")), None
    )


def adapter_config(files: Files) -> dict[str, Any]:
    return read_json(files.folder / "adapter_config.json")


def is_soft_prompt(adapter: Files) -> bool:
    return adapter_config(adapter).get("peft_type") == "PROMPT_TUNING"


def _refuse_unfinished(folder: Path) -> None:
    job = None
    with suppress(InputError):
        job = read_json(folder / "run.json").get("job")
    if job == "tune":
        raise InputError(
            f"{folder} holds no model yet, as its tuning has not finished. Wait for it, or run the "
            "same `medschool tune` command again: it continues where it stopped."
        )


def find_files(
    name: str, relative_to: Path, revision: str | None, *, weights: bool = True
) -> Files:
    folder = relative_to / Path(name).expanduser()
    if name and os.path.isdir(folder):  # noqa: PTH112 - Path.is_dir raises on long names
        return Files(folder, hash_folder(folder, weights=weights))
    # What looks like a path is not sent to the Hub: it may say more than its owner would.
    if name.startswith((".", "/", "~")) or name.endswith(".toml") or name.count("/") > 1:
        raise InputError(f"There is no model folder or profile at {folder}.")
    wanted = (*_FILES, _WEIGHTS) if weights else _FILES
    snapshot = hub.download(name, "model", wanted, _SECOND_COPIES, revision)
    return Files(snapshot, snapshot.name)


def hash_folder(folder: Path, *, weights: bool = True) -> str:
    """Every byte counts: a model tuned again in place has the same names and sizes."""

    def hash_file(path: Path) -> str:
        with path.open("rb") as file:
            return f"{path.name} {hashlib.file_digest(file, 'sha256').hexdigest()}"

    patterns = (*_IDENTITY, _WEIGHTS) if weights else _IDENTITY
    paths = sorted({p for pattern in patterns for p in folder.glob(pattern) if p.is_file()})
    try:
        with ThreadPoolExecutor(4) as pool:
            listing = "\n".join(pool.map(hash_file, paths))
    except OSError as error:
        raise InputError(f"Can't read {error.filename}: {error.strerror}.") from error
    return _HASHED + hashlib.sha256(listing.encode()).hexdigest()


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{path} is missing or damaged. Copy or download it again.") from error
