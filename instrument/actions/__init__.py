"""Training, evaluation and model files for the smashed filters in `processors.smashed`."""
