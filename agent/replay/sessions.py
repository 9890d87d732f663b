"""Re-renders one of our own sessions: its facts are kept, and what was decided about them is decided anew."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from agent.context.folding import DoesNotFitError, forced_fold, next_fold
from agent.context.shaping import Arrival, shape
from agent.context.transcript import Transcript
from agent.core.outcome import split_lines
from agent.core.policy import Policy
from agent.engine.inputs.prefix import configure
from agent.events import Billed, Configured, Event, Folded, Observation, SessionStarted, ToolResult
from agent.replay.score import Turn
from agent.tools.registry import mounted_tools

# These folds had causes outside the journal, so a replay repeats them where they fell.
_OUTSIDE_REASONS = ("overflow", "reconfigured", "requested", "cache_expired")
_WORDING_SWITCHES = ("slim_system_prompt", "slim_tool_definition", "edit_lists")


def recorded_turns(events: Sequence[Event]) -> Iterator[Turn]:
    transcript = Transcript()
    folded = False
    own_start = _own_start(events)
    for index, event in enumerate(events):
        if isinstance(event, Billed) and event.purpose == "step":
            if index > own_start:
                yield Turn(transcript.request(), _edits_after(events, index), folded)
            folded = False
        if isinstance(event, Folded):
            folded = True
        transcript.apply(event)


def session_turns(
    events: Sequence[Event], policy: Policy, load: Callable[[str], str | None]
) -> Iterator[Turn]:
    transcript = Transcript()
    folded = False
    own_start = _own_start(events)
    first = next(event for event in events if isinstance(event, Configured))
    for index, event in enumerate(events):
        match event:
            case Configured() if policy != first.policy:
                transcript.apply(_under(event, policy))
            case ToolResult() | Observation():
                transcript.apply(_reshaped(transcript, event, load))
            case Folded():
                if event.reason == "restart":
                    transcript.apply(replace(event, blocks_kept=len(transcript.layers)))
                elif event.reason in _OUTSIDE_REASONS:
                    folded |= _fold(transcript, partial(forced_fold, transcript, event.reason))
            case Billed(purpose="step"):
                folded |= _fold(transcript, partial(next_fold, transcript))
                if index > own_start:
                    yield Turn(transcript.request(), _edits_after(events, index), folded)
                folded = False
                transcript.apply(event)
            case _:
                transcript.apply(event)


def _own_start(events: Sequence[Event]) -> int:
    """The requests before a fork's first event belong to the session that it came from."""
    return max((place for place, event in enumerate(events) if isinstance(event, SessionStarted)), default=0)


def _fold(transcript: Transcript, decide: Callable[[], Folded | None]) -> bool:
    """A prompt that could not have been sent is still counted, which is what a comparison wants."""
    try:
        fold = decide()
    except DoesNotFitError:
        return False
    if fold:
        transcript.apply(fold)
    return fold is not None


def _under(configured: Configured, policy: Policy) -> Configured:
    old = configured.policy
    if all(getattr(old, switch) == getattr(policy, switch) for switch in _WORDING_SWITCHES):
        return replace(configured, policy=policy)
    worded = configure(configured.kind, configured.model, policy, mounted_tools(configured))
    return replace(configured, policy=policy, system=worded.system, tools=worded.tools)


def _reshaped(transcript: Transcript, event: Arrival, load: Callable[[str], str | None]) -> Arrival:
    if not event.shown:
        return event
    stored = load(event.handle)
    outcome = event.outcome
    policy = transcript.policy
    if stored is None or stored == outcome.text:
        return shape(transcript, event)
    outcome = replace(outcome, raw=stored)
    if isinstance(event, ToolResult) and not policy.compact_tool_result and event.traits.shortens_output:
        # A result that was recorded whole already holds its output.
        outcome = outcome if stored in outcome.text else replace(outcome, parts=(stored,))
    return shape(transcript, replace(event, outcome=outcome))


def _edits_after(events: Sequence[Event], index: int) -> list[list[str]]:
    """The old lines of each patch that landed in the step billed at `index`."""
    edits = []
    for position in range(index + 1, len(events)):
        event = events[position]
        if isinstance(event, Billed):
            break
        if isinstance(event, ToolResult) and event.outcome.edits:
            edits += [[line.strip() for line in lines] for lines in _old_lines(event)]
    return edits


def _old_lines(result: ToolResult) -> list[list[str]]:
    """An edit in a list need not quote what it replaces, so its diff is asked. A rename needs no sight."""
    arguments = result.call.arguments
    listed = arguments.get("edits") or arguments.get("changes") or []
    if any(fields.get("all") for fields in [arguments, *listed]):
        return []
    if not listed:
        return [split_lines(arguments["old"])] if arguments.get("old") else []
    hunks = [hunk for edit in result.outcome.edits for hunk in edit.diff.split("\n@@ ")[1:]]
    removed = [[line[1:] for line in split_lines(hunk)[1:] if line.startswith("-")] for hunk in hunks]
    return [lines for lines in removed if lines]
