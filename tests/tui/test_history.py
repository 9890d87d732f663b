"""The history of the session (/rewind, /fork, /name, /resume) and of the repository."""

from tests.scripted import call
from tests.tui.conftest import SHOP


async def test_a_message_is_taken_back_edited_and_sent_again(chat, repo):
    repo.write("deep/AGENTS.md", "Keep it short.")
    create = call("write_file", path="deep/new.py", content="x = 1\n")
    patch = call("patch_file", path="shop.py", old="prices[1:]", new="[]")
    script = ["It sums.", patch, create, "A wrong turn.", create, "Better."]
    async with chat(script, approve="all") as user:
        await user.does("What does it do?")
        await user.does("Break it.")
        before = user.provider.requests[1]["messages"][:-1]
        await user.does("/name first try")

        await user.sends("/rewind")
        await user.answers("before which message?", "enter")
        await user.answers("Changed since: deep/new.py, shop.py", "b")
        await user.rests()
        assert repo.read("shop.py") == SHOP and user.composer.text == "Break it."
        await user.sees("It sums.")
        assert "A wrong turn." not in user.screen

        await user.does("Mend it.")
        assert user.provider.requests[-1]["messages"][: len(before)] == before
        assert "Break it." not in user.last_request and user.last_request.count("Keep it short.") == 1
        assert len(user.app.driver.chat.bill.attribution.requests) == 6

        first = user.app.driver.chat.session.id
        await user.does("/fork")
        await user.sees(f"forked from {first}")
        assert user.app.driver.chat.bill.spend.tokens == 0
        await user.sends("/resume WRONG turn")
        await user.answers("[first try] What does it do?", "enter")
        await user.rests()
        assert user.app.driver.chat.session.id == first


async def test_a_rewind_keeps_the_present_policy_and_returns_to_plan_mode(chat):
    async with chat(["One.", "Two."]) as user:
        await user.sends("/plan First.")
        await user.answers("Accept the plan?", "y")
        await user.rests()
        user.app.driver.chat.controls.switch_policy("baseline")
        await user.sends("/rewind 1")
        await user.answers("before message 1?", "b")
        await user.rests()

        session = user.app.driver.chat.session
        assert session.controls.planning and session.transcript.policy.name == "baseline"
        await user.does("/rewind")
        await user.sees("There is no message to go back to.")


async def test_plan_mode_reads_git_unasked_and_keeps_the_prefix(chat, repo):
    commands = ["git log --format=%s", "git commit --allow-empty -m No", "touch no"]
    script = ["Hello.", *(call("run_command", command=command) for command in commands), "A plan."]
    async with chat(script) as user:
        await user.does("Hi.")
        await user.sends("/plan What was done?")
        await user.answers("Accept the plan?", "n")
        first, *_, last = user.provider.requests

    log, commit, touch = (message["content"] for message in last["messages"] if message["role"] == "tool")
    assert log == "Work" and "Read-only git has" in commit and "read-only work" in touch
    assert (last["tools"], last["messages"][:2]) == (first["tools"], first["messages"])
    assert "read_git" not in str(first["tools"]) and repo.git("log", "--format=%s") == "Work\n"


async def test_a_review_gives_the_conversation_its_findings_and_not_its_diff(chat, repo):
    repo.write("shop.py", SHOP + "UNSEEN = 1\n")
    async with chat(["shop.py:2: high: It skips [b]one[/b].", "Noted.", "Your own."]) as user:
        await user.does("/review")
        await user.sees("It skips [b]one[/b].")
        await user.does("Thanks.")
        assert "1. shop.py:2: high" in user.last_request and "+3 UNSEEN" not in user.last_request
        assert user.app.driver.chat.bill.spend.tokens == sum(
            usage.total_tokens for usage in user.provider.tally
        )

        repo.write(".agents/skills/review/SKILL.md", "Review it my way.")
        await user.does("/review")
        assert "Review it my way." in user.last_request
