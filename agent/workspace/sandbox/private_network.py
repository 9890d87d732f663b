"""A loopback that a session's sandboxes share with each other, and with nothing else."""

import os
import shutil
import subprocess
from pathlib import Path

from agent.core.errors import ToolError

_ADVICE = "Start the server and use it in one command, or give both commands network: true."


class PrivateNetwork:
    """A network namespace, made when the first job needs it. It lasts while this process holds it open."""

    def __init__(self) -> None:
        self.entry: list[str] = []
        """What to put before bubblewrap's arguments to start it inside. Empty until it is opened."""
        self._descriptors: list[int] = []

    def open(self) -> None:
        if self.entry:
            return
        nsenter = shutil.which("nsenter")
        if not nsenter:
            raise ToolError(f"Jobs in the sandbox need nsenter, from the package util-linux. {_ADVICE}")
        try:
            entry = [nsenter, *self._create(), "--"]
            trial = [*entry, "bwrap", "--unshare-pid", "--ro-bind", "/", "/", "true"]
            subprocess.run(trial, stdin=subprocess.DEVNULL, capture_output=True, timeout=20, check=True)
        except (OSError, subprocess.SubprocessError) as error:
            self.close()
            complaint = os.fsdecode(getattr(error, "stderr", None) or str(error)).strip()
            raise ToolError(f"Sandboxes cannot share a network here ({complaint}). {_ADVICE}") from None
        self.entry = entry

    def close(self) -> None:
        self.entry = []
        while self._descriptors:
            os.close(self._descriptors.pop())

    def _create(self) -> list[str]:
        """The options for nsenter. Bubblewrap makes the namespace, as it also brings the loopback up."""
        founder = ["bwrap", "--unshare-net", "--ro-bind", "/", "/", "/bin/sh", "-c", "echo $$; read never"]
        pipe = subprocess.PIPE
        with subprocess.Popen(founder, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT) as process:
            assert process.stdout
            answer = os.fsdecode(process.stdout.readline()).strip()
            if not answer.isdecimal():
                raise OSError(answer)
            namespaces = Path(f"/proc/{answer}/ns")
            options = [f"--net={self._hold(namespaces / 'net')}"]
            # Anyone but root may enter a network only from the user namespace that owns it.
            if not (namespaces / "user").samefile("/proc/self/ns/user"):
                options += [f"--user={self._hold(namespaces / 'user')}", "--preserve-credentials"]
        return options

    def _hold(self, namespace: Path) -> str:
        self._descriptors.append(os.open(namespace, os.O_RDONLY))
        return f"/proc/{os.getpid()}/fd/{self._descriptors[-1]}"
