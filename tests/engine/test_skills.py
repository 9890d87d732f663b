import pytest

from agent.engine.inputs.skills import find_skills
from tests.scripted import call

RELEASE = "---\nname: release\ndescription: >\n  Cut a\n  release.\n---\nTag {it} as $ARGUMENTS.\n"


def write(folder, text=RELEASE):
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_text(text)
    return folder / "SKILL.md"


@pytest.mark.parametrize(
    ("text", "name", "description"),
    [
        (RELEASE, "release", "Cut a release."),
        ("\ufeff" + RELEASE.replace("\n", "\r\n"), "release", "Cut a release."),
        ("\n" + RELEASE.replace("\n", "\r"), "release", "Cut a release."),
        (RELEASE.replace("name: release", 'name: "release"\nhint: a: b'), "release", "Cut a release."),
        ("---\ndescription: Use when: it is late\n---\nBody", "my-skill", "Use when: it is late"),
        ("---\nname: [a]\ndescription: yes\n---", "my-skill", "yes"),
        ("# Größe prüfen\n\nBody", "my-skill", "Größe prüfen"),
    ],
)
def test_front_matter(repo, text, name, description):
    repo.write(".agents/skills/my skill/SKILL.md", text)
    assert [(skill.name, skill.description) for skill in find_skills(repo.root)] == [(name, description)]


@pytest.mark.parametrize(
    ("data", "cause", "found"),
    [(b"---\nname: a\nBody", "no closing line", 0), (b"\n", "is empty", 0), (b"Gr\xf6\xdfe", "not UTF-8", 1)],
)
def test_a_damaged_file_is_named(repo, data, cause, found):
    repo.write(".agents/skills/a/SKILL.md", data)
    warnings = []
    assert len(find_skills(repo.root, warnings.append)) == found
    assert cause in warnings[0]


def test_the_repositorys_skill_wins(repo, home):
    write(home / "skills/release")
    own = write(repo.root / ".claude/skills/release")
    assert [skill.path for skill in find_skills(repo.root)] == [own]


def test_other_agents_folders_count_unless_the_home_is_set(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    write(tmp_path / ".claude/skills/release")
    assert not find_skills(repo.root)
    monkeypatch.delenv("FARTHING_HOME")
    assert [skill.name for skill in find_skills(repo.root)] == ["release"]


def test_only_the_description_is_sent_until_the_body_is_read(farthing, repo, tmp_path):
    bare = farthing.ask(["Nothing."]).requests[0][0]["content"]
    file = write(tmp_path.resolve() / "shelf/release")
    (tmp_path / "shelf/private.txt").write_text("mine")
    (farthing.home / "skills").mkdir()
    (farthing.home / "skills/release").symlink_to(file.parent)
    reads = [call("read_file_lines", path=str(path)) for path in (file, file.parents[1] / "private.txt")]
    run = farthing.ask([*reads, "Nothing."])
    system = run.requests[0][0]["content"]
    assert "kill" not in bare and system.startswith(bare)
    assert system.endswith(f"- release ({file}): Cut a release.") and "Tag" not in run.text(0)
    assert "Tag {it}" in run.results[0] and "outside the repository" in run.results[1]


def test_a_linked_file_opens_nothing_beside_it(farthing, tmp_path):
    file = write(tmp_path / "notes")
    (tmp_path / "notes/diary.txt").write_text("mine")
    link = farthing.home / "skills/release/SKILL.md"
    link.parent.mkdir(parents=True)
    link.symlink_to(file)
    reads = [call("read_file_lines", path=str(path)) for path in (file, file.with_name("diary.txt"))]
    body, diary = farthing.ask([*reads, "Nothing."]).results
    assert "Tag {it}" in body and "outside the repository" in diary


def test_a_skill_in_the_config_folder_can_be_read(farthing):
    file = write(farthing.home / "skills/release")
    assert "Tag {it}" in farthing.ask([call("read_file_lines", path=str(file)), "Nothing."]).results[0]


def test_a_task_can_call_a_skill_that_the_model_is_not_offered(farthing, repo):
    write(
        repo.root / ".farthing/skills/release",
        RELEASE.replace("name", "disable-model-invocation: true\nname"),
    )
    run = farthing.ask(["Nothing."], task="/release v2")
    assert "Tag {it} as v2." in run.text() and "Cut a release" not in run.text()
    assert farthing.ask(["Nothing."], task="/usr is full").requests[0][-1]["content"] == "/usr is full"


def test_unusable_skills_are_named_and_left_out(repo, tmp_path):
    write(tmp_path / "outside")
    repo.write(".claude/skills/huge/SKILL.md", "x" * 200_001)
    (repo.root / ".claude/skills/link").symlink_to(tmp_path / "outside")
    warnings = []
    assert find_skills(repo.root, warnings.append) == []
    assert "over 200,000 bytes" in warnings[0] and "outside the repository" in warnings[1]
