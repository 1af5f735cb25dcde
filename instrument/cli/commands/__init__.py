"""One module for each command or group. All load at start-up, so none imports torch, Qt or numba at the top."""

BENCH = "On the bench"
FILES = "Readings and recordings"
PROCESS = "Processing"
