"""Real runners' output. `must_keep` lists what a developer needs from each, word for word."""

import gzip
import json
from pathlib import Path

FOLDER = Path(__file__).with_name("recorded")
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


def log(name):
    return gzip.decompress((FOLDER / f"{name}.log.gz").read_bytes()).decode()
