"""`ehr load` against DuckDB's own import, each as a whole process that writes a database file.

python -m benchmarks.ehr_loading [--rows N] [--gzip]

The table has the columns of MIMIC-IV's labevents, and made-up values.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import duckdb

LABEVENTS = """
    SELECT i + 1 AS labevent_id, 10000000 + i // 400 AS subject_id,
        if(hash(i // 50) % 100 < 55, 20000000 + hash(i // 200) % 9999999, NULL) AS hadm_id,
        hash(i // 8, 1) % 99999999 AS specimen_id, 50800 + hash(i, 2) % 900 AS itemid,
        if(hash(i // 8, 3) % 4 = 0, printf('P%05X', hash(i // 8) % 40000), NULL)
            AS order_provider_id,
        TIMESTAMP '2110-01-01' + to_minutes((hash(i // 8, 4) % 50000000)::BIGINT) AS charttime,
        charttime + to_minutes((hash(i, 5) % 300)::BIGINT) AS storetime,
        CASE WHEN worded THEN ['NEG', '___', 'NONE', '<0.01'][1 + i % 4] ELSE shown END AS value,
        if(worded, NULL, shown) AS valuenum,
        ['mg/dL', 'mEq/L', '%', 'K/uL', 'IU/L', NULL][1 + (itemid % 6)::INT] AS valueuom,
        if(worded, NULL, itemid % 40 / 10) AS ref_range_lower,
        if(worded, NULL, 5 + itemid % 140) AS ref_range_upper,
        if(hash(i, 8) % 10 < 3, 'abnormal', NULL) AS flag,
        if(hash(i // 8, 9) % 2 = 0, 'STAT', 'ROUTINE') AS priority,
        if(hash(i, 10) % 8 = 0, 'Verified by repeat analysis, see "note" ' || i % 500, NULL)
            AS comments
    FROM (SELECT i, hash(i, 6) % 8 = 0 AS worded,
        regexp_replace((hash(i, 7) % 3000 / 10)::VARCHAR, '\\.0$', '') AS shown
        FROM range({}) t(i))"""
IMPORT = """import sys, duckdb
with duckdb.connect(sys.argv[2]) as db:
    db.execute("CREATE TABLE labevents AS FROM read_csv(?)", [sys.argv[1]])"""


def timed(command, out, rows):
    """Wall and CPU seconds."""
    before, start = os.times(), time.perf_counter()
    subprocess.run([sys.executable, *command, out], check=True, stdout=subprocess.DEVNULL)
    wall, after = time.perf_counter() - start, os.times()
    with duckdb.connect(out, read_only=True) as db:
        assert db.execute("SELECT count(*) FROM labevents").fetchone() == (rows,)
    out.unlink()
    return wall, sum(after[2:4]) - sum(before[2:4])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--gzip", action="store_true", help="as MIMIC-IV is distributed")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "labevents.csv" + ".gz" * arguments.gzip)
        duckdb.execute(f"COPY ({LABEVENTS.format(arguments.rows)}) TO '{table}'")
        print(f"{arguments.rows:,} rows, {table.stat().st_size / 1e6:,.0f} MB; medians of three\n")
        commands = {
            f"DuckDB {duckdb.__version__}": ["-c", IMPORT, table],
            "`ehr load`": ["-m", "medschool", "ehr", "load", table, "--out"],
        }
        runs = {name: [] for name in commands}
        for _ in range(3):
            for name, command in commands.items():
                runs[name].append(timed(command, Path(folder, "out.duckdb"), arguments.rows))
    print("| | Seconds | CPU seconds |\n| --- | --- | --- |")
    medians = [[median(times) for times in zip(*some, strict=True)] for some in runs.values()]
    for name, (wall, cpu) in zip(runs, medians, strict=True):
        print(f"| {name} | {wall:.1f} | {cpu:.1f} |")
    wall, cpu = (ours / theirs for theirs, ours in zip(*medians, strict=True))
    print(f"| Ratio | {wall:.2f} | {cpu:.2f} |")


if __name__ == "__main__":
    main()
