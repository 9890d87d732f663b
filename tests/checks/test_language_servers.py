"""Diagnostics after an edit, from real servers and from ones that fail."""

import shlex
import sys

import pytest

from tests.scripted import call, turn

# Pushes an error for each line with BAD in it.
SERVER = """
import json, sys
def send(**message):
    data = json.dumps({"jsonrpc": "2.0", **message})
    print(f"Content-Length: {len(data)}\\r\\n\\r\\n{data}", end="", flush=True)
while header := sys.stdin.buffer.readline():
    while sys.stdin.buffer.readline().strip():
        pass
    message = json.loads(sys.stdin.buffer.read(int(header.split()[1])))
    if message["method"] == "initialize":
        send(id=message["id"], result={"capabilities": {}})
    elif message["method"].endswith(("didOpen", "didChange")):
        document = message["params"]["textDocument"]
        text = message["params"].get("contentChanges", [document])[0]["text"]
        lines = enumerate(text.splitlines())
        bad = [({"line": number, "character": 0}, line) for number, line in lines if "BAD" in line]
        found = [{"range": {"start": at, "end": at}, "message": line} for at, line in bad]
        send(method="textDocument/publishDiagnostics", params={"uri": document["uri"], "diagnostics": found})
"""


def patch(path, old, new):
    return call("patch_file", path=path, old=old, new=new)


def told(run):
    texts = [event["text"] for event in run.events("observation") if event["source"] == "diagnostics"]
    return [text.partition("\n")[2] for text in texts]


def test_a_new_error_comes_with_the_edits_result_and_holds_back_the_finish(farthing, repo, home):
    repo.write("app.py", "\ufeffx = 1\r\nBAD_old = 1\r\n")
    (home / "server.py").write_text(SERVER)
    command = shlex.join([sys.executable, "-S", str(home / "server.py")])
    farthing.configure(f'[language_servers]\npython = "{command}"')
    finish = call("finish", summary="Done.")

    run = farthing.fix([turn(patch("app.py", "x = 1", "x = 1\nBAD_new = 2"), finish), finish], test="true")

    assert told(run) == ["app.py:2: BAD_new = 2"] and run.code == 0
    assert run.requests[1][-1]["role"] == "tool" and "BAD_new = 2" in run.requests[1][-1]["content"]


@pytest.mark.parametrize(
    ("command", "reason"),
    [("echo no licence >&2; exit 3", "ended (no licence)"), ("sleep 60", "gave no answer within")],
    ids=["dead", "silent"],
)
def test_a_failing_server_gives_one_warning_and_the_work_goes_on(farthing, repo, command, reason):
    repo.write("app.py", "x = 0\n")
    seconds = 0.05 if command.startswith("sleep") else 30
    farthing.configure(f'diagnostics_timeout = {seconds}\n[language_servers]\npython = "{command}"')
    edits = [patch("app.py", f"x = {number}", f"x = {number + 1}") for number in range(4)]

    run = farthing.fix([*edits, "Done."], test="true")

    assert run.code == 0 and run.err.count("language server") == 1 and reason in run.err


@pytest.mark.needs("pyright-langserver")
def test_pyright(farthing, repo):
    repo.write("app.py", 'old: int = "old"\nsize: int = 1\n')
    farthing.configure("diagnostics_timeout = 60")
    create = call("write_file", path="sizes.py", content='BIG = "big"\n')
    use = patch("app.py", "size: int = 1", "from sizes import BIG\nsize: int = BIG")

    run = farthing.fix([create, use, patch("app.py", "size: int", "size: str"), "Done."], test="true")

    (report,) = told(run)
    assert report.startswith("app.py:3: ") and "not assignable" in report and "\n" not in report


@pytest.mark.needs("typescript-language-server")
def test_typescript(farthing, repo):
    repo.write("tsconfig.json", "{}")
    repo.write("app.ts", 'export const old: number = "old";\nexport const size: number = 1;\n')
    farthing.configure("diagnostics_timeout = 60")
    create = call("write_file", path="sizes.ts", content="export const BIG = true;\n")
    use = patch("app.ts", "number = 1;", 'number = BIG;\nimport { BIG } from "./sizes";')

    run = farthing.fix([create, use, patch("app.ts", "size: number", "size: boolean"), "Done."], test="true")

    assert told(run) == ["app.ts:2: Type 'boolean' is not assignable to type 'number'."]
