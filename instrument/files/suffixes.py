"""How the names of each kind of file end."""

RECORDING_SUFFIXES = (".h5", ".hdf5")
VIDEO_SUFFIXES = (".avi", ".mp4", ".m4v", ".mov", ".mkv", ".mpg", ".mts", ".webm", ".wmv", ".flv", ".gif", ".npy")
CSV = (".csv",)
MP4 = (".mp4",)
PLOT_SUFFIXES = (".png", ".pdf", ".svg")
