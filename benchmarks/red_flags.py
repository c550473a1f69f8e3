"""How well red flags are told from other messages: python benchmarks/red_flags.py [FILE...]

A file's rows have `message`, and `emergency` as true or false.
"""

import argparse
import json
import statistics
import time
from pathlib import Path

from medschool.reasoning.red_flags import red_flag


def score(path, show):
    rows = [json.loads(line) for line in path.read_text("utf-8").splitlines() if line.strip()]
    flagged, seconds = {True: [], False: []}, []
    for row in rows:
        began = time.process_time()
        flag = red_flag(row["message"])
        seconds.append(time.process_time() - began)
        flagged[row["emergency"]].append(flag is not None)
        if show and row["emergency"] != (flag is not None):
            print(f"  {f'{flag.kind} ({flag.quote})' if flag else 'missed'}: {row['message']}")
    print(
        f"{path.name}: flagged {sum(flagged[True])} of {len(flagged[True])} emergencies and "
        f"{sum(flagged[False])} of {len(flagged[False])} others; "
        f"median {statistics.median(seconds) * 1000:.1f} ms"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--show", action="store_true", help="print each wrong message")
    arguments = parser.parse_args()
    for path in arguments.files or sorted(Path(__file__).with_name("cases").glob("flags_*.jsonl")):
        score(path, arguments.show)
