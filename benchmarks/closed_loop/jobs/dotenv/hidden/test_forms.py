import io

import dotenv
import pytest


def value_of(text, **options):
    return dotenv.dotenv_values(stream=io.StringIO(f"FULL=1\nEMPTY=\nRESULT={text}"), **options)["RESULT"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("${FULL:+yes}", "yes"),
        ("a${EMPTY:+yes}b", "ab"),
        ("a${ABSENT:+yes}b", "ab"),
        ("${FULL:?needed}", "1"),
        ("${FULL:+x}-${ABSENT:-y}-${FULL}", "x-y-1"),
        ("a${EMPTY:-y}", "a"),
    ],
)
def test_expansion(text, expected):
    assert value_of(text) == expected


@pytest.mark.parametrize("name", ["EMPTY", "ABSENT"])
def test_a_required_variable(name):
    with pytest.raises(dotenv.MissingVariableError) as raised:
        value_of(f'"${{{name}:?please set it}}"')

    assert isinstance(raised.value, ValueError)
    assert name in str(raised.value) and "please set it" in str(raised.value)


def test_nothing_is_expanded_without_interpolation():
    assert value_of("${ABSENT:?needed}", interpolate=False) == "${ABSENT:?needed}"
