"""Writing what was trained as an ordinary PEFT adapter or `transformers` model."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from medschool.errors import writing_to
from medschool.models.locate import ModelSpec
from medschool.models.merged import save_model
from medschool.models.tuned import Tuned
from medschool.training.trainee import Trainee
from medschool.training.weights import Weights

_LAST = ("adapter_config.json", "config.json")


def save_trainee(
    trainee: Trainee, weights: Weights, given: ModelSpec, tokenizer: Any, tuned: Tuned, folder: Path
) -> None:
    """The configuration arrives last, so that the folder is no model until it is a whole one."""
    with writing_to(folder), TemporaryDirectory(prefix=".saving-", dir=folder) as name:
        partial = Path(name)
        if trainee.adapter is None:
            save_model(trainee.model, tokenizer, partial)
        else:
            weights.unround()
            config = trainee.adapter.active_peft_config
            config.base_model_name_or_path, config.revision = given.base_name, given.base.revision
            # "auto" asks the Hub whether the vocabulary has changed.
            trainee.adapter.save_pretrained(name, save_embedding_layers=False)
            if given.tokenizer_folder != given.base.folder:
                tokenizer.save_pretrained(partial)
        tuned.save(partial)
        for path in sorted(partial.iterdir(), key=lambda path: path.name in _LAST):
            path.chmod(0o700 if path.is_dir() else 0o600)
            path.replace(folder / path.name)
