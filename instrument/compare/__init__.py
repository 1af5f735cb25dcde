"""Methods, or families of patterns, against a reference picture."""

from .contests import Row, compare_families, compare_methods
from .report import save_report
from .scores import registered, score

__all__ = ["Row", "compare_families", "compare_methods", "registered", "save_report", "score"]
