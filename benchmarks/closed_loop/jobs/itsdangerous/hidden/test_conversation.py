import pytest
from itsdangerous import BadSignature, SignatureExpired, Signer, TimestampSigner

KEYS = ["old", "middle", "new"]


def signer_at(second, keys, **attributes):
    return type("Stopped", (TimestampSigner,), {"get_timestamp": lambda _: second, **attributes})(keys)


@pytest.mark.parametrize("kind", [Signer, TimestampSigner])
def test_key_index(kind):
    assert [kind(KEYS).key_index(kind(key).sign("a.b")) for key in KEYS] == [0, 1, 2]


@pytest.mark.parametrize("method", ["key_index", "resign"])
@pytest.mark.parametrize("token", [Signer("other").sign("a"), b"unsigned"])
def test_bad_tokens(method, token):
    with pytest.raises(BadSignature):
        getattr(Signer(KEYS), method)(token)


def test_resign():
    assert Signer(KEYS).resign(Signer("old").sign("a.b")) == Signer("new").sign("a.b")
    assert signer_at(2000, KEYS).resign(signer_at(1000, "old").sign("a")) == signer_at(1000, "new").sign("a")


def test_clock_skew():
    token = signer_at(1000, KEYS).sign("a")

    assert TimestampSigner.clock_skew == 0
    assert signer_at(995, KEYS, clock_skew=5).unsign(token, max_age=10) == b"a"
    for second in (994, 1011):
        with pytest.raises(SignatureExpired):
            signer_at(second, KEYS, clock_skew=5).unsign(token, max_age=10)
