"""A review as people read it."""

from agent.core.display import counted
from agent.events import Reviewed
from agent.ledger.reports.markdown import prose


def verdict(review: Reviewed) -> str:
    if not (review.files or review.not_reviewed):
        return f"Nothing to review: no file is among {review.title}."
    found = counted(len(review.findings), "finding") if review.findings else "no findings"
    parts = f" in {review.parts} parts" if review.parts > 1 else ""
    done = f"Reviewed {counted(len(review.files), 'file')}{parts}: {found}."
    return f"The review is incomplete. {review.problem} {done}" if review.problem else done


def omissions(review: Reviewed) -> list[str]:
    """One line for each reason, which names every file."""
    by_reason: dict[str, list[str]] = {}
    for path, reason in review.not_reviewed.items():
        by_reason.setdefault(reason, []).append(path)
    return [f"Not reviewed ({reason}): {', '.join(paths)}" for reason, paths in by_reason.items()]


def review_text(review: Reviewed) -> str:
    """Each finding begins with path:line, which editors and terminals can follow."""
    return "\n".join([*map(str, review.findings), *omissions(review), verdict(review)])


def review_markdown(review: Reviewed) -> str:
    blocks = [f"### {prose(f'Review of {review.title}')}"]
    for number, finding in enumerate(review.findings, 1):
        place = prose(f"`{finding.place}`")
        blocks.append(f"{number}. **{finding.severity}** {place}: {prose(finding.text)}")
    blocks += map(prose, [*omissions(review), verdict(review)])
    return "\n\n".join(blocks) + "\n"
