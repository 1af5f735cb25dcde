"""Batch work on local processes or a Dask cluster. Finished jobs are kept, and a bad one does not stop the rest."""

from .jobs import Job, Report, fingerprint
from .reconstruction import reconstruct_all
from .workers import Workers
from .workspace import Task, Workspace

__all__ = ["Job", "Report", "Task", "Workers", "Workspace", "fingerprint", "reconstruct_all"]
