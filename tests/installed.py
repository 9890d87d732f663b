"""Checks an installed copy from outside the checkout: python -m tests.installed BIN_FOLDER"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.driver import model_flags
from tests.scripted import Provider, call


def main(scripts):
    mend = call("patch_file", path="invoice.py", old="price + quantity", new="price * quantity")
    with tempfile.TemporaryDirectory() as folder, Provider([mend, "Done."]) as provider:
        for command in (
            [scripts / "farthing", "--version"],
            [scripts / "agent", "demo", *model_flags(provider)],
            [scripts / "agent", "ledger", "usage"],
            [scripts / "agent", "bench", "run", "py-last-page", "--verify"],
        ):
            subprocess.run(command, cwd=folder, env=os.environ | {"FARTHING_HOME": folder}, check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
