"""How each runner is told to run only some tests."""

import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path, PurePath

_TAKES_VALUE = re.compile(
    r"-[kmpcoWnrstjRELC]|--(?:deselect|ignore|ignore-glob|rootdir|confcutdir|basetemp|cov|cov-config|cov-report|tb"
    r"|junit-?xml|maxfail|config|project|root|dir|import|require|test-name-pattern|test-reporter|testNamePattern"
    r"|test|tests|bin|package|features|skip|test-dir|settings|parallel|tag|exclude-tag)"
    r"|-(?:run|skip|count|timeout|tags|bench|coverpkg)"
)


@dataclass
class Call:
    """The runner's arguments from the test command, and the filter's words by kind."""

    root: Path
    arguments: list[str]
    """As written, with their quotes."""
    words: list[str]
    options: list[str] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        for previous, word in zip(["", *self.words], self.words, strict=False):
            if word.startswith("-") or _TAKES_VALUE.fullmatch(previous):
                self.options.append(word)
            elif self.is_path(word):
                self.paths.append(word)
            else:
                self.names.append(word)

    def is_path(self, word: str) -> bool:
        path = word.partition("::")[0].partition("[")[0]
        looks_so = re.search(r"\.(?:py|[cm]?[jt]sx?|go|rs|java|kt)$|^\./|\.\.\.$|^[a-z_]+/", path)
        return bool(looks_so) or (0 < len(path) < 200 and (self.root / path).exists())

    def without(self, is_target: Callable[[str], bool]) -> list[str]:
        """The arguments, less the targets that the filter's own replace."""
        pairs = zip(["", *self.arguments], self.arguments, strict=False)
        return [
            word
            for previous, word in pairs
            if word.startswith("-") or _TAKES_VALUE.fullmatch(previous) or not is_target(word.strip("'\""))
        ]


def _quoted(*words: str) -> list[str]:
    return [shlex.quote(word) for word in words]


def _by_path_and_name(call: Call, flag: str, pattern: str) -> list[str]:
    by_name = [flag, pattern] if call.names else []
    return [*_kept(call), *_quoted(*call.options, *by_name, *call.paths)]


def _kept(call: Call) -> list[str]:
    return call.without(call.is_path) if call.paths else call.arguments


def _pytest(call: Call) -> list[str]:
    # -k matches one part of an id at a time. A parameter is left whole.
    names = []
    for name in call.names:
        test, bracket, parameters = name.partition("[")
        names.append(re.sub(r"::|\.(?=[A-Za-z_])", " and ", test) + bracket + parameters)
    is_expression = {"and", "or", "not"} & set(names)
    return _by_path_and_name(call, "-k", (" " if is_expression else " or ").join(names))


def _javascript(call: Call) -> list[str]:
    return _by_path_and_name(call, "-t", _title_pattern(call))


def _title_pattern(call: Call) -> str:
    title = re.split(" [>\u203a] ", " ".join(call.names))[-1]
    return re.sub(r"[()\[\]{}.*+?^$\\]", r"\\\g<0>", title)


def _node(call: Call) -> list[str]:
    # Options after a file would be taken for files.
    by_name = [f"--test-name-pattern={_title_pattern(call)}"] if call.names else []
    return [*_quoted(*call.options, *by_name), *_kept(call), *_quoted(*call.paths)]


def _dotted(path: str) -> str:
    """A Python test's path or pytest id, as unittest spells it."""
    module = re.sub(r"\.py(?=::|$)", "", path.removeprefix("./"))
    return module.replace("/", ".").replace("::", ".")


def _each_with(flag: str, values: list[str]) -> list[str]:
    return [word for value in values for word in (flag, value)]


def _django(call: Call) -> list[str]:
    names = [name.replace("::", ".") for name in call.names]
    labels = [name for name in names if "." in name and not name[0].isupper()]
    patterns = _each_with("-k", [name for name in names if name not in labels])
    labels += [path if (call.root / path).is_dir() else _dotted(path) for path in call.paths]
    kept = call.without(lambda _: True) if labels else call.arguments
    return [*kept, *_quoted(*labels, *call.options, *patterns)]


