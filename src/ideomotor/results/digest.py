"""How a result folder tells that a file has changed."""

import hashlib
from pathlib import Path


def sha256(path: Path) -> str:
    """The file's hash."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
