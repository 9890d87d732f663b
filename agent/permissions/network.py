"""Who may reach the network. No mode of approval grants it: only a rule does, or the user's answer."""

import glob
from fnmatch import fnmatchcase

from agent.permissions.shell.parse import parse
from agent.permissions.shell.rules import first_match
from agent.settings.schema import Settings

# They often surround an install, and can make no use of the network.
_BYSTANDERS = ("cd *", "head *", "tail *")
_SOCKETS = ("/dev/tcp/", "/dev/udp/")


class NetworkRules:
    """The commands that may have the network and the hosts that may be read, with what "always" added."""

    def __init__(self, settings: Settings):
        self.command_globs = list(settings.allow_network)
        self._host_globs = list(settings.allow_hosts)

    def allows_command(self, text: str) -> bool:
        """The whole line gets the network, so every part of it must be allowed."""
        if glob.escape(text.strip()) in self.command_globs or "*" in self.command_globs:
            return True
        script = parse(text)
        parts = [str(command) for command in script.commands]
        users = [part for part in parts if not first_match(part, _BYSTANDERS)]
        if not (script.understood and users):
            return False
        # Bash itself opens a connection for such a redirection.
        if any(not each.literal or each.target.startswith(_SOCKETS) for each in script.redirections):
            return False
        return all(first_match(part, self.command_globs) for part in users)

    def allow_command(self, text: str) -> None:
        self.command_globs.append(glob.escape(text.strip()))

    def allows_host(self, host: str) -> bool:
        return any(fnmatchcase(host, pattern.lower()) for pattern in self._host_globs)

    def allow_host(self, host: str) -> None:
        self._host_globs.append(glob.escape(host))
