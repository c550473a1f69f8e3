"""Med-PaLM's analysis of two sources, as a statistician would script it from the export."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import bootstrap, permutation_test
from statsmodels.stats.inter_rater import fleiss_kappa

DRAWS = {"n_resamples": 10_000, "vectorized": True, "rng": 0}
# Values resampled at once: the fastest of 10**5 to 10**8.
AT_ONCE = 10**6


def figures(ratings, options):
    counted = ratings["rating"].isin(options.loc[options["counted"] == 1, "rating"])
    shares = counted.groupby([ratings["question"], ratings["source"]]).mean().unstack().to_numpy()
    differences = shares[:, 1] - shares[:, 0]
    draws = DRAWS | {"batch": max(AT_ONCE // len(shares), 1)}
    *_, interval = (
        bootstrap([values], np.mean, method="percentile", **draws).confidence_interval
        for values in (*shares.T, differences)
    )
    test = permutation_test([differences], np.mean, permutation_type="samples", **draws)
    counts = ratings.groupby(["item", "rating"]).size().unstack(fill_value=0)
    counts = counts.reindex(columns=options["rating"], fill_value=0)
    return {
        "difference": differences.mean(),
        "interval": interval,
        "p": test.pvalue,
        "kappa": fleiss_kappa(counts.to_numpy(), method="randolph"),
    }


def main(folder):
    columns = ["item", "question", "source", "axis", "rating"]
    ratings = pd.read_csv(folder / "ratings.csv", usecols=columns, engine="pyarrow")
    options = pd.read_csv(folder / "axes.csv").groupby("axis")
    by_axis = ratings.groupby("axis")
    print(json.dumps({id: figures(rows, options.get_group(id)) for id, rows in by_axis}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
