"""Fibre spectrometers. They are opened by USB only, though both makers' libraries would also search the network."""
