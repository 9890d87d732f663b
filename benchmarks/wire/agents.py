"""How each agent is started, and each scripted step in that agent's own tools."""

import json
import shlex
from dataclasses import dataclass
from pathlib import Path

from agent.bench.attempt import AGENT
from benchmarks import peers
from benchmarks.wire.session import TEST_COMMAND, Step
from tests.scripted import call, say, turn
from tests.scripted.turns import Call, Turn

MODEL = "scripted"
WINDOW = 200_000
# Farthing's name for each protocol, and pi's.
_PI_PROTOCOLS = {
    "chat": "openai-completions",
    "responses": "openai-responses",
    "anthropic": "anthropic-messages",
}
PROTOCOLS = tuple(_PI_PROTOCOLS)
Launch = tuple[list[str], dict[str, str]]
"""A command, and the variables that it needs."""


@dataclass(frozen=True)
class Farthing:
    name: str
    flags: tuple[str, ...] = ()
    protocol: str = "chat"

    def launch(self, task: str, url: str, home: Path) -> Launch:
        name = f"{'anthropic' if self.protocol == 'anthropic' else 'openai'}/{MODEL}"
        (home / "config.toml").write_text(
            f'[models."{name}"]\ncontext_window = {WINDOW}\ntransport = "{self.protocol}"\n'
            "prices = { input = 1.25, cache_read = 0.1, cache_write = 1.25, output = 5.0 }\n"
        )
        flags = ["--model", name, "--api-base", url, "--test", TEST_COMMAND, *self.flags]
        return [*AGENT, "fix", task, *flags], {"FARTHING_HOME": str(home)}

    def call(self, step: Step) -> Call:
        match step["op"]:
            case "list":
                return call("list_files", path=step["path"])
            case "grep":
                return call("search_text", pattern=step["pattern"], path=step["path"])
            case "read" if "start" in step:
                return call(
                    "read_file_lines", path=step["path"], start_line=step["start"], end_line=step["end"]
                )
            case "read":
                return call("read_file_lines", path=step["path"])
            case "edit":
                return call("patch_file", path=step["path"], old=step["old"], new=step["new"])
        arguments = step["command"].removeprefix(TEST_COMMAND).strip()
        return call("run_test", filter=arguments) if arguments else call("run_test")

    def finish(self, text: str) -> Turn:
        return say(text)


@dataclass(frozen=True)
class Pi:
    protocol: str = "chat"
    name = f"pi {peers.PI_VERSION}"

    def launch(self, task: str, url: str, home: Path) -> Launch:
        model = {"id": MODEL, "contextWindow": WINDOW, "maxTokens": 8192}
        address = url.removesuffix("/v1") if self.protocol == "anthropic" else url
        provider = {
            "baseUrl": address,
            "api": _PI_PROTOCOLS[self.protocol],
            "apiKey": "none",
            "models": [model],
        }
        (home / ".pi/agent").mkdir(parents=True)
        (home / ".pi/agent/models.json").write_text(json.dumps({"providers": {"scripted": provider}}))
        quiet = {"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1", "PI_TELEMETRY": "0"}
        return [*peers.pi(), "--provider", "scripted", "--model", MODEL, "-p", task], quiet

    def call(self, step: Step) -> Call:
        match step["op"]:
            case "read" if "start" in step:
                return call(
                    "read", path=step["path"], offset=step["start"], limit=step["end"] - step["start"] + 1
                )
            case "read":
                return call("read", path=step["path"])
            case "edit":
                return call(
                    "edit", path=step["path"], edits=[{"oldText": step["old"], "newText": step["new"]}]
                )
        return call("bash", command=as_shell(step))

    def finish(self, text: str) -> Turn:
        return say(text)


class Mini:
    name = f"mini-swe-agent {peers.MINI_VERSION}"

    def launch(self, task: str, url: str, home: Path) -> Launch:
        return peers.mini(task, f"openai/{MODEL}"), peers.mini_variables(url, "none")

    def call(self, step: Step) -> Call:
        return call("bash", command=as_shell(step))

    def finish(self, text: str) -> Turn:
        return turn(call("bash", command="echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"), text=text)


Agent = Farthing | Pi | Mini


def as_shell(step: Step) -> str:
    match step["op"]:
        case "list":
            return shlex.join(["ls", step["path"]])
        case "grep":
            return shlex.join(["rg", "-n", "--sort", "path", step["pattern"], step["path"]])
        case "read" if "start" in step:
            return shlex.join(["sed", "-n", f"{step['start']},{step['end']}p", step["path"]])
        case "read":
            return shlex.join(["cat", step["path"]])
        case "edit":
            replaced = f"open(p).read().replace({step['old']!r}, {step['new']!r})"
            return f"python - <<'END'\np = {step['path']!r}\nt = {replaced}\nopen(p, 'w').write(t)\nEND"
    return str(step["command"])
