import argparse
import base64
import inspect
import json
import random
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.settings.schema import McpServer, Settings
from agent.tools.read_file_lines import read_file_lines
from agent.tools.search_text import search_text
from agent.workspace.capture import KEPT_BYTES, Capture
from agent.workspace.paths import Paths
from agent.workspace.secrets import REDACTION_MARK, Redactor, is_secret_file
from agent.workspace.shell import Shell
from tests.scripted import call

KEY_LINES = textwrap.wrap(base64.b64encode(random.Random(0).randbytes(210)).decode(), 64)
KEY = "\n".join(["-----BEGIN " + "PRIVATE KEY-----", *KEY_LINES, "-----END PRIVATE KEY-----\n"])
BODY = "a1B2c3D4" * 5
TOKENS = [prefix + BODY for prefix in ("sk-", "sk-ant-api03-", "ghp_", "hf_", "AIza", "xoxb-1")]


def test_secret_files_by_name():
    secret = [".env", "a/.env.production", "prod.env", "id_ed25519", "tls/server.key", ".netrc"]
    public = [".env.example", ".env.local.sample", "example.env", "id_rsa.pub", "env.py", "id_rsa_test.py"]
    assert list(filter(is_secret_file, secret + public)) == secret


@pytest.mark.parametrize(
    ("name", "content", "secret"),
    [
        (".env", "DB_PASSWORD=swordfish", "swordfish"),
        (".env", '\ufeffexport API_KEY="two words 9" # note\r\n', "two words 9"),
        (".env", "STRIPE=plum-otter-4471", "plum-otter-4471"),
        (".env", "DATABASE_URL=postgres://app:hunter2@db/app", "hunter2"),
        (".env", "# OLD_TOKEN=retired-4471", "retired-4471"),
        (".env", "AWS_SECRET_ACCESS_KEY=/wJalr/K7MDENG+bPxRfi", "/wJalr/K7MDENG+bPxRfi"),
        (".env", f'SIGNING="{KEY}"', KEY_LINES[1]),
        ("ignored/deep/.env.local", "SECRET=plum-otter", "plum-otter"),
        ("server.pem", KEY, KEY_LINES[2]),
        ("config/master.key", "0123456789abcdef" * 2, "0123456789abcdef" * 2),
        ("secrets.json", '{"clientSecret": "plum-otter"}', "plum-otter"),
        (".netrc", "machine a login b password plum-otter", "plum-otter"),
    ],
)
def test_values_in_secret_files_are_known(repo, name, content, secret):
    repo.write(".gitignore", "ignored/")
    repo.write(name, content)
    assert Redactor.for_repository(Paths(repo.root)).redact(f"<{secret}>") == "<[REDACTED:secret]>"


def test_keys_in_the_environment_are_known_however_they_are_escaped(repo, monkeypatch):
    monkeypatch.setenv("ACME_API_KEY", 'plum"otter/7')
    redactor = Redactor.for_repository(Paths(repo.root))
    assert "otter" not in redactor.redact(json.dumps('plum"otter/7') + " plum%22otter%2F7")


def test_ordinary_values_and_source_are_left_alone(repo, monkeypatch):
    settings = (
        "DEBUG=true\nHOST=localhost\nSTAGE=development\nPORT=8080\nDB_PASSWORD=postgres\nAPP_NAME=my-cool-app\n"
        "API=http://localhost:8000/v1\nSECRET_KEY=changeme\nTOKEN_TTL=360000\nKEY_FILE=certs/dev.key\n"
        "DJANGO_SETTINGS_MODULE=site.settings.dev\nAUTH_PROVIDER=github\nDB=postgres://user:password@db\n"
    )
    repo.write(".env", settings)
    repo.write(".env.example", "API_KEY=put-yours-here-123")
    monkeypatch.setenv("OPENAI_API_KEY", "test")
    source = 'put-yours-here-123 .sk-folding-cube-animation-delay f"db://{user}:{password}@{host}" test\n'
    text = settings + source + inspect.getsource(argparse)
    assert Redactor.for_repository(Paths(repo.root)).redact(text) == text


