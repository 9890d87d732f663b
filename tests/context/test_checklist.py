from agent.acp.updates import Translator
from agent.context.checklist import Checklist
from agent.core.outcome import FileChange, Note, Outcome
from agent.events import (
    Call,
    ChecklistChanged,
    FilesChanged,
    Reply,
    Result,
    ToolResult,
)
from agent.permissions.plan_mode import plan_notice
from tests.scripted import call

CALL = Call("1", "note", {})
PLAN = """Findings:
1. It is slow.

1. **Cache** the rates
   - in `src/rates.py`
2. Use it in old_rates.py
```
3. not a step
```
3. Document it in rates.md."""


def followed(*events):
    checklist = Checklist()
    for event in events:
        checklist.apply(event)
    return [("x " if item.done else "") + item.text for item in checklist.items]


def noted(steps):
    return ToolResult(CALL, Outcome(("Noted.",), note=Note(next_steps=steps)))


def test_an_accepted_plan_is_ticked_by_the_files_that_it_names_and_ends_with_the_task():
    proposed = [plan_notice(True), Result("done", None, answer=PLAN)]
    changed = FilesChanged((FileChange("src/rates.py", None, "new"),), "edit")
    working = [*proposed, plan_notice(False), changed, changed, Result("interrupted", None)]

    assert followed(*proposed) == []
    assert followed(*working) == ["x Cache the rates", "Use it in old_rates.py", "Document it in rates.md."]
    assert followed(*working, Result("done", None)) == []


def test_notes_and_task_lists_are_the_models_own_account():
    assert followed(noted("1. read 2. fix 3. test"), noted("- fix\n- docs")) == ["x read", "fix", "docs"]
    assert followed(Reply(1, "- [x] read\n- [ ] fix", (CALL,))) == ["x read", "fix"]
    assert followed(Reply(1, "1. a finding\n2. another", (CALL,)), noted("just one")) == []


def test_the_steps_reach_json_and_editors(farthing, repo):
    run = farthing.fix([call("note", next_steps="read; fix"), "Done."], test="true")
    checklist = Checklist()
    checklist.apply(Reply(1, "- [x] read\n- [ ] fix\n- [ ] test", (CALL,)))

    (plan,) = Translator(repo.root).live(ChecklistChanged(checklist.items))

    assert [len(event["items"]) for event in run.events("checklist")] == [2, 0]
    assert run.result["type"] == "result"
    assert [entry.status for entry in plan.entries] == ["completed", "in_progress", "pending"]
