"""What the user has sent and the agent has not yet taken up."""

from collections import deque


class Inbox:
    """Two queues of messages, each with the oldest first."""

    def __init__(self) -> None:
        self.steering: deque[str] = deque()
        """Given to the run under way, which reads them at its next step."""
        self.waiting: deque[str] = deque()
        """Held until the job under way has ended."""

    @property
    def messages(self) -> list[str]:
        return [*self.steering, *self.waiting]

    def take_all(self) -> list[str]:
        messages = self.messages
        self.steering.clear()
        self.waiting.clear()
        return messages
