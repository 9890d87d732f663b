"""Failures that reach a person or a model as one message, never as a traceback."""

from collections.abc import Container

from agent.core.hints import Hint


class FarthingError(Exception):
    """The message names the cause and, where there is one, the next step."""

    exit_code = 2


class UsageError(FarthingError):
    """Bad flags, settings or input, or a machine that cannot do what was asked."""


class ProviderError(FarthingError):
    """The model could not be reached, or refused the request."""

    exit_code = 4


class HookStopError(FarthingError):
    """A hook has ended the run, or has refused the user's message."""


class EndRefusedError(FarthingError):
    """A hook will not accept the work, however often the model tries."""


class ToolError(FarthingError):
    """A call that cannot be carried out. The model reads the message, and the run goes on."""

    exit_code = 1

    def __init__(self, message: str, hint: Hint | None = None):
        super().__init__(f"{message} {hint.text}" if hint else message)
        self.message = message
        self.hint = hint

    def worded_for(self, mounted: Container[str]) -> str:
        """Without any advice to use a tool that the model does not have."""
        return str(self) if self.hint and self.hint.tool in mounted else self.message
