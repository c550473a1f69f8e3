"""Writing what was trained as an ordinary PEFT adapter or `transformers` model."""

from pathlib import Path
from typing import Any

from medschool.models.locate import ModelSpec
from medschool.models.merged import save_model, staging
from medschool.models.tuned import Tuned
from medschool.training.trainee import Trainee
from medschool.training.weights import Weights


def save_trainee(
    trainee: Trainee, weights: Weights, given: ModelSpec, tokenizer: Any, tuned: Tuned, folder: Path
) -> None:
    with staging(folder) as staged:
        if trainee.adapter is None:
            save_model(trainee.model, tokenizer, staged)
        else:
            weights.unround()
            config = trainee.adapter.active_peft_config
            config.base_model_name_or_path, config.revision = given.base_name, given.base.revision
            # "auto" asks the Hub whether the vocabulary has changed.
            trainee.adapter.save_pretrained(str(staged), save_embedding_layers=False)
            if given.tokenizer_folder != given.base.folder:
                tokenizer.save_pretrained(staged)
        tuned.save(staged)
