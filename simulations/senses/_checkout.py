"""Let the scripts in this folder import `simulations`, which is never installed."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
