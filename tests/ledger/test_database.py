import re
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from agent.core.accounting import Usage
from agent.core.errors import UsageError
from agent.events import Alert, RequestFailed, SessionStarted
from agent.ledger import database as database_module
from agent.ledger.analysis.account import load_account
from agent.ledger.database import Database, LedgerError
from agent.ledger.journal import Outputs, append, read_events
from agent.ledger.lookup import cost_today, find_session, last_request_time
from agent.ledger.schema import MIGRATIONS
from tests.ledger.story import Story, read


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def test_events_come_back_as_they_went_in(database):
    story = Story(task="Ünï 'code'; DROP TABLE events --\0").step(read("a.py"), read("b.py"), plan=True)
    story.step().end().save(database)
    assert read_events(database, "s1") == story.events


def test_the_ledger_view_has_one_row_a_request(database):
    story = Story().step(read("a.py"), read("b.py"), usage=Usage(10_000, 500, 9000, None, 200))
    story.emit(RequestFailed(2, "503")).bill(purpose="summary").switch(prices=None).step(usage=Usage(7, 3))
    story.save(database)
    first, summary, last = map(dict, database.query("SELECT * FROM ledger ORDER BY turn_index"))
    expected = {
        "trace_id": "s1",
        "turn_index": 1,
        "model": "m",
        "prompt_tokens": 10_000,
        "completion_tokens": 500,
        "total_tokens": 10_500,
        "cached_tokens": 9000,
        "cache_write_tokens": None,
        "reasoning_tokens": 200,
        "cost": pytest.approx(0.0132),
        "tool_name": "read_file_lines,read_file_lines",
        "tool_count_so_far": 0,
        "policy": "default",
    }
    assert {name: first[name] for name in expected} == expected
    assert first["event_time"] < last["event_time"]
    assert (summary["purpose"], summary["tool_name"], last["tool_count_so_far"]) == ("summary", None, 2)
    assert [last[name] for name in ("cached_tokens", "reasoning_tokens", "cost")] == [None] * 3
    assert [row["reason"] for row in database.query("SELECT * FROM failed_requests")] == ["503"]
    assert cost_today(database) == pytest.approx(0.0132 + summary["cost"])


def test_the_other_views_say_whose_rows_they_hold_even_with_no_request_answered(database):
    story = Story().emit(RequestFailed(1, "503", 0.5)).switch(name="other").emit(RequestFailed(1, "401"))
    story.end("provider_error").save(database)
    Story("helper", parent="s1").emit(RequestFailed(1, "429", 2)).step(read("a.py")).save(database)

    def rows(query):
        return list(map(tuple, database.query(query)))

    assert rows(
        "SELECT model, retry_in, parent_trace_id, repository FROM failed_requests ORDER BY reason"
    ) == [
        ("other", None, None, "/repo"),
        ("m", 2, "s1", "/repo"),
        ("m", 0.5, None, "/repo"),
    ]
    assert rows("SELECT status, tests, kind, repository FROM runs") == [
        ("provider_error", "not_run", "fix", "/repo")
    ]
    assert rows("SELECT parent_trace_id, repository FROM tool_calls") == [("s1", "/repo")]


def test_only_the_owner_can_read_it(tmp_path):
    with Database(tmp_path / "a folder" / "ledger.db") as database:
        Story().save(database)
        files = list(database.path.parent.iterdir())
        assert {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o600}
    assert stat.S_IMODE(database.path.parent.stat().st_mode) == 0o700


def test_a_ledger_of_the_first_format_still_opens(tmp_path):
    run_sql(tmp_path / "old.db", Path(__file__).with_name("format_1.sql").read_text())
    with Database(tmp_path / "old.db") as database:
        account = load_account(database, find_session(database, Path("/repo")))
        assert account.own.spend.tokens == account.summary.spend.tokens == 1860
        assert (account.summary.status, account.summary.tool_calls) == ("done", 3)
        assert Outputs(database, "/repo").load("0123456789") == "whole output"
        Story("new").step().save(database)


