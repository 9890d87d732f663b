"""Describes parts of the public surface as sets of short facts, such as "agent fix --test VALUE".

The same functions describe the release, once, and the version under test. Every fact about the release
must still be true.
"""

import dataclasses
import inspect
import json
import re
import typing
from pathlib import Path

import yaml

import agent

RELEASE = Path(__file__).parent / "0.1.0"
ACTION = Path(__file__).parents[2] / "action.yml"


def recorded(name):
    return json.loads((RELEASE / f"{name}.json").read_text())


def lost(part, facts):
    """The facts about this part of the release that are no longer true."""
    released = set(recorded("surface")[part])
    assert released, f"nothing is recorded about {part}"
    return sorted(released - set(facts))


def commands(farthing):
    # `chat` is what a bare `agent` runs, and the help does not list it.
    return {*_command(farthing, []), *_command(farthing, ["chat"])}


def _command(farthing, words):
    """What --help says about a command and about those below it."""
    name = " ".join(["agent", *words])
    help_text = farthing(*words, "--help").out
    yield name

    usage = help_text.splitlines()[0].partition("[OPTIONS]")[2]
    if "COMMAND" not in usage:
        for position, argument in enumerate(usage.split(), 1):
            yield f"{name}: argument {position}"
            if argument.startswith("["):
                yield f"{name}: argument {position} is optional"

    options, _, subcommands = help_text.partition("\nOptions:\n")[2].partition("\nCommands:\n")
    for declaration in re.findall(r"^  (-\S+(?: \S+)*)", options, re.MULTILINE):
        yield from _option(name, declaration)
    for subcommand in re.findall(r"^  (\S+)", subcommands, re.MULTILINE):
        yield from _command(farthing, [*words, subcommand])


def _option(command, declaration):
    """A declaration is such as "-n, --limit N" or "--approve [ask|edits|all]"."""
    words = declaration.replace(", ", " ").replace(" / ", " ").split()
    flags = [word for word in words if word.startswith("-")]
    value = words[-1]
    for flag in flags:
        if value in flags:
            yield f"{command} {flag}"
        elif value.startswith("["):
            for choice in value.strip("[]").split("|"):
                yield f"{command} {flag} {choice}"
        else:
            yield f"{command} {flag} VALUE"


def json_fields(value, path):
    """The path of every field in a JSON value, and the type of each that is not null."""
    yield path
    if isinstance(value, dict):
        for key, item in value.items():
            yield from json_fields(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from json_fields(item, f"{path}[]")
    elif isinstance(value, bool):
        yield f"{path}: boolean"
    elif isinstance(value, int | float):
        yield f"{path}: number"
    elif isinstance(value, str):
        yield f"{path}: string"


def event_fields(events):
    # What a model is told about its tools may change. test_tools.py holds their names and arguments.
    described = ("configured.tools[].parameters.",)
    facts = {fact for event in events for fact in json_fields(event, event["type"])}
    return {fact for fact in facts if not fact.startswith(described)}


def python_api():
    for name in agent.__all__:
        yield f"agent.{name}"
    for position, parameter in enumerate(inspect.signature(agent.run).parameters.values()):
        yield f"agent.run: {parameter.name} is {parameter.kind.description}"
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            yield f"agent.run: {parameter.name} is at {position}"
        if parameter.default is not parameter.empty:
            yield f"agent.run: {parameter.name} is optional"
    for status, code in agent.events.EXIT_CODES.items():
        yield f"agent.events.EXIT_CODES: {status} is {code}"
    for name, value in vars(agent.events).items():
        if typing.get_origin(value) is typing.Literal:
            yield from (f"agent.events.{name} may be {choice}" for choice in typing.get_args(value))
        elif dataclasses.is_dataclass(value):
            yield from _dataclass(f"agent.events.{name}", value)


def _dataclass(name, kind):
    if hasattr(kind, "type"):
        yield f"{name} has the type {kind.type}"
    required = []
    for field in dataclasses.fields(kind):
        yield f"{name}.{field.name}"
        if typing.get_origin(field.type) is typing.Literal:
            yield from (f"{name}.{field.name} may be {choice}" for choice in typing.get_args(field.type))
        if field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING:
            required.append(field.name)
    # A new field without a default would make every stored event of this kind unreadable.
    yield f"{name} requires ({', '.join(required)})"


def views(farthing):
    """The ledger's views and their columns."""
    rows = farthing.sql(
        "SELECT views.name, columns.name FROM sqlite_master views, pragma_table_info(views.name) columns"
        " WHERE views.type = 'view'"
    )
    return {f"{view}.{column}" for view, column in rows}


def action():
    declared = yaml.safe_load(ACTION.read_text())
    yield from (f"output {name}" for name in declared["outputs"])
    required = []
    for name, details in declared["inputs"].items():
        yield f"input {name}"
        if "default" in details:
            yield f"input {name} defaults to {details['default']}"
        if details.get("required"):
            required.append(name)
    yield f"requires ({', '.join(required)})"