def _unittest(call: Call) -> list[str]:
    names = [name.replace("::", ".") for name in call.names]
    # Class.method lacks the module that an id starts with.
    ids = [name for name in names if "." in name and not name[0].isupper()]
    patterns = _each_with("-k", [name for name in names if name not in ids])
    if "-s" in call.arguments:
        # The start folder need not be a package, so ids and paths become patterns for discovery.
        found = [_dotted(PurePath(path).name) for path in call.paths]
        folders = {PurePath(path).name for path in call.paths if (call.root / path).is_dir()}
        patterns += _each_with("-k", [name for name in (*ids, *found) if name not in folders])
        return [*call.arguments, *_quoted(*call.options, *patterns)]
    if len(call.paths) == 1 and (call.root / call.paths[0]).is_dir():
        return _quoted("discover", "-s", call.paths[0], *call.options, *patterns)
    ids += map(_dotted, call.paths)
    kept = [word for word in call.arguments if not ids or re.fullmatch(r"-[vqbcf]+|--\w+", word)]
    return [*kept, *_quoted(*call.options, *patterns, *ids)]


def _go(call: Call) -> list[str]:
    folders = [str(PurePath(path).parent) if path.endswith(".go") else path for path in call.paths]
    call.paths = [path if path.startswith((".", "/")) else f"./{path}" for path in folders]
    return _by_path_and_name(call, "-run", "|".join(call.names))


def _cargo(call: Call) -> list[str]:
    ours, _, harness = (" ".join(call.arguments) + " ").partition(" -- ")
    for_harness = {"--", "--nocapture", "--exact", "--ignored", "--include-ignored", "--show-output"}
    options = [word for word in call.options if word not in for_harness]
    names = call.names + [word for word in call.options if word in for_harness - {"--"}]
    for path in map(PurePath, call.paths):
        if path.parent.name == "tests":
            options += ["--test", path.stem]
        elif path.stem not in ("lib", "main", "src", "tests"):
            names.append(path.parent.name if path.stem == "mod" else path.stem)
    return [ours.strip(), *_quoted(*options), "--", *filter(None, [harness.strip()]), *_quoted(*names)]


def _java_tests(call: Call) -> list[str]:
    return [*(PurePath(path).stem for path in call.paths), *call.names]


def _maven(call: Call) -> list[str]:
    tests = ",".join(
        re.sub(r"((?:^|\.)[A-Z]\w*)\.([a-z]\w*).*", r"\1#\2", name) for name in _java_tests(call)
    )
    tests = re.sub(r"(^|,)([a-z]\w*)(?=,|$)", r"\1*#\2", tests)
    by_name = [f"-Dtest={tests}"] if tests else []
    return [*call.arguments, *_quoted(*call.options, *by_name)]


def _gradle(call: Call) -> list[str]:
    return [*call.arguments, *_quoted(*call.options, *_each_with("--tests", _java_tests(call)))]


def _ctest(call: Call) -> list[str]:
    names = [*call.names, *call.paths]
    by_name = ["-R", "|".join(names)] if names else []
    return [*call.arguments, *_quoted(*call.options, *by_name)]


def after_dashes(call: Call) -> list[str]:
    dashes = [] if "--" in call.arguments else ["--"]
    return [*call.arguments, *dashes, *_quoted(*call.words)]


def appended(call: Call) -> list[str]:
    return [*call.arguments, *_quoted(*call.words)]


RUNNERS: dict[str, Callable[[Call], list[str]]] = {
    "pytest": _pytest,
    "unittest": _unittest,
    "django": _django,
    "jest": _javascript,
    "vitest": _javascript,
    "node": _node,
    "go": _go,
    "cargo": _cargo,
    "mvn": _maven,
    "gradle": _gradle,
    "ctest": _ctest,
    "tox": after_dashes,
}
