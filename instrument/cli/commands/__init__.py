"""Modules whose functions are commands. All load at start-up, so none imports torch, Qt or numba at the top."""
