"""Users' files: arrays and tables in, pictures and arrays out."""
