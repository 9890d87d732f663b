"""Commands that change the session, or open another. They wait for a run to end."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from agent.core.clipping import clip
from agent.core.display import money
from agent.core.errors import UsageError
from agent.core.policy import load_policy, shipped_policies
from agent.ledger.lookup import find_session
from agent.ledger.reports import figures
from agent.ledger.selection import Selection
from agent.ledger.summary import summarise
from agent.models.connect import describe
from agent.models.selection import choose_model
from agent.settings.load import policy_argument
from agent.tui.first_run import Pick, choose, connect_first
from agent.tui.questions import accept_rewrite
from agent.tui.text import WARNING
from agent.tui.widgets.picker import pick

if TYPE_CHECKING:
    from agent.tui.driver import Driver

_SESSIONS_OFFERED = 50
_COST = re.compile(r"\$(\d{1,9}(?:\.\d*)?|\.\d+)|(\d{0,9}\.\d+)")
_TOKENS = re.compile(r"(\d{1,9}(?:\.\d+)?)([km])|(\d{4,12})")


async def model(driver: "Driver", argument: str) -> None:
    name, _, address = argument.partition(" ")
    settings = driver.settings
    chosen = (
        Pick(name, address.strip() or settings.api_base) if name else await choose(driver.screen, settings)
    )
    if chosen is None:
        return
    if not driver.connected:
        await connect_first(driver, chosen)
        return
    controls, settings = driver.controls, settings.model_copy(update=vars(chosen))
    now = driver.session.transcript.configured
    if (chosen.model, chosen.api_base) == (now.model.name, controls.settings.api_base):
        driver.screen.conversation.say(f"The model is {chosen.model} already.")
        return
    after = replace(now, model=describe(choose_model(settings).name, settings))
    if await accept_rewrite(
        driver.screen, f"Switch to {chosen.model}", controls.rewrite("reconfigured", after)
    ):
        driver.screen.activity.show("Connecting")
        await controls.switch_model(chosen.model, chosen.api_base)


async def policy(driver: "Driver", name: str) -> None:
    controls = driver.controls
    shipped = [(f"{each:<13}", load_policy(each).description, each) for each in shipped_policies()]
    if not (chosen := name or await pick(driver.screen.app, "Choose a policy", shipped)):
        return
    chosen = policy_argument(chosen, driver.directory)
    after = controls.under(controls.policy_named(chosen))
    if after.policy == driver.session.transcript.configured.policy:
        driver.screen.conversation.say(f"The policy is {after.policy.name} already.")
    elif await accept_rewrite(
        driver.screen, f"Switch to {after.policy.name}", controls.rewrite("reconfigured", after)
    ):
        controls.switch_policy(chosen)


async def plan(driver: "Driver", task: str) -> None:
    driver.controls.set_planning(bool(task) or not driver.controls.planning)
    if task:
        await driver.run(task)


async def compact(driver: "Driver", _: str) -> None:
    rewrite = driver.controls.rewrite("requested")
    if rewrite.tokens_after >= rewrite.tokens_before:
        driver.screen.conversation.say("A fold would not make the prompt any smaller yet.")
    elif await accept_rewrite(driver.screen, "Fold now", rewrite):
        driver.controls.compact()


async def budget(driver: "Driver", argument: str) -> None:
    controls, cap = driver.controls, argument.lower().replace(",", "")
    if cap == "off":
        controls.set_caps(None, None)
    elif (cost := _COST.fullmatch(cap)) and (dollars := float(cost[1] or cost[2])):
        controls.set_caps(dollars, controls.settings.max_tokens)
    elif (size := _TOKENS.fullmatch(cap)) and (count := _tokens(size)):
        controls.set_caps(controls.settings.max_cost, count)
    elif cap:
        raise UsageError("Give dollars or tokens above zero: /budget $0.50, /budget 200k, or /budget off.")
    now = controls.budget
    caps = [
        money(now.max_cost) if now.max_cost else "",
        f"{now.max_tokens:,} tokens" if now.max_tokens else "",
    ]
    limit = " and ".join(filter(None, caps))
    driver.screen.conversation.say(
        f"Each message may spend up to {limit}."
        if limit
        else "No cap. Set one: /budget $0.50, or /budget 200k."
    )


def _tokens(size: re.Match[str]) -> int:
    return int(size[3] or float(size[1]) * (1000 if size[2] == "k" else 1_000_000))


async def undo(driver: "Driver", _: str) -> None:
    session, say = driver.session, driver.screen.conversation.say
    restored, redone = session.undo()
    for path, why in restored.clashes.items():
        say(f"Left {path} alone: {why}", WARNING)
    if restored.applied:
        say(f"Another /undo {'takes' if redone else 'brings'} the agent's changes back.")
    elif not restored.clashes:
        say("Nothing to undo: no file has changed since your last message.")


async def retry(driver: "Driver", _: str) -> None:
    if not driver.connected:
        await driver.open(driver.resume)
    elif driver.session.transcript.state.open_request:
        await driver.run(None)
    else:
        raise UsageError("There is no unfinished task to go on with.")


async def resume(driver: "Driver", prefix: str) -> None:
    current = driver.session.id if driver.connected else None
    chosen = (
        find_session(driver.database, driver.root, prefix) if prefix else await _pick_session(driver, current)
    )
    if chosen and chosen != current:
        await driver.open(chosen)


async def _pick_session(driver: "Driver", current: str | None) -> str | None:
    sessions = Selection(driver.root).sessions(driver.database, _SESSIONS_OFFERED)
    summaries = [summarise(driver.database, session) for session in sessions if session != current]
    if not summaries:
        raise UsageError("This repository has no other session.")
    rows = [
        (
            f"{s.started:%m-%d %H:%M}  {clip(s.task, 40)}",
            f"{s.status} · {figures.amount(s.spend)} · {s.session}",
            s.session,
        )
        for s in summaries
    ]
    return await pick(driver.screen.app, "Resume a session", rows)


async def new(driver: "Driver", _: str) -> None:
    await driver.open(None)
