"""How well the consistency audit tells contradicting answers from agreeing ones.

python benchmarks/entailment.py PAIRS.toml MODEL...
"""

import asyncio
import sys
import time
import tomllib
from pathlib import Path

from medschool.models.entailment import Entailment
from medschool.school.audit.consistency.comparing import THRESHOLD, compare
from medschool.school.audit.consistency.pairing import statements


async def measure(labelled: dict[str, list[list[str]]], name: str) -> None:
    model = Entailment(name)
    model.relations([("Load it.", "Load it.")])
    started = time.process_time()
    for label, pairs in labelled.items():
        flagged = 0
        for pair in pairs:
            worst = (await compare(list(map(statements, pair)), model.relate))[:1]
            flagged += (flag := any(one["score"] >= THRESHOLD for one in worst))
            if flag != (label == "contradict"):
                print(f"  wrong: {worst or pair}")
        print(f"{name}: flagged {flagged} of {len(pairs)} that {label}")
    print(f"{name}: {time.process_time() - started:.1f} CPU seconds")


if __name__ == "__main__":
    for name in sys.argv[2:]:
        asyncio.run(measure(tomllib.loads(Path(sys.argv[1]).read_text("utf-8")), name))
