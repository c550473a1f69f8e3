"""Asking a server which model it serves."""

import json
from contextlib import suppress
from dataclasses import replace
from typing import Any

from medschool.errors import InputError, ItemError, MedschoolError
from medschool.models.server.address import ServerSpec
from medschool.models.server.connection import Connection
from medschool.models.server.retries import Setback
from medschool.runs.loop import run_sync

Facts = dict[str, Any]

_SECONDS = 5.0
_NAMES_SHOWN = 20
_WEIGHT_FACTS = ("size", "n_params", "n_vocab", "n_embd", "ftype")


def discover(spec: ServerSpec) -> tuple[ServerSpec, Facts | None]:
    """`spec` with its model's name, and what the server tells of the weights behind that name."""
    if spec.is_azure:  # its list has the models on offer, not the user's deployments
        if spec.model is None:
            raise InputError("Add the name of your Azure deployment to the URL, as #name.")
        return spec, None
    return run_sync(_discover(spec))


async def _discover(spec: ServerSpec) -> tuple[ServerSpec, Facts | None]:
    connection = Connection(spec, _SECONDS)
    try:
        try:
            models = _listed(await connection.get("/models"), "data", "id")
        except (Setback, MedschoolError) as error:
            if spec.model is None and not isinstance(error, ItemError):
                raise MedschoolError(f"The server's models can't be listed. {error}") from None
            models = {}
        if not models:
            if spec.model is None:
                raise MedschoolError(
                    "The server lists no models. Check the URL, or add the model to it as #name."
                )
            return spec, None
        name = _choose(spec.model, models)
        spec, entry = replace(spec, model=spec.model or name), models[name]
        if entry.get("owned_by") == "library" or spec.on_ollamas_port:
            return spec, await _ollama_facts(connection, spec, name)
        return spec, _facts(spec, name, entry) or None
    finally:
        await connection.close()


def _listed(body: bytes, field: str, name: str) -> dict[str, Facts]:
    try:
        entries = json.loads(body)[field]
        return {entry[name]: entry for entry in entries if isinstance(entry[name], str)}
    except (ValueError, KeyError, TypeError, RecursionError):
        return {}


def _choose(wanted: str | None, models: dict[str, Facts]) -> str:
    if wanted in models:
        return wanted
    for name, entry in models.items():
        aliases = entry["aliases"] if isinstance(entry.get("aliases"), list) else []
        known = [name, name.removesuffix(":latest"), name.removeprefix("models/"), *aliases]
        if wanted and wanted.casefold() in (str(alias).casefold() for alias in known):
            return name
        if len(models) == 1 and (wanted is None or entry.get("owned_by") == "llamacpp"):
            return name  # llama-server answers to any name
    shown = ", ".join(ascii(name[:100]) for name in sorted(models)[:_NAMES_SHOWN])
    if len(models) > _NAMES_SHOWN:
        shown += f" and {len(models) - _NAMES_SHOWN:,} more"
    problem = f"has no model {wanted!r}" if wanted else "has several models"
    raise InputError(f"The server {problem}. End the URL with # and one of these: {shown}.")


def _facts(spec: ServerSpec, name: str, entry: Facts) -> Facts:
    facts = {key: entry[key] for key in ("root", "parent") if entry.get(key)}
    if isinstance(meta := entry.get("meta"), dict):
        # Fine-tunes of one model are the same size, so the file's name counts too.
        facts["file"] = replace(spec, model=name).name
        facts |= {key: meta[key] for key in _WEIGHT_FACTS if key in meta}
    return facts


async def _ollama_facts(connection: Connection, spec: ServerSpec, name: str) -> Facts | None:
    with suppress(Setback, MedschoolError, KeyError):
        tags = await connection.get(f"{spec.url.removesuffix('/v1')}/api/tags")
        return {"digest": _listed(tags, "models", "name")[name]["digest"]}
    return None
