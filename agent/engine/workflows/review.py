"""Reviews one part of a change. It ends with findings that can be read, at places that exist."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import cast

from agent.code.source_file import open_source
from agent.core.clipping import clip
from agent.core.errors import ToolError
from agent.core.findings import ReviewFinding, Severity
from agent.engine.runtime import Runtime
from agent.engine.workflows.base import Stop, Workflow
from agent.events import Reply

# Models dress the asked-for form in bullets, emphasis and code marks, and give ranges for lines.
_PLACE = r"\s*(?:[-*•]\s+|\d+[.)]\s+)?[`*]*(?P<path>[^\s`*:][^`*:]*):(?P<line>\d{1,9})(?:[-\u2013:,]\d+)*"
_FINDING = re.compile(
    _PLACE + r"[\s`*:\[(\u2013\u2014-]+(?P<severity>high|medium|low)\b[\s*:\])\u2013\u2014-]*(?P<text>.*)",
    re.IGNORECASE,
)
_BEGINS_WITH_PLACE = re.compile(r"\s*(?:[-*•]\s+|\d+[.)]\s+)?[`*]*[^\s`*:]+\.\w+:\d")
_NONE_FOUND = re.compile(r"^\W*no findings\W*$", re.IGNORECASE | re.MULTILINE)


class Review(Workflow):
    """Reads the model's answer as findings, and hands it back once if that fails."""

    tool_groups = ("read", "git")
    tools_can_be_chosen = False
    read_only = True
    is_delegated = True

    def __init__(self, runtime: Runtime, deleted: Collection[str] = ()):
        """A finding may be about a `deleted` file, at any line."""
        super().__init__(runtime)
        self.findings: list[ReviewFinding] = []
        self._deleted = deleted
        self._has_handed_back = False

    async def after_answer(self) -> Stop | None:
        recorder = self.runtime.recorder
        answer = next(event.text for event in reversed(recorder.events) if isinstance(event, Reply))
        findings, is_readable = read_findings(recorder.redact(answer))
        if is_readable or findings:
            self.findings = [self._located(finding) for finding in findings]
        misplaced = [f"{each.path}:{each.line}" for each in self.findings if not each.place_exists]
        if (misplaced or not is_readable) and not self._has_handed_back:
            self._has_handed_back = True
            recorder.notify("review_places" if is_readable else "review_form", places=", ".join(misplaced))
            return None
        if is_readable:
            return Stop("done")
        return Stop("provider_error", f"The model's answer is no list of findings: {clip(answer, 300)}")

    def _located(self, finding: ReviewFinding) -> ReviewFinding:
        if finding.path in self._deleted:
            return finding
        paths = self.runtime.workspace.paths
        try:
            file = paths.for_reading(finding.path)
            with open_source(file, finding.path) as source:
                exists = 1 <= finding.line <= max(source.line_count, 1)
        except ToolError:
            return replace(finding, place_exists=False)
        return replace(finding, path=paths.name(file), place_exists=exists)


def read_findings(answer: str) -> tuple[list[ReviewFinding], bool]:
    """The findings, and whether they are all that the answer holds. Silence is never taken for approval."""
    findings: list[ReviewFinding] = []
    has_stray_place = False
    for line in answer.splitlines():
        if found := _FINDING.fullmatch(line):
            severity = cast(Severity, found["severity"].lower())
            findings.append(ReviewFinding(found["path"], int(found["line"]), severity, found["text"].strip()))
        elif _BEGINS_WITH_PLACE.match(line):
            has_stray_place = True
        elif findings and line.strip() and not line.lstrip().startswith("```"):
            findings[-1] = replace(findings[-1], text=f"{findings[-1].text} {line.strip()}".lstrip())
    says_something = bool(findings or _NONE_FOUND.search(answer))
    return findings, says_something and not has_stray_place
