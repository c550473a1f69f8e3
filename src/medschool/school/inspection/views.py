"""A text's tokens, surprise and attention, words' embeddings, and a chat's document."""

import math

import numpy as np

from medschool.errors import InputError, TooLongError
from medschool.models.inside.specimen import Floats, Specimen, Unavailable
from medschool.report.numbers import listed
from medschool.school.inspection import results
from medschool.school.inspection.asking import Asked
from medschool.school.inspection.choosing import candidate
from medschool.school.inspection.words import Piece, runs, words

_NEAREST = 6
_WORDS_FROM_TEXT = 6


def tokens(model: Specimen, asked: Asked) -> list[Piece]:
    return list(map(Piece.of, model.tokens(asked.prompt).tokens))


def surprise(model: Specimen, asked: Asked) -> results.Surprise:
    document, made = model.tokens(asked.prompt), model.predictions(asked.prompt)
    found = []
    for word in words(document):
        if word.start < document.lead:
            continue
        own, first = made[word.start : word.end], made[word.start]
        bits = expected = None
        if all(own):
            bits = abs(sum(place.logprob for place in own if place)) / math.log(2)
        if first and first.expected and first.expected_logprob is not None:
            expected = candidate(first.expected, math.exp(first.expected_logprob))
        found.append(results.Surprised(word.text, word.kind, len(own), bits, expected))
    scored = [word.bits for word in found if word.bits is not None]
    return results.Surprise(found, sum(scored), sum(scored) / len(scored) if scored else None)


def attention(model: Specimen, asked: Asked) -> results.Attention:
    """From a word's last token, the first that has seen all of it, summed over each word."""
    model.check_attention()
    every = words(model.tokens(asked.prompt))
    number = len(every) - 1 if asked.word is None else asked.word
    if number >= len(every):
        raise InputError(f"--word: the words here are numbered from 0 to {len(every) - 1}.")
    layers = model.attention(asked.prompt, every[number].end - 1)
    heads = min(map(len, layers.values()))
    if asked.layer is not None and asked.layer not in layers:
        gapless = max(layers) == len(layers) - 1
        known = f"0 to {max(layers)}" if gapless else listed(list(map(str, layers)))
        raise InputError(f"--layer: {model.name} has attention in layers {known}.")
    if asked.head is not None and asked.head >= heads:
        raise InputError(f"--head: {model.name} has heads 0 to {heads - 1}.")
    chosen = layers.values() if asked.layer is None else [layers[asked.layer]]
    weights = np.mean([w.mean(0) if asked.head is None else w[asked.head] for w in chosen], axis=0)
    attended = [
        results.Attended(w.text, w.kind, float(weights[w.start : w.end].sum()) if seen else None)
        for w, seen in ((w, w.end <= len(weights)) for w in every)
    ]
    return results.Attention(
        number, asked.layer, asked.head, list(layers), heads, attended, float(weights[0])
    )


def same_word(seen: results.Attention | None, model: Specimen, asked: Asked) -> int | None:
    """This side's number for the word that the first side looks back from, if it has that word."""
    if seen is None or seen.word == len(seen.words) - 1:
        return None
    try:
        model.check_attention()
        own = [word.text for word in words(model.tokens(asked.prompt))]
    except (Unavailable, TooLongError):  # which this side's own view will say
        return None
    # A soft prompt or a changed word moves the numbers, so count from either end.
    places = (seen.word + len(own) - len(seen.words), seen.word)
    return next(
        (n for n in places if own[n : n + 1] == [seen.words[seen.word].text] and n >= 0), None
    )


def embeddings(model: Specimen, asked: Asked) -> results.Embeddings:
    wanted = _longest_words(asked.text) if asked.words is None else asked.words
    chosen = list(dict.fromkeys(filter(None, map(str.strip, wanted))))
    if not chosen:
        raise Unavailable("There are no words to look up. Name some.")
    found = model.embed(chosen, _NEAREST)
    units = np.stack([word.unit for word in found])
    points, kept = _flattened(units) or (None, None)
    placed = [
        results.Placed(
            word,
            list(map(Piece.of, own.tokens)),
            [results.Neighbour(**vars(Piece.of(t)), cosine=cosine) for t, cosine in own.nearest],
            None if points is None else (float(points[n, 0]), float(points[n, 1])),
        )
        for n, (word, own) in enumerate(zip(chosen, found, strict=True))
    ]
    return results.Embeddings(placed, units.shape[1], kept)


def chat(model: Specimen, asked: Asked) -> results.ChatDocument:
    sent = model.sent(asked.conversation)
    window = sent.context_window or len(sent.tokens)
    parts = ((sent.tokens[:window], False), (sent.tokens[window:], True))
    return results.ChatDocument(
        runs=[results.Run(r.text, r.kind, beyond) for part, beyond in parts for r in runs(part)],
        ids=[token.id for token in sent.tokens] if sent.counted else None,
        tokens=len(sent.tokens) if sent.counted else None,
        context_window=sent.context_window,
        too_long=len(sent.tokens) > window,
        note=sent.note,
    )


def _longest_words(text: str) -> list[str]:
    bare = (word.strip(".,;:!?()\"'") for word in text.split())
    own = list(dict.fromkeys(word for word in bare if 3 < len(word) <= 40 and word[0].isalpha()))
    longest = set(sorted(own, key=len, reverse=True)[:_WORDS_FROM_TEXT])
    return [word for word in own if word in longest]


def _flattened(units: Floats) -> tuple[Floats, float] | None:
    """The first two principal components, and their share of the variance."""
    if len(np.unique(units, axis=0)) < 3:
        return None
    left, lengths, _ = np.linalg.svd(units - units.mean(0), full_matrices=False)
    points = left[:, :2] * lengths[:2]
    # A component's sign is arbitrary, and the map should not flip when a word is added.
    points *= np.where(points[0] > 0, -1, 1)
    return points, float((lengths[:2] ** 2).sum() / (lengths**2).sum())
