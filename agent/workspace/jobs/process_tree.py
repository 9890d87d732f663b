"""What Linux tells of the processes that one process has started. Elsewhere, nothing is found."""

import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

_LISTENING = "0A"


def descendants(ancestor: int) -> dict[int, str]:
    """The name of each, by its id."""
    children = defaultdict(list)
    for file in Path("/proc").glob("[0-9]*"):
        # A process may end at any moment.
        with suppress(OSError, IndexError):
            start, _, rest = (file / "stat").read_text(errors="replace").rpartition(")")
            parent = int(rest.split()[1])
            children[parent].append((int(file.name), start.partition("(")[2]))
    found = {}
    pending = [ancestor]
    while pending:
        for process, name in children.pop(pending.pop(), ()):
            found[process] = name
            pending.append(process)
    return found


def listening_ports(ancestor: int) -> list[int]:
    """The TCP ports on which its descendants listen, in whichever network they are."""
    ports = set()
    for process in descendants(ancestor):
        folder = Path(f"/proc/{process}")
        sockets = _open_sockets(folder)
        for table in ("tcp", "tcp6") if sockets else ():
            with suppress(OSError):
                for line in (folder / "net" / table).read_text().splitlines()[1:]:
                    _, address, _, state, *_, inode = line.split()[:10]
                    if state == _LISTENING and f"socket:[{inode}]" in sockets:
                        ports.add(int(address.rpartition(":")[2], 16))
    return sorted(ports)


def _open_sockets(folder: Path) -> set[str]:
    targets = set()
    with suppress(OSError):
        for descriptor in (folder / "fd").iterdir():
            with suppress(OSError):
                targets.add(os.fspath(descriptor.readlink()))
    return {target for target in targets if target.startswith("socket:")}
