"""Does plain text in the mix help a model with longer equations than it was trained on?

python examples/equations.py OUT_FOLDER [SEED...]
"""

import random
import sys
from pathlib import Path

from classroom import blank_model, pages, write

import medschool

SEEN = (2, 3, 4)  # terms beside x
TESTS = {"2-4 terms": SEEN, "5 terms": (5,), "6 terms": (6,)}
TERMS = [term for term in range(-5, 6) if term]
# Both x and the right side stay in this range, so a longer equation brings no new token.
VALUES = range(-9, 10)
EQUATIONS_A_STEP, PAGES_A_STEP = 48, 8


def draw(count, lengths, generator, *, unlike=frozenset()):
    """Different equations, each as its terms and its right side."""
    found = {}
    while len(found) < count:
        terms = tuple(generator.choices(TERMS, k=generator.choice(lengths)))
        equation = terms, generator.choice(VALUES)
        if solution(equation) in VALUES and in_any_order(equation) not in unlike:
            found[equation] = None
    return list(found)


def in_any_order(equation):
    terms, right = equation
    return tuple(sorted(terms)), right


def solution(equation):
    terms, right = equation
    return right - sum(terms)


def written(equation):
    terms, right = equation
    return (
        "x" + "".join(f" {'-' if term < 0 else '+'} {abs(term)}" for term in terms) + f" = {right}"
    )


async def solve(candidate, question):
    """The model writes its answer and never sees the options, which are only there for marking."""
    reply = await candidate.write(question.text, temperature=0, max_tokens=4)
    if (number := reply.strip()) in question.options:
        return medschool.Answer(choice=(question.options.index(number),))
    return None


def prepare(out, seed, steps, tested):
    generator = random.Random(seed)
    tests = {name: draw(tested, lengths, generator) for name, lengths in TESTS.items()}
    kept_back = {in_any_order(equation) for test in tests.values() for equation in test}
    taught = draw(min(steps * EQUATIONS_A_STEP, 40_000), SEEN, generator, unlike=kept_back)
    worked = [f"{written(equation)}\n\n{solution(equation)}" for equation in taught]
    book = pages(steps * PAGES_A_STEP, generator)
    write(out / "equations.jsonl", ({"text": text} for text in worked))
    write(out / "book.jsonl", ({"text": text} for text in book))
    options = [str(value) for value in VALUES]
    for name, test in tests.items():
        rows = (
            {"question": written(e), "options": options, "answer": str(solution(e))} for e in test
        )
        write(out / f"{name}.jsonl", rows)
    blank_model(out / "blank", worked + book, width=64, layers=2)


def train(out, arm, seed, steps, per_step):
    """Text is added to each batch, so both arms get as many steps and as many equations."""
    result = medschool.tune(
        "pretrain",
        out / "blank",
        [out / name for name in per_step],
        out=out / arm,
        weights=list(per_step.values()),
        batch_size=sum(per_step.values()),
        from_scratch=True,
        steps=steps,
        learning_rate=1e-3,  # at the default, the arm without text failed to learn
        validation=0,
        seed=seed,
        progress=False,
    )
    equations = result.data[0]
    print(
        f"{arm}: {equations.epochs * equations.examples:,.0f} equations, "
        f"{equations.target_share:.0%} of its tokens, in {result.seconds.run:.0f} s",
        flush=True,
    )
    return result


def percent(value, interval, sign=""):
    value, low, high = (f"{100 * number:{sign}.1f}" for number in (value, *interval))
    return f"{value} ({low} to {high})"


def experiment(out, seed, *, steps=2000, tested=300):
    print(f"\nSeed {seed}")
    prepare(out, seed, steps, tested)
    alone = {"equations.jsonl": EQUATIONS_A_STEP}
    arms = {"alone": alone, "with-text": alone | {"book.jsonl": PAGES_A_STEP}}
    models = [train(out, arm, seed, steps, per_step) for arm, per_step in arms.items()]
    print("Exact answers in percent, with 95% intervals:")
    comparisons = {}
    for name in TESTS:
        runs = [
            medschool.exam(
                model.folder,
                out / f"{name}.jsonl",
                strategy=solve,
                keys="text",
                out=f"{model.folder} on {name}",
                progress=False,
            )
            for model in models
        ]
        compared = medschool.compare(*(run.folder for run in runs), out=out / f"compared on {name}")
        (pair,) = compared.pairs
        scores = [percent(run.accuracy, run.interval) for run in compared.runs]
        print(
            f"  {name}: alone {scores[0]}, with text {scores[1]}, "
            f"difference {percent(pair.difference, pair.interval, '+')}, "
            f"commonest answer {100 * runs[0].overall.commonest_key:.1f}",
            flush=True,
        )
        comparisons[name] = compared
    return models, comparisons


def main(out, *seeds):
    for seed in map(int, seeds or (0, 1)):
        experiment(Path(out) / f"seed-{seed}", seed)
    print("\nThe intervals cover the luck of the test equations, not that of the seed.")


if __name__ == "__main__":
    main(*sys.argv[1:])
