"""Fuzz the readers: `python benchmarks/fuzzing.py [SECONDS] [SEED]`.

Every input must be read, or refused with a ValueError of our own, within a few seconds. A damaged
table that is read must still account for each of its samples.
"""

import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from damage import TRIALS


def main(seconds: float = 120, seed: int = 0) -> int:
    tally, faults, end, number = Counter(), 0, time.monotonic() + seconds, 0
    with tempfile.TemporaryDirectory() as folder:
        while time.monotonic() < end:
            for trial in TRIALS:
                start = time.process_time()
                try:
                    outcome = trial(np.random.default_rng([seed, number]), Path(folder))
                    assert time.process_time() - start < 5, "too slow"
                except Exception as error:
                    outcome, faults = "FAULT", faults + 1
                    print(f"{trial.__name__}, seed [{seed}, {number}]: {error!r:.300}")
                tally[trial.__name__, outcome] += 1
            number += 1
    for (name, outcome), count in sorted(tally.items()):
        print(f"{name:20} {outcome:8} {count:7,}")
    return min(faults, 1)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
