"""Downloads from the Hugging Face Hub, with one clear message for each way that they fail."""

import errno
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from medschool.errors import InputError, MedschoolError, writing_to


def download(
    repository: str,
    kind: Literal["model", "dataset"],
    wanted: Sequence[str],
    unwanted: Sequence[str] = (),
    revision: str | None = None,
) -> Path:
    """The folder of a snapshot, named after its commit. The cache serves when offline."""
    import huggingface_hub
    from huggingface_hub import errors
    from huggingface_hub.utils.tqdm import tqdm

    class OnlyWhenSlow(tqdm):
        """What is cached needs no progress bar."""

        def __init__(self, *arguments: Any, **settings: Any) -> None:
            super().__init__(*arguments, **settings | {"delay": 2})  # type: ignore[no-untyped-call]

        def display(self, *arguments: Any, **settings: Any) -> Any:
            """A new description draws the bar, whatever its delay."""
            return bool(self.n) and super().display(*arguments, **settings)

    unreachable = MedschoolError(
        f"The {kind} {repository} is not on this machine, and the Hugging Face Hub can't be "
        f"reached or won't serve it. Check the name and the network, or copy the {kind} here and "
        "give its folder instead."
    )
    with writing_to(f"the download of {repository}"):
        try:
            folder = huggingface_hub.snapshot_download(
                repository,
                repo_type=kind,
                revision=revision,
                allow_patterns=list(wanted),
                ignore_patterns=list(unwanted),
                tqdm_class=OnlyWhenSlow,
            )
        except errors.GatedRepoError as error:
            prefix = "datasets/" if kind == "dataset" else ""
            raise InputError(
                f"{repository} is gated. Accept its terms at "
                f"https://huggingface.co/{prefix}{repository}, then run `hf auth login` or set "
                "HF_TOKEN."
            ) from error
        except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
            raise _not_found(repository, kind) from error
        except errors.RevisionNotFoundError as error:
            raise InputError(f"{repository} has no revision {revision}.") from error
        except (errors.LocalEntryNotFoundError, errors.HfHubHTTPError) as error:
            # Another tool may have cached all that is needed, without every file that matches.
            if cached := getattr(error, "snapshot_path", None):
                return Path(cached)
            reply = getattr(error.__cause__, "response", None) or getattr(error, "response", None)
            if getattr(reply, "status_code", None) in (401, 403, 404):
                raise _not_found(repository, kind) from error
            raise unreachable from error
        except Exception as error:
            if (
                isinstance(error, OSError)
                and error.errno
                and not isinstance(error, ConnectionError)
            ):
                raise  # the disk, not the network
            # A transfer that breaks off raises the HTTP library's own errors.
            if "No space left" in str(error):
                raise OSError(errno.ENOSPC, "No space left on device") from error
            raise unreachable from error
    return Path(str(folder))


def _not_found(repository: str, kind: str) -> InputError:
    return InputError(
        f"There is no {kind} named {repository}: it is not a path here, and the Hugging Face Hub "
        "has none that you may read. Check the spelling (owner/name); for a private one, run "
        "`hf auth login`."
    )