@pytest.mark.parametrize("token", [*TOKENS, "AKIA" + "A1" * 8, f"eyJ{BODY}.eyJ{BODY}.{BODY}"])
def test_token_shapes(token):
    assert Redactor().redact(f'key="{token}"') == 'key="[REDACTED:token]"'


@pytest.mark.parametrize(
    "text", [KEY, json.dumps(KEY), textwrap.indent(KEY, "+"), textwrap.indent(KEY, "keys/a.txt:12: ")]
)
def test_private_keys_in_any_dress(text):
    redacted = Redactor().redact(text + "after")
    assert not any(line in redacted for line in KEY_LINES)
    assert redacted.endswith("after")


@given(st.lists(st.sampled_from([*TOKENS, KEY, "REDACTED", "secret", "plum-7", "[", "]", ":", "\n", " "])))
def test_redacting_keeps_lines_and_is_idempotent(pieces):
    redactor, text = Redactor(["plum-7", "REDACTED", "secret"]), "".join(pieces)
    once = redactor.redact(text)
    assert "plum-7" not in once
    assert once.count("\n") == text.count("\n")
    assert redactor.redact(once) == once
    assert once == text or REDACTION_MARK.search(once)


@pytest.mark.parametrize("size", [1, 7, 100])
def test_streamed_output_is_whole_redacted_lines(size):
    shown, data = [], f"é plum-otter\n{KEY}last".encode()
    capture = Capture(Redactor(["plum-otter"]), shown.append)
    for start in range(0, len(data), size):
        capture.add(data[start : start + size])
    output = capture.finish()
    assert output.startswith("é [REDACTED:secret]\n") and output.endswith("last")
    assert not any(line in output for line in KEY_LINES)
    assert "".join(shown) == output
    assert all(piece.endswith("\n") for piece in shown[:-1])


def test_a_secret_that_straddles_a_cut_leaves_no_half():
    filler = b"." * (KEPT_BYTES // 2 - 5)
    capture = Capture(Redactor(["plum-otter"]))
    for piece in (filler, b"plum-otter", filler, b"plum-otter", filler):
        capture.add(piece)
    output = capture.finish()
    assert output.strip(".") == "\n[The middle of 6,291,461 bytes of output was not kept.]\n"


def test_a_clipped_line_leaves_no_half_of_a_secret(context, repo):
    secret = "QZ7" * 14
    repo.write(".env", f"API_KEY={secret}\n")
    repo.write("a.json", f"{'.' * 80}{secret}{'.' * 30}pin{'.' * 80}{secret}{'.' * 5000}\nend\n")
    for outcome in (
        search_text(context, "pin"),
        search_text(context, "Z7Q"),
        read_file_lines(context, "a.json"),
    ):
        assert "a.json" in outcome.text and "Z7" not in outcome.text
    assert ".pin." in search_text(context, "pin").text


def test_what_an_mcp_server_is_given_is_known(repo, monkeypatch):
    monkeypatch.setenv("TRACKER", "plum-otter-2")
    server = McpServer(env={"API_KEY": "${TRACKER}"}, headers={"Authorization": "Bearer plum-otter-1"})
    redactor = Shell(Paths(repo.root), Settings(mcp={"a": server})).redactor
    assert redactor.redact("plum-otter-1 plum-otter-2") == "[REDACTED:secret] [REDACTED:secret]"


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [("read_file_lines", {"path": "deploy.py", "start_line": 3}), ("search_text", {"pattern": "[0-9]"})],
)
def test_part_of_an_embedded_key_is_redacted(farthing, repo, tool, arguments):
    repo.write("deploy.py", f'KEY = """{KEY}"""\nDIGEST = "{BODY}"\n')
    shown = farthing.ask([call(tool, **arguments), "A key."]).text()

    assert BODY in shown and "[REDACTED:secret]" in shown
    assert not [line for line in KEY_LINES if line in shown]
