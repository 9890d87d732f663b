import json

import pytest

from agent.cli.root import run
from agent.ledger.database import Database
from tests.ledger.story import Story


class Ledger:
    """The `ledger` commands, run in a repository."""

    def __init__(self, root, database, capsys):
        self.root, self.database, self._capsys = root, database, capsys

    def __call__(self, *arguments, code=0):
        assert run(["ledger", *map(str, arguments), "-C", str(self.root)]) == code
        captured = self._capsys.readouterr()
        return captured.err if code else captured.out

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json"))

    def story(self, name="s1", **options):
        return Story(name, repository=self.root, **options)

    def save(self, *stories):
        for story in stories:
            story.save(self.database)

    def backdate(self, session, time):
        self.database.query("UPDATE events SET time = ? WHERE session = ?", (time, session))
        self.database.query("UPDATE sessions SET started = ?1, updated = ?1 WHERE id = ?2", (time, session))


@pytest.fixture
def ledger(tmp_path, capsys):
    with Database() as database:
        yield Ledger(tmp_path.resolve(), database, capsys)
