"""Steps for every gold query of EHRSQL: how many quote SQL or lack a count, and their time.

python -m benchmarks.ehr_steps DATABASE FOLDER… [--sample N]

Every query is worded. A seeded sample is also run, and then its steps are made with counts.
"""

import argparse
import random
import time
from statistics import median, quantiles

from medschool.clinic.ehr.ehrsql import PRESENT, read_folder
from medschool.clinic.ehr.engines import open_database
from medschool.clinic.ehr.records import Limits
from medschool.clinic.ehr.steps import steps_of


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database")
    parser.add_argument("folders", nargs="+")
    parser.add_argument("--sample", type=int, default=1000)
    options = parser.parse_args()
    queries = [case.sql for one in options.folders for case in read_folder(one).cases if case.sql]
    with open_database(options.database, now=PRESENT) as database:
        worded = [[step.text for step in steps_of(sql, database, seconds=0)] for sql in queries]
        print(f"{len(queries):,} queries, {sum(map(len, worded)):,} steps")
        print(f"{sum('`' in ''.join(texts) for texts in worded):,} queries quote SQL in a step")
        seconds, uncounted, unequal = [], 0, 0
        for sql in random.Random(0).sample(queries, options.sample):
            rows = database.run(sql, Limits(rows=1_000_000)).rows
            began = time.perf_counter()
            steps = steps_of(sql, database)
            seconds.append(time.perf_counter() - began)
            uncounted += any(step.rows is None for step in steps)
            unequal += steps[-1].rows not in (len(rows), None)
    print(f"Of {len(seconds):,}: {uncounted} lack a count, {unequal} end on a wrong one")
    times = median(seconds), quantiles(seconds, n=100)[-1], max(seconds)
    print("Median {:.3f} s, 99th percentile {:.3f} s, worst {:.3f} s".format(*times))


if __name__ == "__main__":
    main()
