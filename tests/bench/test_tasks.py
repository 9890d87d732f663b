import io
import json
import tarfile
import threading
from functools import partial
from hashlib import sha256
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from agent.bench.batch import ThisMachine, verify
from agent.bench.results import Run, as_predictions
from agent.bench.sources import prepare
from agent.bench.tasks import BrokenTaskError, find_tasks
from agent.bench.trees import check_out, git
from agent.core.errors import UsageError
from tests.bench.conftest import CODE, TESTS

FIXED = CODE.replace("+", "*")


def test_shipped_tasks_are_found_by_set_and_by_name():
    small, real = find_tasks(["small"]), find_tasks(["real"])
    assert {task.id.partition("-")[0] for task in small} == {"py", "js", "rs"}
    assert sorted(task.id for task in find_tasks([])) == sorted(task.id for task in small + real)
    assert all(task.spec.fix and task.spec.fail_to_pass for task in small + real)
    assert find_tasks(["py-last-page", "small"])[0].id == "py-last-page"
    assert len(find_tasks(["py-last-page", "small"])) == len(small)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"test_file": "[]"}, "Did you mean test_files"),
        ({"test_files": None}, "test needs test_files"),
        ({"test_files": '["../x"]'}, "inside the repository"),
        ({"source": '{ git = "x" }'}, "git and commit"),
        ({"source": '{ git = "x", commit = "--all" }'}, "source.commit"),
        ({"problem": None}, "problem"),
    ],
)
def test_a_bad_task_file_is_named_with_its_fault(make_task, changes, message):
    with pytest.raises(UsageError, match=f"task.toml.*{message}"):
        make_task(**changes)


def test_a_tasks_paths_are_spelt_as_git_spells_them(make_task):
    task = make_task(expected_files=["./a.py"], test_files=["./tests/"])
    assert (task.spec.expected_files, task.spec.test_files) == (("a.py",), ("tests/",))


def test_instances_in_another_encoding_are_refused(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"problem_statement": "Größe"}', "latin-1")
    with pytest.raises(UsageError, match="not UTF-8"):
        find_tasks([str(tmp_path / "a.jsonl")])


def test_paths_without_tasks_and_twins_are_refused(make_task, tmp_path):
    (tmp_path / "empty").mkdir()
    twins = [str(make_task(name).path) for name in ("a/twin", "b/twin")]
    for names, message in ((["nowhere"], "No task"), ([str(tmp_path / "empty")], "holds no"), (twins, "Two")):
        with pytest.raises(UsageError, match=message):
            find_tasks(names)


async def test_no_later_commit_reaches_the_workspace(make_task, repo, tmp_path):
    repo.write("calc.py", CODE)
    repo.write(".gitattributes", "calc.py export-ignore\n")
    repo.commit()
    repo.write("calc.py", FIXED)
    repo.write("test_calc.py", TESTS)
    repo.commit()
    source, fix = (f'{{ git = "{repo.root}", commit = "{commit}" }}' for commit in ("HEAD~1", "HEAD"))
    task = make_task(source=source, fix=fix)

    check_out(prepare(task).tree, workspace := tmp_path / "workspace")

    objects = git(workspace, "cat-file", "--batch-all-objects", "--batch").decode("latin-1")
    assert CODE in objects
    assert TESTS in objects
    assert FIXED not in objects
    assert objects.count(" commit ") == 1
    assert not git(workspace, "remote")
    assert await verify(task, ThisMachine()) == ""


def test_a_folder_brings_no_history(make_task, repo, tmp_path):
    for content in (FIXED, CODE):
        repo.write("calc.py", content)
        repo.commit()
    check_out(prepare(make_task(source=f'{{ folder = "{repo.root}" }}')).tree, tmp_path / "workspace")
    assert FIXED not in git(tmp_path / "workspace", "cat-file", "--batch-all-objects", "--batch").decode(
        "latin-1"
    )


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Puts a release on a package index on loopback, and returns it as a source."""
    (page := tmp_path / "index/calc").mkdir(parents=True)
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=page.parent))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{server.server_port}")

    def publish(version, files):
        with tarfile.open(path := page / f"calc-{version}.tar.gz", "w:gz") as archive:
            for name, text in files.items():
                member = tarfile.TarInfo(f"calc-{version}/{name}")
                member.size = len(text)
                archive.addfile(member, io.BytesIO(text.encode()))
        digest = sha256(path.read_bytes()).hexdigest()
        with (page / "index.html").open("a") as index:
            index.write(f'<a href="{path.name}#sha256={digest}">{path.name}</a>')
        return f'{{ pypi = "Calc=={version}", sha256 = "{digest}" }}'

    yield publish
    server.shutdown()
    server.server_close()


async def test_releases_are_downloaded_once_and_checked(make_task, publish, tmp_path):
    broken = publish("1.0", {"calc.py": CODE})
    task = make_task(source=broken, fix=publish("1.1", {"calc.py": FIXED, "test_calc.py": TESTS}))
    tampered = make_task("tampered", source=publish("1.2", {"calc.py": CODE}))
    assert await verify(task, ThisMachine()) == ""

    for release in (tmp_path / "index/calc").glob("*.gz"):
        release.write_bytes(b"something else")
    assert b"+    return n * 2" in prepare(task).fix
    with pytest.raises(BrokenTaskError, match="does not match its sha256"):
        prepare(tampered)


def test_swe_bench_instances_come_without_their_answers(tmp_path):
    instance = {"instance_id": "o__r-1", "repo": "o/r", "base_commit": "abc", "problem_statement": "Broken."}
    path = tmp_path / "instances.jsonl"
    path.write_text(
        "\ufeff" + json.dumps(instance | {"patch": "SECRET", "hints_text": "SECRET"}) + "\r\n\r\n"
    )
    [task] = find_tasks([str(path)])
    assert (task.id, task.spec.source.git, task.spec.source.commit) == (
        "o__r-1",
        "https://github.com/o/r",
        "abc",
    )
    assert "SECRET" not in repr(task)

    for line, message in (('{"repo": "o/r"}', "line 1, is not a SWE-bench instance"), ("{", "not JSON")):
        path.write_text(line)
        with pytest.raises(UsageError, match=message):
            find_tasks([str(path)])


def test_predictions_hold_only_finished_runs():
    run = Run(batch="b", task="o__r-1", arm="default", repeat=1, model="m", patch="diff")
    written = as_predictions([run, run.updated(verdict="ungraded")])
    assert json.loads(written) == {"instance_id": "o__r-1", "model_name_or_path": "m", "model_patch": "diff"}
