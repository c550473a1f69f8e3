"""Runs the halves of a step side by side, each on half of the CPU's threads.

With all threads inside each operator, all but one idle while Python prepares the next, and results
cross between the cores' caches. Two lanes avoid both, and are about an eighth faster.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

import torch

Result = TypeVar("Result")

LANES = 2
# With fewer rows, reading the weights once for each lane costs more than the lanes save.
MIN_LANE_ROWS = 128


class Lanes:
    def __init__(self, device: torch.device) -> None:
        threads = torch.get_num_threads()
        divisible = threads % LANES == 0 or threads > 4 * LANES
        usable = device.type == "cpu" and divisible and torch.backends.openmp.is_available()
        self._lanes = [ThreadPoolExecutor(1) for _ in range(LANES if usable else 0)]
        for lane in self._lanes:
            lane.submit(_use_threads, threads // LANES).result()
        torch.set_num_threads(threads)  # the setting is also the default for future threads

    def count_for(self, rows: int) -> int:
        return max(1, min(len(self._lanes), rows // MIN_LANE_ROWS))

    def run(self, jobs: Sequence[Callable[[], Result]]) -> list[Result]:
        if len(jobs) == 1:
            return [jobs[0]()]
        futures = [
            lane.submit(torch.inference_mode(torch.is_inference_mode_enabled())(job))
            for lane, job in zip(self._lanes, jobs, strict=False)
        ]
        wait(futures)
        return [future.result() for future in futures]

    def close(self) -> None:
        for lane in self._lanes:
            lane.shutdown()


def _use_threads(count: int) -> None:
    torch.get_num_threads()  # a thread's first call would otherwise reset it to the default later
    torch.set_num_threads(count)
