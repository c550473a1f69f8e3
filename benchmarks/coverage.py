"""How often a study's 95% intervals hold the truth, and how often its test finds a difference."""

import argparse

import numpy as np

from medschool.stats.agreement import agreement
from medschool.stats.power import detectable_preference, detectable_shares
from medschool.stats.powered import prediction_powered
from medschool.stats.resampling import mean_estimate, sign_flip_p
from tests.stats import simulated

SIZES = 10, 30, 100, 300


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    tables = {table.__name__: table for table in (means, conflicts, agreements, judges, power)}
    parser.add_argument("--studies", type=int, default=1000, help="for each cell")
    parser.add_argument("--tables", nargs="+", choices=tables, default=list(tables))
    arguments = parser.parse_args()
    for name in arguments.tables:
        print(f"\n| {name} | {' | '.join(map(str, SIZES))} |\n{'| --- ' * (len(SIZES) + 1)}|")
        for label, *cells in tables[name](np.random.default_rng(0), range(arguments.studies)):
            print(f"| {label} | {' | '.join(cells)} |", flush=True)


def cover(intervals, truth):
    return f"{100 * simulated.covered(intervals, truth):.0f}"


def plain(values, random):
    """The usual percentile bootstrap."""
    distinct, counts = np.unique(values, return_counts=True)
    draws = random.multinomial(len(values), counts / len(values), 1000) @ distinct / len(values)
    return np.quantile(draws, [0.025, 0.975])


def means(random, seeds):
    """Coverage, with the plain bootstrap's in brackets."""
    cases = {
        f"Share of {rate:.0%}, {raters} an item": (simulated.shares, (raters, rate), rate, 0)
        for rate in (0.01, 0.05, 0.2, 0.5)
        for raters in (1, 3)
    }
    for a, b in (0.5, 0.5), (0.3, 0.05), (0.1, 0.01):
        cases[f"{a:.0%} minus {b:.0%}, 3 an item"] = simulated.differences, (3, a, b), a - b, -1
    cases["Preference of 30 points, 1 an item"] = simulated.preferences, (1, 0.3), 0.3, -1
    cases["Score, symmetric"] = (lambda random, n: random.beta(2, 2, n)), (), 1 / 2, 0
    cases["Score, skewed"] = (lambda random, n: random.beta(5, 1, n)), (), 5 / 6, 0
    truth = 0.97 * 0.85 - 0.03 * 0.4
    cases["Score of 85%, but −40% for 3%"] = simulated.scores, (0.03, -0.4), truth, -0.5
    cases["That score minus one that never fails"] = (
        (lambda r, n: simulated.scores(r, n, 0.03, -0.4) - simulated.scores(r, n, 0, 0)),
        (),
        truth - 0.85,
        -1.5,
    )
    for label, (draw, settings, truth, least) in cases.items():
        cells = []
        for size in SIZES:
            studies = [draw(random, size, *settings) for _ in seeds]
            ours = (
                mean_estimate(studies[n], (least, max(1, -least)), seed=n).interval for n in seeds
            )
            usual = (plain(values, random) for values in studies)
            cells.append(f"{cover(ours, truth)} ({cover(usual, truth)})")
        yield label, *cells


def conflicts(random, seeds):
    """How often p < 0.05 though the interval holds zero. The reverse can't happen."""
    for raters in 1, 3:
        for a, b in (0.5, 0.5), (0.3, 0.05), (0.1, 0.01):
            cells = []
            for size in SIZES:
                count = 0
                for seed in seeds:
                    values = simulated.differences(random, size, raters, a, b)
                    low, high = mean_estimate(values, (-1, 1), seed=seed).interval
                    count += (sign_flip_p(values, seed=seed) < 0.05) != (low * high > 0)
                cells.append(f"{100 * count / len(seeds):.1f}")
            yield f"{a:.0%} minus {b:.0%}, {raters} an item", *cells


def agreements(random, seeds):
    """Coverage of kappa / alpha, with three raters an item and two items a question."""
    cases = {
        "Yes or no, 50%, alpha 0.5": ([0.5, 0.5], 0.5, False),
        "Yes or no, 50%, alpha 0.9": ([0.5, 0.5], 0.9, False),
        "Yes or no, 5%, alpha 0.5": ([0.05, 0.95], 0.5, False),
        "Four options, alpha 0.2": ([0.4, 0.3, 0.2, 0.1], 0.2, False),
        "Ordered, five steps, alpha 0.7": ([0.1, 0.2, 0.4, 0.2, 0.1], 0.7, True),
        "Ordered, 80% at one end, alpha 0.5": ([0.8, 0.15, 0.05], 0.5, True),
    }
    for label, (shares, alpha, ordinal) in cases.items():
        cells = []
        for size in SIZES:
            units = np.arange(2 * size) // 2
            studies = (simulated.votes(random, 2 * size, 3, shares, alpha) for _ in seeds)
            found = [agreement(s, units, ordinal=ordinal, seed=n) for n, s in enumerate(studies)]
            kappas = cover((f.kappa.interval for f in found), simulated.kappa(shares, alpha))
            cells.append(f"{kappas} / {cover((f.alpha.interval for f in found if f.alpha), alpha)}")
        yield label, *cells


def judges(random, seeds):
    """Coverage with 1,000 unlabelled questions, and the width against that of the people alone."""
    for judge in simulated.JUDGES:
        for rate in 0.05, 0.3:
            cells = []
            for size in SIZES:
                both, people = [], []
                for seed in seeds:
                    human, model = simulated.judged(random, size, 1000, rate, judge)
                    powered = prediction_powered(human, model, (0, 1), seed=seed)
                    both.append(powered.estimate.interval)
                    people.append(mean_estimate(human, (0, 1), seed=seed).interval)
                width = np.diff(both).sum() / np.diff(people).sum()
                cells.append(f"{cover(both, rate)} ({width:.2f})")
            yield f"{judge.capitalize()}, share of {rate:.0%}", *cells


def power(random, seeds):
    """How often p < 0.05 with no difference / with the one, in brackets, said to be detectable."""

    def apart(random, size, raters, gap):
        return simulated.differences(random, size, raters, (1 + gap) / 2, (1 - gap) / 2)

    def found(draw, *settings):
        ps = [sign_flip_p(draw(random, *settings), seed=seed) for seed in seeds]
        return f"{100 * np.mean(np.array(ps) < 0.05):.0f}"

    for label, plan, draw in (
        ("Shares", detectable_shares, apart),
        ("Preference", detectable_preference, simulated.preferences),
    ):
        for raters in 1, 3:
            cells = []
            for size in SIZES:
                gap = plan(size, raters).difference
                with_gap = f"{found(draw, size, raters, gap)} ({100 * gap:.0f})" if gap else "–"
                cells.append(f"{found(draw, size, raters, 0)} / {with_gap}")
            yield f"{label}, {raters} an item", *cells


if __name__ == "__main__":
    main()
