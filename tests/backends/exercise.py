"""Runs the native core on random models, with every kernel, and prints a digest for each kernel.

The tests run it on other builds of the core: with sanitizers, and with VNNI emulated.
"""

import hashlib
import json
import os
import pickle
import sys
from pathlib import Path

from nmt_gru.backends.library import usable_kernels
from nmt_gru.backends.native import NativeBackend
from nmt_gru.translation.engine import Engine


def digests(models, sources):
    found = {}
    for kernel in usable_kernels():
        os.environ["NMT_GRU_KERNEL"], digest = kernel, hashlib.sha256()
        for model in models:
            engine = Engine(NativeBackend(model, 2), model.tokenizer)
            digest.update(
                repr([[h[:2] for h in hs] for hs in engine.search(sources, 7, 7)]).encode()
            )
            digest.update(repr(engine.score(sources, sources[::-1])).encode())
            digest.update(b"".join(vector.tobytes() for vector in engine.embed(sources)))
            if model.config.architecture == "attention":
                digest.update(b"".join(a.tobytes() for a in engine.align(sources, sources[::-1])))
        found[kernel] = digest.hexdigest()
    return found


if __name__ == "__main__":
    print(json.dumps(digests(*pickle.loads(Path(sys.argv[1]).read_bytes()))))
