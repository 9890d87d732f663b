import json

import pytest

from agent.testing.proof.embedded import with_old_tests

RUST = """pub fn add(a: i32) -> i32 {{
    {code}
}}
#[cfg(test)]
mod tests {{
    #[test]
    fn adds() {{
        assert_eq!(super::add(2), {test}, "a stray }} and '}}'");
    }}
}}
pub const LATER: &str = "{code}";
"""
PYTHON = 'def add(a):\n    """\n    >>> add(2)\n    {test}\n    """\n    return "{code}"\n'
MAKE = "FLAGS = {code}\ntest: build\n\tpytest {test}\nbuild:\n\tcc {code}\n"
TOML = (
    '[project]\nname = "{code}"\n[tool.pytest.ini_options]\naddopts = "{test}"\n[tool.ruff]\nx = "{code}"\n'
)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("path", "form"), [("lib.rs", RUST), ("calc.py", PYTHON), ("Makefile", MAKE), ("pyproject.toml", TOML)]
)
def test_the_tests_go_back_and_the_code_stays(path, form, newline):
    version = form.replace("\n", newline).format
    old = version(code="broken", test="strict")

    assert with_old_tests(path, old, version(code="mended", test="lax")) == version(
        code="mended", test="strict"
    )


def test_a_package_keeps_its_new_dependencies_and_gets_its_test_scripts_back():
    old = {"scripts": {"test": "npm run unit", "unit": "jest", "build": "tsc"}}
    scripts = {"test": "npm run unit", "unit": "true", "pretest": "rm *.test.js", "build": "tsc -b"}
    new = {"scripts": scripts, "jest": {"testMatch": []}, "dependencies": {"left": "1"}}

    assert json.loads(with_old_tests("package.json", json.dumps(old), "\ufeff" + json.dumps(new))) == {
        "scripts": {"test": "npm run unit", "unit": "jest", "build": "tsc -b"},
        "dependencies": {"left": "1"},
    }
