"""The manual's page of benchmarks. Between two marks that name a table, its text is generated."""

import math
import re

from . import ROOT, suite

PAGE = ROOT / "docs" / "benchmarks.md"
MARKED = re.compile(r"(<!-- table (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def updated() -> str:
    def filled(match: re.Match) -> str:
        (table,) = suite.find(match[2])
        return f"{match[1]}{table.method}\n\n{markdown(suite.load(table.name))}\n\n{match[3]}"

    return MARKED.sub(filled, PAGE.read_text("utf-8"))


def markdown(result: dict) -> str:
    rows = [[", ".join(_text(part, result["decimals"]) for part in cell) for cell in row] for row in result["rows"]]
    lines = (result["columns"], ["---"] * len(result["columns"]), *rows)
    return "\n".join(f"| {' | '.join(line)} |".replace("  ", " ") for line in lines)


def _text(part: dict | str, decimals: int | None) -> str:
    if isinstance(part, str):
        return part
    value = part["value"]
    if decimals is None:
        decimals = 0 if value % 1 == 0 or not math.isfinite(value) else 2 - math.floor(math.log10(abs(value)))
        decimals = min(max(decimals, 0), 2 if abs(value) >= 0.01 else 4)
    text = f"{round(value, decimals) + 0.0:,.{decimals}f}".replace("-", "−")
    return f"{text} ± {part['error']:.{decimals}f}" if "error" in part else text
