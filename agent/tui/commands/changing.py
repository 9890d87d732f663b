"""Commands that change the session, or open another. They wait for a run to end."""

import re
from dataclasses import replace
from typing import cast, get_args

from agent.core.display import bill_line, counted, money
from agent.core.errors import UsageError
from agent.core.policy import load_policy, shipped_policies
from agent.ledger.reports.review import review_text
from agent.models.connect import describe
from agent.models.selection import choose_model
from agent.settings.load import policy_argument
from agent.settings.schema import Effort
from agent.tui.chat import Chat
from agent.tui.commands.history import warn_of_what_remains
from agent.tui.first_run import Pick, choose, connect_first
from agent.tui.questions import accept_rewrite
from agent.tui.widgets.commit_form import edit_message
from agent.tui.widgets.picker import pick

_UNITS = {"k": 1000, "m": 1_000_000}
_COST = re.compile(r"\$(\d{1,9}(?:\.\d*)?|\.\d+)|(\d{0,9}\.\d+)")
_TOKENS = re.compile(r"(\d{1,9}(?:\.\d+)?)([km])|(\d{4,12})")


async def model(chat: Chat, argument: str) -> None:
    name, _, address = argument.partition(" ")
    settings = chat.settings
    if name:
        chosen: Pick | None = Pick(name, address.strip() or settings.api_base)
    else:
        chosen = await choose(chat.screen, settings)
    if chosen is None:
        return
    if not chat.connected:
        await connect_first(chat, chosen)
        return
    controls = chat.controls
    settings = settings.model_copy(update=vars(chosen))
    now = chat.session.transcript.configured
    if (chosen.model, chosen.api_base) == (now.model.name, controls.settings.api_base):
        chat.screen.conversation.say(f"The model is {chosen.model} already.")
        return
    after = replace(now, model=describe(choose_model(settings).name, settings))
    rewrite = controls.rewrite("reconfigured", after)
    if await accept_rewrite(chat.screen, f"Switch to {chosen.model}", rewrite):
        chat.screen.activity.show("Connecting")
        await controls.switch_model(chosen.model, chosen.api_base)


async def effort(chat: Chat, argument: str) -> None:
    now = chat.session.transcript.configured.model.sampling.get("reasoning_effort", "default")
    choices = [(level, "in use" if level == now else "", level) for level in get_args(Effort)]
    chosen = argument.strip().lower() or await pick(chat.screen.app, "How much should it reason?", choices)
    if not chosen:
        return
    if chosen not in get_args(Effort):
        raise UsageError(f"The levels of effort are: {', '.join(get_args(Effort))}.")
    level = cast(Effort, chosen)
    if await accept_rewrite(chat.screen, f"Change to {level}", chat.controls.effort_rewrite(level)):
        await chat.controls.set_effort(level)
        sent = chat.session.transcript.configured.model.sampling.get("reasoning_effort")
        chat.screen.conversation.say(f"The effort is {sent}." if sent else "The provider sets the effort.")


async def policy(chat: Chat, name: str) -> None:
    controls = chat.controls
    shipped = [(f"{each:<13}", load_policy(each).description, each) for each in shipped_policies()]
    if not (chosen := name or await pick(chat.screen.app, "Choose a policy", shipped)):
        return
    chosen = policy_argument(chosen, chat.directory)
    after = controls.under(controls.policy_named(chosen))
    if after.policy == chat.session.transcript.configured.policy:
        chat.screen.conversation.say(f"The policy is {after.policy.name} already.")
        return
    rewrite = controls.rewrite("reconfigured", after)
    if await accept_rewrite(chat.screen, f"Switch to {after.policy.name}", rewrite):
        controls.switch_policy(chosen)


async def plan(chat: Chat, task: str) -> None:
    chat.controls.set_planning(bool(task) or not chat.controls.planning)
    if task:
        await chat.run(task)


async def compact(chat: Chat, _: str) -> None:
    rewrite = chat.controls.rewrite("requested")
    if rewrite.tokens_after >= rewrite.tokens_before:
        chat.screen.conversation.say("A fold would not make the prompt any smaller yet.")
    elif await accept_rewrite(chat.screen, "Fold now", rewrite):
        chat.controls.compact()


async def budget(chat: Chat, argument: str) -> None:
    controls = chat.controls
    cap = argument.lower().replace(",", "")
    if cap == "off":
        controls.set_caps(None, None)
    elif (cost := _COST.fullmatch(cap)) and (dollars := float(cost[1] or cost[2])):
        controls.set_caps(dollars, controls.settings.max_tokens)
    elif (size := _TOKENS.fullmatch(cap)) and (count := _tokens(size)):
        controls.set_caps(controls.settings.max_cost, count)
    elif cap:
        raise UsageError("Give dollars or tokens above zero: /budget $0.50, /budget 200k, or /budget off.")
    now = controls.budget
    caps = []
    if now.max_cost:
        caps.append(money(now.max_cost))
    if now.max_tokens:
        caps.append(f"{now.max_tokens:,} tokens")
    if caps:
        chat.screen.conversation.say(f"Each message may spend up to {' and '.join(caps)}.")
    else:
        chat.screen.conversation.say("No cap. Set one: /budget $0.50, or /budget 200k.")


def _tokens(size: re.Match[str]) -> int:
    number, unit, whole_number = size.groups()
    if whole_number:
        return int(whole_number)
    return int(float(number) * _UNITS[unit])


async def review(chat: Chat, base: str) -> None:
    reviewed, result = await chat.session.review(base.strip() or None)
    say = chat.screen.conversation.say
    if result.turns:
        say(f"{counted(result.turns, 'turn')} · {bill_line(result.usage, result.cost)}")
    elif not reviewed.parts:
        say(review_text(reviewed))
    if result.exit_code:
        chat.hand_back_inbox()


async def undo(chat: Chat, _: str) -> None:
    session = chat.session
    say = chat.screen.conversation.say
    restored, redone = session.undo()
    warn_of_what_remains(chat, restored)
    if restored.applied or restored.moves:
        say(f"Another /undo {'takes' if redone else 'brings'} the agent's changes back.")
    elif not restored.clashes:
        say("Nothing to undo: no file has changed since your last message.")


async def commit(chat: Chat, message: str) -> None:
    proposal = chat.session.propose_commit()
    if chosen := message or await edit_message(chat.screen.app, proposal.message, proposal.line_counts):
        chat.session.commit(chosen)


async def retry(chat: Chat, _: str) -> None:
    if not chat.connected:
        await chat.open(chat.resume)
    elif chat.session.transcript.state.open_request:
        await chat.run(None)
    else:
        raise UsageError("There is no unfinished task to go on with.")


async def new(chat: Chat, _: str) -> None:
    await chat.open(None)
