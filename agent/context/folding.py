"""Decides when old steps give way to the task state, and how deep the cut goes."""

from collections.abc import Callable
from dataclasses import replace

from agent.context.layer import PROSE_TOKENS, write_layer
from agent.context.retention import live_tokens, retain
from agent.context.transcript import Transcript
from agent.core.errors import FarthingError
from agent.core.tokens import count_tokens
from agent.events import Folded, FoldReason

# A fold loses detail, so an optional one must free at least this many tokens, and this share.
_LEAST_FREED = 1000
_LEAST_SHARE = 0.15
# A forced fold aims this far below the limit, or the next step would force another.
_HEADROOM = 0.7
# A message that has taken fewer steps is likely to end soon, and its end is the better place to fold.
_SHORT_MESSAGE_STEPS = 8


class DoesNotFitError(FarthingError):
    """No fold brings the prompt under its limit."""

    exit_code = 3


def prompt_limit(transcript: Transcript) -> int | None:
    """The largest prompt allowed, as the provider counts it."""
    policy = transcript.policy
    window = transcript.configured.model.context_window
    room = window and window - min(policy.max_completion_tokens_per_turn, max(window // 8, 1))
    return min(filter(None, (room, policy.max_prompt_tokens_per_turn)), default=None)


def check_room(transcript: Transcript, words: str) -> None:
    """The user's words are never dropped, so a message that cannot fit must not enter the session."""
    limit = prompt_limit(transcript)
    kept = transcript.render(transcript.opening.only_lasting(), [], []).tokens
    size = kept + sum(count_tokens(entry.text) for entry in transcript.state.lasting) + count_tokens(words)
    if limit and transcript.calibration.provider_tokens(size) > limit:
        raise DoesNotFitError(
            f"With this message the prompt could not be less than about {size:,} tokens, and the limit is "
            f"{limit:,}. Shorten it, or raise the model's context_window or max_prompt_tokens_per_turn."
        )


def next_fold(transcript: Transcript, idle_seconds: float = 0) -> Folded | None:
    """The fold that is due before the next request, if any."""
    policy = transcript.policy
    size = transcript.request().tokens
    limit = prompt_limit(transcript)
    if limit and transcript.calibration.provider_tokens(size) > limit:
        return _fold_under(transcript, transcript.calibration.our_tokens(limit), "window")
    if not policy.context_summary or len(transcript.steps) <= policy.keep_steps:
        return None
    if policy.fold == "always" or (
        policy.fold == "periodic" and len(transcript.steps) >= policy.keep_steps + policy.fold_every
    ):
        return _plan(transcript, "policy")
    if policy.context_slim_threshold and size > policy.context_slim_threshold:
        room = policy.context_slim_threshold // 2
        fold = _plan(transcript, "threshold", code_tokens=min(policy.state_code_tokens, room))
        if _freed(fold) >= size * _LEAST_SHARE:
            return fold
    lifetime = transcript.calibration.cache_seconds(transcript.configured.model)
    if lifetime and idle_seconds > lifetime and _worthwhile(fold := _plan(transcript, "cache_expired")):
        return fold
    return _priced(transcript) if policy.fold == "priced" else None


def forced_fold(transcript: Transcript, reason: FoldReason) -> Folded:
    """A fold for an outside reason. With nothing to gain, it records the break and drops no step."""
    size = transcript.request().tokens
    if reason == "overflow":
        return _fold_under(transcript, size - 1, reason)
    wanted = transcript.policy.context_summary or reason == "requested"
    if wanted and len(transcript.steps) > transcript.policy.keep_steps:
        fold = _plan(transcript, reason)
        if _freed(fold) > 0:
            return fold
    return Folded(reason, 0, len(transcript.layers), (), size, size)


def _priced(transcript: Transcript) -> Folded | None:
    """How many requests remain is unknown, so what has happened so far stands in for what will."""
    policy = transcript.policy
    state = transcript.state
    steps_in_message = state.step - state.opened_at
    if policy.fold_between_messages and state.opened_at and steps_in_message < _SHORT_MESSAGE_STEPS:
        if steps_in_message:
            return None
        # The conversation is taken to be half way, and each dropped token is spared all that is to come.
        return _best_fold(transcript, 1, lambda step: state.step)
    # Within a task, fold once the tokens that could have gone have cost as much to carry as the rewrite will.
    through = state.step - policy.keep_steps
    return _best_fold(transcript, policy.keep_steps, lambda step: through - step + 1)


def _best_fold(
    transcript: Transcript, keep_steps: int, requests_spared: Callable[[int], int]
) -> Folded | None:
    """`requests_spared` says how many times a dead token of a given step would be carried."""
    policy = transcript.policy
    blocks = transcript.blocks
    through = transcript.state.step - keep_steps
    carry, fresh = transcript.calibration.rates(
        transcript.configured.model.prices, transcript.request().tokens
    )
    live = live_tokens(transcript.state, through, policy)
    penalty = policy.fold_patience * (fresh - carry)
    # The newest step is read anew with or without a fold.
    kept = sum(transcript.block_tokens(block) for block in blocks[:-1] if block.step > through)
    gain = -penalty * (PROSE_TOKENS + kept)
    best = None
    best_gain = 0.0
    # Leaving the first blocks alone saves rewriting their code, so every starting point is weighed.
    for index, block in reversed(list(enumerate(blocks))):
        if block.step <= through:
            dead = max(transcript.block_tokens(block) - live[block.step], 0)
            moved = live[block.step] + (live[0] if index == 0 else 0)
            gain += dead * carry * requests_spared(block.step) - moved * penalty
            if gain > best_gain:
                best = index
                best_gain = gain
    if best is None:
        return None
    fold = _plan(transcript, "price", keep_steps, blocks_kept=best)
    return fold if _worthwhile(fold) else None


def _worthwhile(fold: Folded) -> bool:
    return _freed(fold) >= max(_LEAST_FREED, fold.tokens_before * _LEAST_SHARE)


def _freed(fold: Folded) -> int:
    return fold.tokens_before - fold.tokens_after


def _fold_under(transcript: Transcript, limit: int, reason: FoldReason) -> Folded:
    """Gives up code first, then whole steps, and the newest step only if nothing else will do."""
    policy = transcript.policy
    size = transcript.request().tokens
    if not policy.context_summary:
        raise DoesNotFitError(
            f"The prompt (about {size:,} tokens) does not fit, and this policy never folds. "
            "Resume with --set context_summary=true."
        )
    most = min(policy.keep_steps, len(transcript.steps) - (0 if transcript.layers else 1))
    smallest = size
    for keep, ceiling in [
        *((k, limit * _HEADROOM) for k in range(most, 1, -1)),
        (2, limit),
        (1, limit),
        (0, limit),
    ]:
        if keep > most:
            continue
        bare = _plan(transcript, reason, keep_steps=keep, code_tokens=0)
        smallest = min(smallest, bare.tokens_after)
        if bare.tokens_after <= ceiling:
            # Even a tight fold keeps some code: half of what room there is.
            room = max(limit * _HEADROOM - bare.tokens_after, (limit - bare.tokens_after) / 2)
            fuller = _plan(transcript, reason, keep, min(policy.state_code_tokens, int(room)))
            return fuller if fuller.tokens_after <= limit else bare
    raise DoesNotFitError(
        f"The prompt does not fit: folded as far as it goes it has about {smallest:,} tokens, and there is "
        f"room for {min(limit, smallest - 1):,}. Shorten the task, or raise the model's context_window or "
        "max_prompt_tokens_per_turn."
    )


def _plan(
    transcript: Transcript,
    reason: FoldReason,
    keep_steps: int | None = None,
    code_tokens: int | None = None,
    blocks_kept: int = 0,
) -> Folded:
    policy = transcript.policy
    state = transcript.state
    through = state.step - (policy.keep_steps if keep_steps is None else keep_steps)
    if code_tokens is not None:
        policy = policy.model_copy(update={"state_code_tokens": code_tokens})
    code = retain(state, transcript.dropped_by(blocks_kept, through), through, policy)
    layer = write_layer(state, transcript.covered(blocks_kept), through, code, policy)
    fold = Folded(reason, through, blocks_kept, layer)
    after = transcript.render(*transcript.after(fold))
    return replace(fold, tokens_before=transcript.request().tokens, tokens_after=after.tokens)
