"""Redaction leaves committed source as it is, and still keeps real secrets in."""

import pytest

from tests.scripted import call

RANDOM = "a1B2c3D4" * 4
SOURCE = 'QUEUE = "order_events"\nTABLE = order_events_v2\n'


def shown(farthing, *calls):
    run = farthing.fix([*calls, "Done."], "--approve", "all", test="true")
    return "\n".join(run.results)


def read(name):
    return call("read_file_lines", path=name)


@pytest.fixture
def project(repo):
    repo.write(".gitignore", ".env\n")
    repo.write("app.py", SOURCE)
    return repo


@pytest.mark.parametrize("name", ["QUEUE", "ROUTING_KEY"])
def test_a_word_that_the_env_file_shares_with_source_can_be_read_and_patched(farthing, project, name):
    project.write(".env", f"{name}=order_events\nSTRIPE=plum-otter-4471\nAPI_KEY={RANDOM}\n")
    project.commit()
    patch = call("patch_file", path="app.py", old='"order_events"', new='"order_events".upper()')
    text = shown(farthing, read("app.py"), patch, call("run_command", command="cat .env"))

    assert SOURCE in text + "\n" and '"order_events".upper()' in project.read("app.py")
    assert "plum-otter" not in text and RANDOM not in text
    assert ("ROUTING_KEY=[REDACTED:secret]" if name == "ROUTING_KEY" else "QUEUE=order_events") in text


def test_a_live_key_is_hidden_even_where_it_was_committed(farthing, project):
    project.write(".env", f"API_KEY={RANDOM}\n")
    project.write("tests/test_app.py", f'KEY = "{RANDOM}"\n')
    project.commit()
    assert 'KEY = "[REDACTED:secret]"' in shown(farthing, read("tests/test_app.py"))


def test_the_shape_of_a_key_is_shown_in_a_committed_test_and_hidden_in_the_program(farthing, project):
    project.write("tests/test_app.py", f'FAKE = "sk-{RANDOM}"\n')
    project.write("deploy.py", f'REAL = "ghp_{RANDOM}"\nDB = "postgres://app:local_only@db"\n')
    project.commit()
    text = shown(farthing, read("tests/test_app.py"), read("deploy.py"))
    assert f"sk-{RANDOM}" in text and "app:local_only@db" in text and "ghp_" not in text


def test_neither_a_committed_env_file_nor_a_commit_by_the_model_reveals_a_value(farthing, repo):
    repo.write(".env", "STRIPE=plum-otter-4471\n")
    repo.commit()
    command = "cp .env leak.txt; git add leak.txt; git commit -qm Leak; cat leak.txt"
    assert "STRIPE=[REDACTED:secret]" in shown(farthing, call("run_command", command=command))
