"""Cuts a change down to the parts that the tests need."""

from collections.abc import Awaitable, Callable, Iterator

from agent.code.ranking.pieces import File
from agent.code.syntax.errors import new_syntax_error
from agent.engine.workflows.proposing.splicing import Texts
from agent.tools.editing.differences import Run, changed_runs, whole_lines

_MOST_RUNS = 5

_Hunk = tuple[str, Run]


def size(texts: Texts, original: Callable[[str], File]) -> int:
    """Lines removed and added."""
    return sum(
        run.old_end - run.old_start + run.new_end - run.new_start for _, run in _hunks(texts, original)
    )


async def shrink(
    texts: Texts, original: Callable[[str], File], passes: Callable[[Texts], Awaitable[bool]]
) -> Texts:
    """Leaves out one hunk at a time. A model tends to tidy up whatever it rewrites."""
    kept = _hunks(texts, original)
    for hunk in kept[:_MOST_RUNS]:
        others = [each for each in kept if each != hunk]
        smaller = _with_only(others, texts, original)
        parses = not any(new_syntax_error(path, original(path).text, text) for path, text in smaller.items())
        if others and parses and await passes(smaller):
            kept = others
    return _with_only(kept, texts, original)


def parts_of(texts: Texts, original: Callable[[str], File]) -> Iterator[Texts]:
    """For a change that fails. A model may mend one line, and spoil or forget another."""
    hunks = _hunks(texts, original)
    written = [(path, run) for path, run in hunks if run.new_end > run.new_start]
    if 1 < len(written) < len(hunks):
        yield _with_only(written, texts, original)
    if len(hunks) > 1:
        for hunk in written[:_MOST_RUNS]:
            yield _with_only([hunk], texts, original)


def _hunks(texts: Texts, original: Callable[[str], File]) -> list[_Hunk]:
    return [
        (path, run)
        for path, text in texts.items()
        for run in changed_runs(whole_lines(original(path).text), whole_lines(text))
    ]


def _with_only(hunks: list[_Hunk], texts: Texts, original: Callable[[str], File]) -> Texts:
    lines = {path: whole_lines(original(path).text) for path, _ in hunks}
    for path, run in reversed(hunks):
        lines[path][run.old_start : run.old_end] = whole_lines(texts[path])[run.new_start : run.new_end]
    return {path: "".join(own) for path, own in lines.items()}
