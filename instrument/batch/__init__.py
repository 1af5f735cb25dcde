"""Batch work on local processes or a Dask cluster. Finished jobs are kept, and a bad one does not stop the rest."""

from .jobs import Job, Report, fingerprint
from .reconstruction import reconstruct_all
from .workers import Workers

__all__ = ["Job", "Report", "Workers", "fingerprint", "reconstruct_all"]
