"""Layers the settings: defaults < user file < repository file < variables < flags."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from agent.core.config_files import read_toml, validate
from agent.core.errors import UsageError
from agent.core.policy import shipped_policies
from agent.settings.locations import REPOSITORY_CONFIG, config_folder
from agent.settings.schema import Settings
from agent.settings.setup import Setup, find_setup
from agent.settings.trust import is_harmless, is_trusted

_PREFIX = "FARTHING_"
_FLAG = "flag"
_ACCUMULATING = {
    *("allow", "ask", "deny", "allow_edits", "ask_edits", "protect", "hide", "hooks"),
    *("allow_network", "allow_hosts", "allow_private_hosts"),
}
_TABLES = {key for key, about in Settings.model_fields.items() if isinstance(about.default, dict)}
# A layer adds to these keys, where it replaces any other.
_COMBINED = _ACCUMULATING | _TABLES
_LISTS = {key for key, about in Settings.model_fields.items() if about.default == ()} | {"tools"}
_VARIABLES = {_PREFIX + key.upper(): key for key in Settings.model_fields if key not in _TABLES}


@dataclass(frozen=True)
class Loaded:
    """The settings in force, and where each came from."""

    settings: Settings
    sources: dict[str, str]
    """For every key: "default", a file, a variable or "flag". Several, where layers add up."""
    warnings: list[str]
    withheld: dict[str, Any]
    """The repository's settings that wait for trust."""
    setup: Setup = field(default_factory=Setup)

    @property
    def untrusted(self) -> dict[str, dict[str, Any]]:
        """All that waits for trust, by file."""
        config = {str(REPOSITORY_CONFIG): self.withheld} if self.withheld else {}
        return config | self.setup.withheld

    @property
    def given(self) -> frozenset[str]:
        """The keys that a flag or a variable set."""
        last_sources = {key: sources.rpartition(", ")[2] for key, sources in self.sources.items()}
        return frozenset(key for key, source in last_sources.items() if _is_explicit(source))

    def require_trusted_test(self) -> None:
        """Passing some other command than the repository's own would be a false green."""
        if "test" in self.withheld and not _is_explicit(self.sources["test"]):
            raise UsageError(
                f"{REPOSITORY_CONFIG} sets the test command {self.withheld['test']!r}, but is not trusted. "
                "Read the file and pass --trust, or give a command with --test."
            )


class _Layer(NamedTuple):
    """The values that one file, variable or flag gives."""

    source: str
    values: dict[str, Any]


def load_settings(root: Path, flags: Mapping[str, Any], trust: bool = False) -> Loaded:
    """`trust` accepts the repository's config for this run only."""
    user_file = config_folder() / "config.toml"
    repository_file = root / REPOSITORY_CONFIG
    user = _file_layer(user_file, base=user_file.parent)
    repository = _file_layer(repository_file, base=root)
    explicit = [*_variable_layers(), *_flag_layers(flags)]

    offered_hooks = repository.values.get("hooks", ())
    withheld = {}
    if repository.values and not (trust or is_trusted(root)):
        own, _ = _merge([user, *explicit])
        withheld = {
            key: value for key, value in repository.values.items() if not is_harmless(key, value, own)
        }
        for key in withheld:
            del repository.values[key]
    settings, sources = _merge([user, repository, *explicit])

    setup = find_setup(root, settings, offered_hooks, trust)
    if not setup.is_trusted and "hooks" in repository.values:
        # The file is as it was trusted, but a script that it runs is not.
        withheld["hooks"] = repository.values.pop("hooks")
    if setup.digest:
        imported = [_Layer(source, values) for source, values in setup.layers]
        settings, sources = _merge([user, *imported, repository, *explicit])
        settings = setup.guarding(settings, root)

    if _is_explicit(sources["policy"]):
        settings = settings.model_copy(update={"policy_by_directory": {}})

    warnings = [*_misspelt_variables(), *_no_break_spaces(settings, sources), *setup.warnings]
    # A withheld value that a flag would have replaced anyway is no loss.
    ignored = [key for key in withheld if key in _COMBINED or not _is_explicit(sources[key])]
    if ignored:
        warnings.append(
            f"{repository_file} is not trusted, so these settings are ignored: {', '.join(ignored)}. "
            "Read the file, then pass --trust to use them."
        )
    return Loaded(settings, sources, warnings, withheld, setup)


