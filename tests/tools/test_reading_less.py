"""A question is answered in one result, without what nobody asked for."""

import json
from dataclasses import replace

import pytest

from agent.core.outcome import Code
from agent.tools.read_file_lines import read_file_lines
from agent.tools.search_symbol import search_symbol
from agent.tools.search_text import search_text

PROSE = "".join(f"    This is line {number} of a long account of the matter.\n" for number in range(30))


def documented(name):
    return f'def {name}(value):\n    """About {name}.\n{PROSE}    """\n    return value + "{name}"\n\n\n'


def assert_exact(outcome, repo):
    for code in (part for part in outcome.parts if isinstance(part, Code)):
        lines = repo.read(code.path).splitlines(keepends=True)
        assert code.text == "".join(lines[code.start - 1 : code.end])


def shown(farthing, tool, **arguments):
    return farthing("tool", tool, json.dumps(arguments)).out


def test_a_file_that_is_large_by_its_comments_comes_with_all_its_code(context, repo):
    names = ["parse", "render", "escape", "wrap", "indent", "strip", "join"]
    repo.write("a.py", "# Licence terms.\n" * 20 + "import os\n" + "".join(map(documented, names)))
    outcome = read_file_lines(replace(context, task="Let escape take bytes"), "a.py")

    assert all(f'return value + "{name}"' in outcome.text for name in names)
    assert outcome.text.count("line 15 of") == 1
    assert f"About escape.\n{PROSE}" in outcome.text
    assert outcome.text.count("Licence") == 2
    assert_exact(outcome, repo)


def test_preprocessor_lines_are_no_comment(context, repo):
    includes = "".join(f"#include <header{number}.h>\n" for number in range(10))
    repo.write("a.c", includes + "".join(f"int f{n}(void) {{ return {n}; }}\n" for n in range(220)))

    assert includes in read_file_lines(context, "a.c").text


@pytest.mark.parametrize("is_class", [False, True])
def test_an_outline_comes_with_the_code_nearest_to_the_task(context, repo, is_class):
    methods = [f"    def step{number}(self):\n        return {number}\n" for number in range(500)]
    methods[250] = "    def refund(self):\n        return -self.deposit\n"
    repo.write("a.py", "import os\n\n\nclass Till:\n" + "".join(methods))
    context = replace(context, task="Refunds lose the deposit")
    outcome = search_symbol(context, "Till") if is_class else read_file_lines(context, "a.py")

    assert "outline" in outcome.text
    assert "return -self.deposit" in outcome.text
    assert ("import os" in outcome.text) != is_class
    assert "return 100" not in outcome.text
    assert_exact(outcome, repo)


def test_a_definition_comes_with_the_constants_that_it_names(context, repo):
    repo.write("a.py", "WIDTH = 70\nDEPTH = 3\n\n\ndef fill(text, width=WIDTH):\n    return 'DEPTH'\n")
    text = search_symbol(context, "fill").text

    assert "WIDTH = 70" in text
    assert "DEPTH = 3" not in text


def test_overloads_give_way_to_the_body(context, repo):
    repo.write("a.py", "@t.overload\ndef get(key: int): ...\n" * 12 + "def get(key):\n    return 42\n")
    text = search_symbol(context, "get").text

    assert "return 42" in text
    assert "12 overloads" in text
    assert "key: int" not in text


def test_uses_are_code_that_can_reach_the_method(context, repo):
    repo.write("door.py", "class Door:\n    def close(self):\n        pass\n")
    repo.write(
        "house.py",
        'def leave(door: Door):\n    """Leaves.\n\n    See Door.close.\n    """\n'
        "    close = 1  # door.close\n    door.close()\n",
    )
    repo.write("log.py", "file.close()\n")

    assert search_symbol(context, "Door.close").text.endswith("mentions:\nhouse.py\n7:door.close()")


def test_several_names_are_looked_up_in_one_call(context, repo):
    repo.write("a.py", "def one():\n    return 1\n\n\ndef two():\n    return 2\n")
    text = search_symbol(context, "one, two").text

    assert "return 1" in text
    assert "return 2" in text


def test_context_lines_are_exact_and_near_matches_share_them(context, repo):
    repo.write("a.txt", "".join(f"  {'hit' if n in (1, 10, 13) else 'row'} {n}\r\n" for n in range(1, 30)))
    outcome = search_text(context, "hit", context_lines=2)

    assert [(code.start, code.end) for code in outcome.parts] == [(1, 3), (8, 15)]
    assert_exact(outcome, repo)


def test_matches_with_no_room_for_context_are_still_listed(context, repo):
    for name in "abcdef":
        repo.write(f"{name}.txt", "some other words\n" * 100 + f"hit {name}\n" + "some other words\n" * 100)
    text = search_text(context, "hit", context_lines=100).text

    assert "no room" in text
    assert all(f"hit {name}" in text for name in "abcdef")


def test_a_few_dozen_matches_are_all_listed(context, repo):
    repo.write("a.py", "".join(f"value{number} = lookup(table, {number}, strict)\n" for number in range(49)))

    assert search_text(context, "lookup").text.count("lookup(") == 49


@pytest.mark.parametrize(
    ("command", "is_whole"),
    [("sed -n 1,180p a.txt", True), ("ls; head -180 a.txt", True), ("sh -c 'cat a.txt' | head -180", False)],
)
def test_text_that_a_command_views_is_not_cut_like_a_log(farthing, repo, command, is_whole):
    repo.write("a.txt", "".join(f"This is sentence {chr(65 + n % 26) * (n % 7)}{n}.\n" for n in range(300)))

    assert ("read_output" not in shown(farthing, "run_command", command=command)) == is_whole


@pytest.mark.parametrize("path", ["app/[id]/**", "app/[id]/*.tsx", "**/[id]/*.tsx"])
def test_brackets_in_a_real_name_are_no_pattern(farthing, repo, path):
    repo.write("app/[id]/page.tsx", "needle\n")
    repo.write("app/i/other.ts", "needle\n")

    assert shown(farthing, "search_text", pattern="needle", path=path) == "app/[id]/page.tsx\n1:needle\n"


def test_a_committed_file_under_an_ignored_folder_is_found(farthing, repo, tmp_path):
    (tmp_path / "outside").write_text("needle\n")
    repo.write("build/rules.py", "def needle(): ...\n")
    repo.write("build/blob", b"needle\0")
    (repo.root / "build/link").symlink_to(tmp_path / "outside")
    repo.commit()
    repo.write(".gitignore", "build/\n")
    repo.write("build/made.py", "needle\n")

    assert shown(farthing, "search_text", pattern="needle") == "build/rules.py\n1:def needle(): ...\n"
    assert "build/rules.py:1" in shown(farthing, "search_symbol", name="needle")
    assert "rules.py" in shown(farthing, "read_file_lines", path="**/*.py")


def test_a_match_in_an_ignored_file_alone_gets_a_hint_and_a_secret_does_not(farthing, repo):
    repo.write(".gitignore", "dist/\n.env\n")
    repo.write("dist/out.js", "needle\n")
    repo.write(".env", "needle\n")

    assert shown(farthing, "search_text", pattern="needle").endswith("give one as path: dist/out.js\n")
