"""Every measured figure in the manual. `python -m benchmarks --help` says how to run them."""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# The seeded faults are shared with the tests, which run a sample of them.
sys.path.append(str(ROOT / "tests"))
