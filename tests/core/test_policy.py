import pytest

from agent.context.transcript import Transcript
from agent.core.errors import UsageError
from agent.core.policy import Policy, load_policy, shipped_policies
from agent.core.resources import data_folder
from agent.engine.inputs.prefix import choose_tools, configure
from agent.events import ModelProfile
from agent.settings.schema import Settings


@pytest.mark.parametrize("name", shipped_policies())
def test_shipped_policies_and_their_fallbacks_load(name):
    policy = load_policy(name)

    assert policy.name == name
    assert policy.fallback in (None, *shipped_policies())


def test_a_file_extends_another_as_windows_saves_it(tmp_path):
    (tmp_path / "base one.toml").write_text('extends = "small"\nkeep_steps = 9')
    (tmp_path / "équipe.toml").write_bytes(
        b'\xef\xbb\xbfextends = "base one.toml"\r\nmax_tool_calls = "none"\r\n'
    )
    policy = load_policy(str(tmp_path / "équipe.toml"), {"read_tokens": 99})

    assert (policy.name, policy.stop_at_green, policy.keep_steps) == ("équipe", True, 9)
    assert (policy.max_tool_calls, policy.read_tokens) == (None, 99)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("keep_step = 3", "unknown setting keep_step. Did you mean keep_steps?"),
        ("keep_steps = 0", "keep_steps: Input should be greater than 0"),
        ("keep_steps =", "not valid TOML"),
        ('extends = "p.toml"', "in a circle"),
        ('extends = "thrifty"', "No policy thrifty"),
        ('fallback = "thrifty"', "fallback"),
    ],
)
def test_a_bad_policy_names_its_fault(tmp_path, text, message):
    (tmp_path / "p.toml").write_text(text)

    with pytest.raises(UsageError, match=message):
        load_policy(str(tmp_path / "p.toml"))


@pytest.mark.parametrize("kind", ["fix", "chat"])
def test_the_fixed_prompt_is_at_most_800_tokens(kind):
    policy = load_policy("default")
    tools = choose_tools(kind, policy, Settings(), has_tests=True)

    assert len(tools) == 9
    assert Transcript([configure(kind, ModelProfile("m"), policy, tools)]).request().tokens <= 800


def test_every_policy_setting_is_documented():
    page = (data_folder("docs") / "policies.md").read_text()

    assert [key for key in Policy.model_fields if f"`{key}`" not in page] == []
