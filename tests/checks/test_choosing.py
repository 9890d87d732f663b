import json

import pytest

from agent.checks.choosing import choose_checks
from agent.settings.schema import Settings
from agent.testing.packages import Aim, Packages


def install(repo, *programs):
    for program in programs:
        repo.write(program, "").chmod(0o755)


def lines(repo, *paths, **settings):
    chosen = choose_checks(repo.root, Settings(**settings), paths)
    return [check.line(files) for check, files in chosen.items()]


@pytest.fixture
def monorepo(repo):
    repo.write("package.json", json.dumps({"scripts": {"test": "npm test --workspaces"}}))
    for name, needs in {"core": {}, "api": {"core": "*"}, "web": {"api": "*"}, "other": {}}.items():
        manifest = {"name": name, "dependencies": needs, "scripts": {"test": "node --test"}}
        repo.write(f"{name}/package.json", "\ufeff" + json.dumps(manifest))
        repo.write(f"{name}/tsconfig.json", "{}")
    repo.write("broken/package.json", "[")
    return repo


def test_a_check_is_detected_only_if_it_is_both_set_up_and_installed(repo):
    repo.write("pyproject.toml", "\ufeff[tool.ruff.lint]\r\n[tool.mypy]\r\nstrict = true\r\n")
    assert lines(repo, "a.py") == []

    install(repo, ".venv/bin/mypy", ".venv/bin/ruff", ".venv/bin/pyright")
    types, lint = lines(repo, "-a b.py", "notes.md")

    assert types == ".venv/bin/mypy './-a b.py'" and lint.startswith(".venv/bin/ruff check --no-fix")
    assert lines(repo, "a.py", lint="own", checks={"types": ""}) == []
    assert lines(repo, "a.py", detect_checks=False) == lines(repo, "notes.md") == []


def test_types_are_checked_in_the_touched_package_and_those_that_use_it(monorepo):
    assert lines(monorepo, "api/a.ts") == []
    install(monorepo, "node_modules/.bin/tsc")

    assert lines(monorepo, "api/a.ts") == [
        f"cd {name} && ../node_modules/.bin/tsc --noEmit" for name in ("api", "web")
    ]


def test_a_script_that_rewrites_files_is_no_check(repo, monkeypatch):
    install(repo, "node_modules/.bin/npm")
    monkeypatch.setenv("PATH", str(repo.root / "node_modules/.bin"), prepend=":")
    repo.write("package.json", json.dumps({"scripts": {"lint": "eslint --fix .", "build": "vite build"}}))

    assert lines(repo, "a.js") == ["npm run build"]


def test_a_set_check_runs_in_its_folder_on_its_files(repo):
    checks = {"style": {"run": "lint {files}", "folder": "web", "files": ["*.css"]}}

    assert lines(repo, "web/a/b.css", "web/c.ts", "d.css", checks=checks) == ["cd web && lint a/b.css"]
    assert lines(repo, "d.css", checks=checks) == []
    with pytest.raises(ValueError, match="lead down"):
        Settings(checks={"style": {"run": "lint", "folder": "../web"}})


def test_tests_are_narrowed_only_where_the_root_merely_runs_each_package(monorepo):
    def command(*paths):
        return Packages(monorepo.root).aim(paths, "npm test").command

    assert command("other/a.ts", "README.md") == "cd other && npm test"
    assert command("api/a.ts") == "(cd api && npm test) && (cd web && npm test)"
    assert command("other/a.ts", "tsconfig.json") == command() == "npm test"
    monorepo.write("package.json", json.dumps({"scripts": {"test": "vitest"}}))
    assert command("other/a.ts") == "npm test"


def test_the_front_end_of_a_python_project_has_its_own_tests_once_it_is_installed(monorepo):
    def aim(*paths):
        return Packages(monorepo.root).aim(paths, "pytest")

    assert aim("web/a.ts") == Aim("pytest")
    install(monorepo, "web/node_modules/a")
    monorepo.write("pnpm-lock.yaml", "")
    assert aim("web/a.ts") == Aim("cd web && pnpm test", is_beyond_whole=True)
    assert aim("web/a.ts", "app.py") == Aim("(pytest) && (cd web && pnpm test)")
