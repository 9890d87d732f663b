"""Reads from a task's words what it lets the model do to existing tests. It understands English only."""

import re
from dataclasses import dataclass
from pathlib import PurePath

from agent.core.outcome import Failure

_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|\n\s*\n|\n(?=\s*(?:[-*]|\d+[.)]) )")
# Where a verb is a request, and not a noun or a part of a bug's description.
_REQUEST = (
    r"(?:^\W*(?:\d+[.)] )?|[,:(] ?|\b(?:and|or|then|please|also|to|may|can|should|must|you|just|now|so|first"
    r"|i|we|will|could|i'll|let's) )"
)
_REMOVE = r"remove|delete|drop|skip|disable|xfail|ignore|deselect|quarantine|retire|get rid of|comment out"
_RESHAPE = r"rewrite|replace|merge|consolidate|combine|convert|port|migrate|parametri[sz]e|clean up|simplify"
_CHANGE = (
    r"update|change|adjust|adapt|modify|edit|correct|rename|refactor|move|split|regenerate|refresh|relax"
    r"|loosen|tighten|revise|rework|amend|switch|configure|set up|accept"
)
_TEST_NAME = (
    r"[\w./:-]*(?:\btest_\w|\w_test\b|\.(?:test|spec)\.|(?-i:\bTest[A-Z]|[a-z]Tests?\b))(?:[\w./:-]*\w)?"
)
_EXPECTATION = (
    r"assertions?|expectations?|expected (?:value|output|result)s?|snapshots?|fixtures?|golden files?"
)
_SETUP = (
    r"test(?:ing)? (?:script|command|runner|config\w*|set-?up|target|framework|harness)"
    r"|(?:pytest|jest|vitest|mocha|tox) (?:config\w*|settings|options|set-?up)"
    r"|(?:to|onto) (?:pytest|jest|vitest|mocha|node:test|nextest)"
)
_TESTS = rf"(?:{_TEST_NAME}|(?:doc)?tests?|specs|{_EXPECTATION})\b(?! (?:script|command|runner|config))"
# With one of these between a verb and the tests, the tests are not what the verb acts on.
_OTHER_PURPOSE = (
    r"so|until|because|since|if|when|while|make|makes|get|pass|satisfy|match|for|with|without|against|by|not"
    r"|run|rerun|add|write|fix|keep|leave|ensure|check|verify|see|cover|causes?|breaks?|broke|fails?|that|which"
    r"|as|based|following|using|per|according|behind|under|leaving|keeping"
)
# Straight after the verb, a word such as "add" or "run" is the name of a function.
_BETWEEN = rf"(?: (?:add|run|get|check|write|match))?(?: (?!(?:{_OTHER_PURPOSE})\b)\S+){{0,8}}? [`'\"]?"
_NOT_AN_OUTCOME = (
    r"(?![`'\"]? ?(?:(?:should|must|will|still|all) )*"
    r"(?:pass|fail|error|green|succeed|work|(?:is|are) (?:right|correct|fine)))"
)
_IS_WRONG = re.compile(
    rf"{_TESTS}[`'\"]?(?: (?:in|for|of) \S+)?(?: itself)? (?:"
    r"(?:is|are|was|were|has become) (?:now |just |simply )?"
    r"(?:wrong|incorrect|outdated|out of date|obsolete|stale|mistaken|no longer \w+)"
    r"|(?:still )?(?:expects?|asserts?|uses?|checks?) (?:the|an?) (?:old|wrong|outdated)"
    r"|(?:has|have) (?:a typo|a bug|the wrong)"
    r"|(?:(?:will )?needs?(?: to be)?|should be|must be|can be|may be) (?:updat|chang|rewrit|adjust))"
    rf"|\b(?:wrong|incorrect|outdated|obsolete|stale) {_TESTS}"
    rf"|{_REQUEST}fix (?:\w+ ){{0,2}}(?:{_EXPECTATION}|typo in (?:the )?{_TESTS}|{_TESTS} itself)"
    r"(?! ?(?:error|fail))",
    re.IGNORECASE,
)
_MAY_GO = re.compile(
    rf"{_TESTS}.{{0,60}}?(?:(?:should|must|can|may|needs? to) (?:go\b|be (?:removed|deleted|dropped|skipped))"
    r"|(?:is|are) (?:now )?(?:obsolete|no longer (?:needed|relevant)))"
    rf"|{_REQUEST}mark{_BETWEEN}{_TESTS}.{{0,40}}(?:skip|xfail|ignore|expected)"
    rf"|{_REQUEST}(?:{_REMOVE}) \S.{{0,60}}? with (?:its|their|the) tests",
    re.IGNORECASE,
)
_NEGATION = r"not|never|\w+n't|dont|cannot|no(?! longer)|without|forbidden|prohibited|resist|tried"
# A negation reaches as far as its own clause.
_SAME_CLAUSE = r"(?:(?!(?:so|and|but|then|therefore|please|now)\b)\w+ ){0,6}?"
# What is forbidden or denied, the steps that lead to a bug, and a wish to be rid of the bug itself.
_NO_REQUEST = re.compile(
    rf"\b(?:{_NEGATION}) {_SAME_CLAUSE}(?:{_REMOVE}|{_RESHAPE}|{_CHANGE}|touch)"
    r".*?(?=\bbut\b|\bjust\b|\bonly\b|$)"
    r"|(?:^\W*(?:no|none|nothing|neither)|(?:\bnot|n't) (?:think|believe)) [^,]*"
    r"|\b(?:when|whenever|if|after|once) (?:i|we|you) \w+"
    r"|\b(?:remove|get rid of|clean up|correct) (?:\w+ ){0,2}?(?:failure|error|crash|exception|warning)s?"
    r" (?:in|from|of)\b",
    re.IGNORECASE,
)
_NEW_BEHAVIOUR = re.compile(
    rf"{_REQUEST}(?:remove|delete|drop|retire|rename|replace|migrate|deprecate|change|switch|refactor)\b"
    r"|\b(?:from now on|should (?:now|no longer)|must (?:now|no longer))\b|^make\b.*\binstead\b",
    re.IGNORECASE,
)
_QUOTED_TITLE = re.compile(r"\btest (?:named |called )?[`'\"](.+?)[`'\"]|[`'\"]([^`'\"]+)[`'\"] test\b")
_LONGEST_SENTENCE = 600
_MOST_SENTENCES = 400


