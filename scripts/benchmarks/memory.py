"""Run any nmt-gru command, and print its peak resident memory in each tenth of the run.

python scripts/benchmark_memory.py train --data DATA --src en --tgt fr --out RUN --minutes 20
"""

import json
import sys

import numpy as np
from measuring import watch

if __name__ == "__main__":
    usage = watch(*sys.argv[1:])
    peaks = [round(part.max(initial=0) / 1e9, 2) for part in np.array_split(usage.resident, 10)]
    print(json.dumps({"seconds": round(usage.seconds), "peak_gb": max(peaks), "by_tenth": peaks}))
