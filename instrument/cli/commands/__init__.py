"""One module for each command, by its name. The help loads them all, so none imports torch, Qt or numba at the top."""
