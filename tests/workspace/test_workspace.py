import time

from agent.settings.schema import Settings
from agent.workspace.survey import Survey
from agent.workspace.workspace import Workspace


async def test_a_trial_in_a_copy_leaves_the_original_alone(repo):
    repo.write("a.py", "old\n")
    repo.write(".env", "API_KEY=plum-otter-4471\n")
    repo.write(".venv/pyvenv.cfg", "")
    workspace = Workspace(repo.root, Settings())
    before = workspace.fingerprint()
    async with workspace.copied() as copy:
        finished = await copy.shell.run("echo new >> a.py; cat a.py .env", timeout=60)
        assert (copy.root / ".venv").is_symlink() and not (copy.root / ".git").exists()

    assert finished.output == "old\nnew\nAPI_KEY=[REDACTED:secret]\n"
    assert workspace.fingerprint() == before and not copy.root.exists()


def test_a_second_survey_reads_only_the_folders_that_changed(repo, monkeypatch):
    def is_wanted(name):
        asked.append(name)
        return name.endswith(".pem")

    asked = []
    repo.write("still/a.pem", "")
    busy = repo.write("busy/b.py", "").parent
    monkeypatch.setattr(time, "time", lambda: busy.stat().st_ctime + 60)
    survey = Survey(repo.root, is_wanted)
    assert survey.names() == ["still/a.pem"]

    asked.clear()
    first_change = busy.stat().st_ctime
    while busy.stat().st_ctime == first_change:
        (busy / "c.pem").unlink(missing_ok=True)
        (busy / "c.pem").touch()
    assert sorted(survey.names()) == ["busy/c.pem", "still/a.pem"]
    assert sorted(asked) == ["busy/b.py", "busy/c.pem"]
