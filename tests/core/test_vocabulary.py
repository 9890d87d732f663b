from pathlib import Path

import tiktoken
from hypothesis import example, given
from hypothesis import strategies as st

from agent.core.vocabulary import encoding, vocabulary_folder


def test_it_encodes_as_tiktokens_own_loader_does(monkeypatch):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(vocabulary_folder()))
    theirs = tiktoken.get_encoding("o200k_base")
    assert (encoding()._pat_str, encoding().token_byte_values()) == (
        theirs._pat_str,
        theirs.token_byte_values(),
    )

    @given(st.text())
    @example(Path(__file__).read_text() + "THEY'RE 12345 naïve 你好 <|endoftext|>\r\n")
    def check(text):
        assert encoding().encode_ordinary(text) == theirs.encode_ordinary(text)

    check()
