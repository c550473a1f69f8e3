"""Tensors and a little JSON on disk, each file whole or not at all."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from medschool.errors import RefusedError
from medschool.models.merged import as_os_errors
from medschool.runs.folder import replacing


class Checkpoint:
    def __init__(self, path: Path) -> None:
        self.path = path

    def save(self, tensors: Mapping[str, Tensor], facts: Mapping[str, Any]) -> None:
        with replacing(self.path) as partial, as_os_errors():
            partial.parent.mkdir(mode=0o700, exist_ok=True)
            save_file(dict(tensors), partial, {"facts": json.dumps(facts)})

    def load(self, into: Mapping[str, Tensor]) -> dict[str, Any] | None:
        """Fill these tensors, and return the facts. None if nothing has been saved."""
        if not self.path.exists():
            return None
        try:
            with safe_open(self.path, "pt") as file:
                for name, tensor in into.items():
                    tensor.copy_(file.get_tensor(name).view(tensor.shape))
                return dict(json.loads(file.metadata()["facts"]))
        except (OSError, SafetensorError, RuntimeError, KeyError, TypeError, ValueError) as error:
            raise RefusedError(
                f"{self.path} is damaged. Delete {self.path.parent} to start again."
            ) from error


class Checkpoints:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.latest = Checkpoint(folder / "latest.safetensors")
        """All that resuming needs."""
        self.best = Checkpoint(folder / "best.safetensors")
        """The weights with the lowest held-out loss."""

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
