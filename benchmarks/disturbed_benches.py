"""Seeded faults on the three simulated benches. The argument is the number of scenes; 1,250 give 10,000 faults."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import report

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from faults import FAULTS, MILD, Case, clean_outcome, fault_outcomes, motion_outcome

# Settings were chosen on seeds below this.
FIRST_SEED = 100_000
# The cameras are slower to simulate.
RIGS = ("photodiode",) * 6 + ("testbed",) * 3 + ("swir",)


def cases(count: int) -> list[Case]:
    return [Case.draw(FIRST_SEED + number, RIGS[number % len(RIGS)]) for number in range(count)]


def group(case: Case) -> str:
    return "photodiode, offset" if (case.rig, case.encoding) == ("photodiode", "offset") else "all others"


def summarise(title: str, found: list[tuple[Case, dict]], limit_db: float) -> None:
    for name in ("all others", "photodiode, offset"):
        for kind in found[0][1]:
            losses = np.array([outcome[kind] for case, outcome in found if group(case) == name], float)
            text = f"{title}, {name}, {kind}: {len(losses)}, {np.isnan(losses).sum()} flagged"
            report(
                f"{text}, worst {np.nanmax(losses, initial=0):.1f} dB",
                np.sum(losses > limit_db),
                f"over {limit_db:g} dB",
                at_most=0,
            )


scenes = int(sys.argv[1]) if len(sys.argv) > 1 else 1250
summarise("any", [(case, fault_outcomes(case, FAULTS)) for case in cases(scenes)], 3)
summarise("mild", [(case, fault_outcomes(case, MILD, mild=True)) for case in cases(scenes // 4)], 1)
flagged, costs = np.transpose([clean_outcome(case) for case in cases(scenes * 8 // 5)])
report(f"{len(flagged)} clean frames: flagged", 100 * flagged.mean(), "%", at_most=0.2)
report(
    f"Their mean loss; {np.sum(costs > 0.1)} lose over 0.1 dB, worst {costs.max():.1f}", costs.mean(), "dB", at_most=0.1
)
gains = np.array([motion_outcome(replace(case, encoding="differential")) for case in cases(scenes // 4)], float)
report(f"{len(gains)} moving scenes: flagged", np.isnan(gains).sum(), "", at_most=0)
report(
    f"Least gain over subtracting the pairs; the median is {np.nanmedian(gains):.2f}",
    np.nanmin(gains),
    "dB",
    at_least=-0.3,
)
