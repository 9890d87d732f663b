import cachetools
import pytest


class Clock:
    now = 0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def cache(clock):
    cache = cachetools.TTLCache(maxsize=2, ttl=10, timer=clock)
    cache["a"] = 1
    clock.now = 2
    cache["b"] = 2
    clock.now = 4
    return cache


def test_remaining_is_no_use_of_the_item(cache):
    assert (cache.remaining("b"), cache.remaining("a")) == (8, 6)
    cache["c"] = 3

    assert set(cache) == {"b", "c"}


def test_touch_is_a_use_of_the_item(cache):
    cache.touch("a")
    cache["c"] = 3

    assert set(cache) == {"a", "c"}


def test_a_touched_item_outlives_a_later_one(cache, clock):
    cache.touch("a")
    clock.now = 13

    assert cache.expire() == [("b", 2)]
    assert (cache["a"], cache.remaining("a"), len(cache)) == (1, 1, 1)


@pytest.mark.parametrize("method", ["remaining", "touch"])
@pytest.mark.parametrize("key", ["a", "missing"])
def test_expired_and_missing_keys(cache, clock, method, key):
    clock.now = 10

    with pytest.raises(KeyError):
        getattr(cache, method)(key)
