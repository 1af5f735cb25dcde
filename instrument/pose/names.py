"""The names that users give to joints, cameras and files."""


def plain(name: str) -> str:
    """A name without its case, spaces and punctuation."""
    return "".join(filter(str.isalnum, name.lower()))
