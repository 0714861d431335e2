"""Train fastersom with its defaults, and print the seconds of each seed.

Runs in the peers' environment. Arguments: a folder with x.npy, the map's side, and the number of
seeds. The weights of each training are left in that folder.
"""

import json
import sys
from pathlib import Path
from time import perf_counter

import numpy as np
from fastersom import SOM

folder, side, seeds = Path(sys.argv[1]), *map(int, sys.argv[2:])
x, seconds = np.load(folder / "x.npy"), []
SOM(4, 4).fit(x[:2000])  # PyTorch starts its threads
for seed in range(seeds):
    began = perf_counter()
    weights = SOM(side, side, random_state=seed).fit(x).weights_
    seconds.append(perf_counter() - began)
    np.save(folder / f"{seed}.npy", weights)
print(json.dumps(seconds))