def expand(spelling: str) -> Path:
    """A path from the settings. Unlike Path.expanduser, this does not raise at an unknown ~name."""
    return Path(os.path.expanduser(spelling))  # noqa: PTH111


def policy_argument(name: str, directory: Path) -> str:
    """A file is looked for in the folder to work in first, and then where the program was started."""
    if name in shipped_policies():
        return name
    file = directory / expand(name)
    return str(file) if os.path.isfile(file) else name  # noqa: PTH113


def _is_explicit(source: str) -> bool:
    return source == _FLAG or source in _VARIABLES


def _checked(values: Mapping[str, Any], source: object) -> dict[str, Any]:
    return validate(Settings, values, source).model_dump(exclude_unset=True)


def _file_layer(path: Path, base: Path) -> _Layer:
    if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises in a folder that we may not enter
        return _Layer(str(path), {})
    if not path.is_file():
        raise UsageError(f"{path} is not a regular file.")
    values = _checked(read_toml(path), path)

    def anchored(policy: str) -> str:
        return policy if policy in shipped_policies() else str(base / expand(policy))

    if "policy" in values:
        values["policy"] = anchored(values["policy"])
    for folder, policy in values.get("policy_by_directory", {}).items():
        values["policy_by_directory"][folder] = anchored(policy)
    return _Layer(str(path), values)


def _variable_layers() -> Iterator[_Layer]:
    for name, key in _VARIABLES.items():
        if text := os.environ.get(name):
            value = _as_list(text) if key in _LISTS else text
            yield _Layer(name, _checked({key: value}, name))


def _as_list(text: str) -> list[Any]:
    """Items between commas, or a JSON array for items that hold commas themselves."""
    with suppress(ValueError):
        items = json.loads(text)
        if isinstance(items, list):
            return items
    return [item.strip() for item in text.split(",") if item.strip()]


def _flag_layers(flags: Mapping[str, Any]) -> Iterator[_Layer]:
    for key, value in flags.items():
        flag = "--" + key.replace("_", "-")
        yield _Layer(_FLAG, _checked({key: value}, flag))


def _misspelt_variables() -> Iterator[str]:
    for name in os.environ:
        if not name.startswith(_PREFIX) or name in _VARIABLES:
            continue
        if similar := get_close_matches(name, _VARIABLES, n=1, cutoff=0.9):
            yield f"{name} is not a setting. Did you mean {similar[0]}?"


def _no_break_spaces(settings: Settings, sources: Mapping[str, str]) -> Iterator[str]:
    """They come along when a command is pasted from a web page, and look like any other space."""
    for key, value in settings:
        # `ascii` spells the character out, however deep in a list or a table it is.
        if r"\xa0" in ascii(value):
            source = sources[key]
            yield f"{key} holds a no-break space, which neither splits words nor matches a space ({source})."


def _merge(layers: Iterable[_Layer]) -> tuple[Settings, dict[str, str]]:
    """The settings, with later layers above earlier ones, and the source of each key."""
    merged: dict[str, Any] = {}
    sources = dict.fromkeys(Settings.model_fields, "default")
    for source, values in layers:
        for key, value in values.items():
            if key in merged and key in _COMBINED:
                merged[key] = _combine(key, merged[key], value)
                sources[key] += f", {source}"
            else:
                merged[key] = value
                sources[key] = source
    return Settings.model_validate(merged), sources


def _combine(key: str, below: Any, above: Any) -> Any:
    if key in _ACCUMULATING:
        return (*(item for item in below if item not in above), *above)
    if key == "models":
        above = {name: below.get(name, {}) | model for name, model in above.items()}
    # An MCP server is replaced whole, so that one layer's headers are never sent to another layer's address.
    return below | above
