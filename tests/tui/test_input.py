import base64
import re
import subprocess
import sys

import pytest
from textual.events import Paste

from agent.cli.root import run
from agent.tui.widgets.foldable import Foldable
from tests.tui.conftest import PRICES


async def test_lines_history_and_pastes(chat):
    async with chat(["One.", "Two."]) as user:
        await user.press("a", "ctrl+j", "b")
        user.composer.insert("\\")
        await user.press("enter", "c", "enter")
        await user.sees("One.")
        assert user.provider.requests[0]["messages"][-1]["content"] == "a\nb\nc"
        await user.press("x", "up")
        assert user.composer.text == "a\nb\nc"
        await user.press("down")
        assert user.composer.text == "x"

        log = [f"第 {number} 行" for number in range(3000)]
        user.app.post_message(Paste("\r".join(log)))
        await user.sees("x[paste 1: 3,000 lines]")
        await user.press("enter")
        await user.sees("Two.")
        assert user.provider.requests[1]["messages"][-1]["content"] == "x" + "\n".join(log)


async def test_commands_files_and_symbols_are_completed_and_attached(chat, repo):
    repo.write("docs/my notes.md", "Prices are in cents.\n")
    repo.write(".env", "TOKEN=made-up-value-1234\n")
    async with chat(["Seen."]) as user:
        await user.press("/", "h", "e")
        await user.sees("commands and keys")
        await user.press("enter")
        await user.sees("Ctrl+O")
        await user.press("看", "@", "n", "o")
        await user.sees('@"docs/my notes.md"')
        await user.press("tab", "@", "t", "o", "t")
        await user.sees("@total      symbol")
        await user.press("enter")
        assert user.composer.text == '看@"docs/my notes.md" @total '
        await user.does(user.composer.text + "@.env @dataclass me@shop.py")
        assert "Prices are in cents." in user.last_request and "def total" in user.last_request
        assert "made-up-value" not in user.last_request
        await user.sees("@.env was not attached")
        assert len(user.app.chat_screen.query(Foldable)) == 2


@pytest.mark.parametrize("vision", [True, False])
async def test_an_image_goes_only_to_a_model_that_takes_one(chat, home, tmp_path, vision):
    (home / "config.toml").write_text(f"{PRICES}vision = {str(vision).lower()}\n")
    (tmp_path / "my shot.PNG").write_bytes(b"\x89PNG pixels")
    async with chat(["A picture."]) as user:
        await user.does(f"What's in {tmp_path}/my\\ shot.PNG?")
        url = "data:image/png;base64," + base64.b64encode(b"\x89PNG pixels").decode()
        assert (url in user.last_request) == vision
        await user.sees("image)" if vision else "takes no images")


async def test_an_image_goes_by_its_content_and_a_bad_one_does_not_hold_back_the_message(chat, home, repo):
    (home / "config.toml").write_text(f"{PRICES}vision = true\n")
    repo.write("photo.png", b"\xff\xd8\xff pixels")
    repo.write("huge.png", b"\x89PNG".ljust(5_000_001))
    (repo.root / "logo.png").symlink_to(repo.write(".env", "TOKEN=made-up-value-1234\n"))
    async with chat(["Shrunk."]) as user:
        await user.does("Shrink photo.png, huge.png and logo.png")
        assert re.findall(r"data:image/(\w+)", user.last_request) == ["jpeg"]
        await user.sees("huge.png was not sent: it is over 5 MB")
        await user.sees("logo.png was not sent: it holds no PNG")


async def test_a_long_conversation_keeps_few_widgets_and_can_be_read_back(chat):
    async with chat(size=(80, 24)) as user:
        conversation = user.app.chat_screen.conversation
        conversation.replace([], keep_remarks=False)
        for number in range(130):
            conversation.say(f"remark {number}.")
        await user.sees("remark 129.")
        assert len(conversation.children) < 90
        while "remark 0." not in user.screen:
            before = user.screen
            await user.press("pageup")
            await user.until(lambda before=before: user.screen != before)


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ([], "agent fix"),
        (["fix the parser"], "agent fix"),
        (["ledgr", "show"], "Did you mean 'ledger'?"),
        (["--model", "x", "fix", "it"], "Put the command before its flags"),
    ],
)
def test_no_terminal_or_a_mistyped_command_is_a_usage_error(arguments, advice, capsys):
    assert run(arguments) == 2
    assert advice in capsys.readouterr().err


@pytest.mark.parametrize("flag", ["resume", "policy", "tools"])
async def test_bad_flags_end_the_app_with_their_error(chat, flag):
    async with chat(wait=False, **{flag: "zzz"}) as user:
        await user.until(lambda: user.app.failure)
    assert "zzz" in str(user.app.failure)


def test_the_first_paint_waits_for_no_slow_import():
    code = "import sys, agent.cli.chat, agent.tui.app; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"litellm", "tiktoken", "pydantic", "agent.engine"} & set(loaded)