def test_an_upgraded_ledger_has_the_schema_of_a_new_one(tmp_path, database):
    """This fails when a released migration is edited, which would never reach the ledgers that exist."""
    run_sql(tmp_path / "old.db", Path(__file__).with_name("format_1.sql").read_text())
    query = "SELECT name, sql FROM sqlite_master WHERE sql IS NOT NULL"
    with Database(tmp_path / "old.db") as upgraded:
        old, new = ({name: sql.split() for name, sql in each.query(query)} for each in (upgraded, database))
    assert old == new


def test_a_migration_keeps_rows_and_a_failed_one_changes_nothing(database, monkeypatch):
    story = Story().step().save(database)
    addition = "ALTER TABLE sessions ADD title TEXT"
    monkeypatch.setattr(database_module, "MIGRATIONS", (*MIGRATIONS, (addition, "SELECT nonsense")))
    with pytest.raises(LedgerError):
        Database()
    monkeypatch.setattr(database_module, "MIGRATIONS", (*MIGRATIONS, (addition,)))
    with Database() as upgraded:
        assert upgraded.query("PRAGMA user_version")[0][0] == len(MIGRATIONS) + 1
        assert read_events(upgraded, "s1") == story.events


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(b"not a database" * 100), "is damaged"),
        (lambda path: run_sql(path, "CREATE TABLE notes (text)"), "another program's"),
        (lambda path: (Database(path).close(), run_sql(path, "PRAGMA user_version = 99")), "newer Farthing"),
    ],
)
def test_a_file_that_cannot_be_used_is_named_and_left_alone(tmp_path, spoil, message):
    path = tmp_path / "ledger.db"
    spoil(path)
    before = path.read_bytes()
    with pytest.raises(LedgerError, match=message):
        Database(path)
    assert path.read_bytes() == before


def test_a_folder_that_cannot_be_made_is_explained(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(LedgerError, match="FARTHING_HOME"):
        Database(tmp_path / "file" / "ledger.db")


@pytest.mark.parametrize("change", ["type = 'from_the_future'", "data = '{}'"])
def test_an_unreadable_event_is_explained(database, change):
    Story().save(database)
    database.query(f"UPDATE events SET {change} WHERE type = 'user'")
    with pytest.raises(LedgerError, match="cannot read"):
        read_events(database, "s1")


def test_a_damaged_row_is_explained_by_the_views_too(database):
    Story().step().save(database)
    database.query("UPDATE events SET data = '{' WHERE type = 'usage'")
    with pytest.raises(LedgerError, match="malformed JSON"):
        database.query("SELECT * FROM ledger")


def test_writers_that_start_together_lose_nothing(home):
    def write(name):
        with Database() as database:
            append(database, name, SessionStarted(name, "/repo", "fix"))
            for number in range(25):
                append(database, name, Alert(str(number)))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write, "abcdef"))
    with Database() as database:
        for name in "abcdef":
            assert [event.text for event in read_events(database, name)[1:]] == list(map(str, range(25)))


def test_outputs_belong_to_one_repository(database):
    Outputs(database, "/a").store("h", "naïve\r\n")
    assert (Outputs(database, "/a").load("h"), Outputs(database, "/b").load("h")) == ("naïve\r\n", None)


def test_finding_sessions(database):
    for story in (Story("ab1"), Story("ab2").step(), Story("c", parent="ab2"), Story("d", repository="/x")):
        story.save(database)
    assert find_session(database, Path("/repo")) == "ab2"
    assert find_session(database, Path("/x"), "ab1") == "ab1"
    assert last_request_time(database, "ab1") is None
    assert last_request_time(database, "ab2").tzinfo
    for prefix, message in [("ab", "More than one"), ("%", "No session %"), (None, "No session in /y yet")]:
        with pytest.raises(UsageError, match=message):
            find_session(database, Path("/y"), prefix)


def test_the_manual_names_every_column_and_its_queries_run(database):
    manual = (Path(__file__).parents[2] / "docs" / "ledger.md").read_text(encoding="utf-8")
    Story().step(read("a.py")).step().end().save(database)
    for (view,) in database.query("SELECT name FROM sqlite_master WHERE type = 'view'"):
        [line] = [line for line in manual.splitlines() if line.startswith(f"| `{view}` |")]
        assert all(f"`{column['name']}`" in line for column in database.query(f"PRAGMA table_info({view})"))
    queries = re.findall(r"```sql\n(.*?)```", manual, re.DOTALL)
    assert [len(database.query(query)) for query in queries] == [1, 1, 1]