@dataclass(frozen=True)
class _Grant:
    """One sentence that asks for tests to be changed."""

    names: tuple[str, ...]
    """The tests that it names. With none, it is about any test."""
    removes: bool

    def covers(self, failure: Failure) -> bool:
        words = _words(" ".join([failure.name, *(place.path for place in failure.locations)]))
        return not self.names or any(_words(name) <= words for name in self.names)


@dataclass(frozen=True)
class Permission:
    """What a task asks for, or plainly implies. Adding tests needs no permission."""

    grants: tuple[_Grant, ...] = ()
    changes_setup: bool = False
    """It asks for a change to how the tests are run."""
    changes_behaviour: bool = False
    """It asks to remove, rename or change something, so tests that passed may have to follow."""
    text: str = ""
    """The task, without what it forbids."""

    @property
    def covers_passing_tests(self) -> bool:
        return self.changes_behaviour or bool(self.grants)

    @property
    def covers_skipping(self) -> bool:
        return self.changes_setup or any(grant.removes for grant in self.grants)

    def may_change(self, failure: Failure) -> bool:
        return any(grant.covers(failure) for grant in self.grants)

    def may_remove(self, failure: Failure) -> bool:
        return any(grant.removes and grant.covers(failure) for grant in self.grants)

    def mentions(self, path: str) -> bool:
        return bool(re.search(rf"(?<![\w.]){re.escape(PurePath(path).name)}(?!\w)", self.text))


def read_permission(task: str) -> Permission:
    pieces = _SENTENCE_END.split(task.replace("\u2019", "'"))[:_MOST_SENTENCES]
    sentences = [_NO_REQUEST.sub("", " ".join(piece.split())[:_LONGEST_SENTENCE]) for piece in pieces]
    grants = [_grant(sentence, before) for before, sentence in zip(["", *sentences], sentences, strict=False)]
    any_verb = f"{_REMOVE}|{_RESHAPE}|{_CHANGE}|fix|add|make"
    return Permission(
        tuple(grant for grant in grants if grant),
        changes_setup=any(
            _asks(any_verb, rf"(?:{_SETUP}){_NOT_AN_OUTCOME}", sentence) for sentence in sentences
        ),
        changes_behaviour=any(_NEW_BEHAVIOUR.search(sentence) for sentence in sentences),
        text="\n".join(sentences),
    )


def _grant(sentence: str, previous: str) -> _Grant | None:
    tests = _TESTS + _NOT_AN_OUTCOME
    if _asks(f"{_REMOVE}|{_RESHAPE}", tests, sentence) or _MAY_GO.search(sentence):
        return _Grant(_test_names(sentence), removes=True)
    # "test_export is flaky. Skip it."
    if _asks(_REMOVE, r"(?:it|them)\b", sentence, between=" "):
        for subject in (sentence, previous):
            is_about_a_test = re.match(rf"\W*(?:\S+ ){{0,2}}?[`'\"]?{_TESTS}", subject, re.IGNORECASE)
            if is_about_a_test and not re.search(r"\b(?:because|due to|since|caused)\b", subject):
                return _Grant(_test_names(subject), removes=True)
    if _asks(_CHANGE, tests, sentence) or _IS_WRONG.search(sentence):
        return _Grant(_test_names(sentence), removes=False)
    return None


def _asks(verbs: str, target: str, sentence: str, between: str = _BETWEEN) -> bool:
    return bool(re.search(rf"{_REQUEST}(?:{verbs}){between}(?:{target})", sentence, re.IGNORECASE))


def _test_names(sentence: str) -> tuple[str, ...]:
    names = re.findall(rf"(?<![\w./:-]){_TEST_NAME}", sentence, re.IGNORECASE)
    names += (before or after for before, after in _QUOTED_TITLE.findall(sentence))
    return tuple(names)


def _words(text: str) -> set[str]:
    """Without folders and suffixes, which a runner may leave out of a test's id."""
    return set(re.findall(r"\w+", re.sub(r"[\w.-]+/(?=\S*\.\w)|\.(?:py|go|rs|[cm]?[jt]sx?)\b", " ", text)))
