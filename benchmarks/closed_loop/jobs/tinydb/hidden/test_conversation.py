import pytest
from tinydb import TinyDB, operations, where
from tinydb.storages import MemoryStorage


@pytest.fixture
def table():
    return TinyDB(storage=MemoryStorage).table("things", cache_size=5)


def test_statistics(table):
    table.insert({"n": 1})
    for wanted in (1, 1, 2, 2, 2):
        table.search(where("n") == wanted)
    table.search(where("n").map(abs) == 1)

    assert table.cache_info()._fields == ("hits", "misses", "maxsize", "currsize")
    assert table.cache_info() == (3, 3, 5, 2)
    table.insert({"n": 2})
    table.clear_cache()
    assert table.cache_info() == (3, 3, 5, 0)
    table.clear_cache(reset_stats=True)
    assert table.cache_info() == (0, 0, 5, 0)


def test_append(table):
    table.insert_multiple([{"tags": ["a"]}, {}])
    table.update(operations.append("tags", "b"))

    assert table.all() == [{"tags": ["a", "b"]}, {"tags": ["b"]}]


def test_discard(table):
    table.insert_multiple([{"tags": ["a", "a", "b", "a"]}, {"tags": ["c"]}, {"n": 1}])
    table.update(operations.discard("tags", "a"))

    assert table.all() == [{"tags": ["b"]}, {"tags": ["c"]}, {"n": 1}]
