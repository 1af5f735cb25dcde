"""Processors turn frames into results. They know the camera through `Frame.sensing` alone."""
