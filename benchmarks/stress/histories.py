"""A user and an agent share a repository: saves, edits, commands, test runs, signals, commits and undos.

Every line that either writes is unique and says who wrote it. The agent never removes a line by choice, so a
line of the user's that is missing, or that a commit or a patch adds, is a fault.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import time
from collections import Counter
from contextlib import suppress
from itertools import count
from multiprocessing.process import BaseProcess
from pathlib import Path
from random import Random

from benchmarks.stress.harness import PATIENCE_SECONDS, Place, require
from tests.meanwhile import Meanwhile
from tests.scripted import Provider, call

_SHARED_FILES = ("a.txt", "b.txt", "deep/c.txt")
_FIRST_TEXT = "top\n" + "".join(f"line {number}\n" for number in range(8))
_IDENTITY = {
    f"GIT_{role}_{part}": "someone@example.com"
    for role in ("AUTHOR", "COMMITTER")
    for part in ("NAME", "EMAIL")
}
_LONGEST_SIGNAL_DELAY = 0.25
# What is left of a killed command takes a moment to die.
_SETTLING_SECONDS = 0.05


def histories(folder: Path, number: int, random: Random) -> str:
    seen: Counter[str] = Counter()
    for index in range(number):
        own_folder = folder / f"history-{index}"
        own_folder.mkdir()
        History(own_folder, Random(random.random()), seen).play()
        shutil.rmtree(own_folder)
    tally = ", ".join(f"{amount} {what}" for what, amount in sorted(seen.items()))
    return f"{number} histories, and no line of the user's lost or committed: {tally}"


class History:
    """One repository, and one or two tasks in it."""

    def __init__(self, folder: Path, random: Random, seen: Counter[str]):
        self._random = random
        self._seen = seen
        self._numbers = count()
        self._user = Meanwhile(folder)
        self._patch = folder / "patch"
        self._saved: list[tuple[str, str]] = []
        self._place = Place(
            folder,
            "repository",
            FARTHING_SANDBOX=random.choice(["auto", "off"]),
            FARTHING_COMMAND_CHANGES=random.choice(["watch", "watch", "watch", "uncertain"]),
            GIT_CONFIG_GLOBAL=os.devnull,
            **_IDENTITY,
        )
        self._root = self._place.root
        (self._root / "deep").mkdir()
        for name in _SHARED_FILES:
            (self._root / name).write_text(_FIRST_TEXT)
        self._git("add", "-A")
        self._git("commit", "-qm", "Start")

    def play(self) -> None:
        for task in range(self._random.randint(1, 2)):
            self._maybe_save()
            mark = f"agent {task}."
            self._work(mark)
            self._check("after a task")
            self._maybe_save()
            if self._random.random() < 0.8:
                self._undo(mark)

    def _maybe_save(self) -> None:
        """As editors do it: by appending, by rewriting in place, or by renaming a draft."""
        if self._random.random() < 0.4:
            return
        line = f"user {next(self._numbers)}.\n"
        name = self._random.choice([*_SHARED_FILES, "idea.txt", f"idea{next(self._numbers)}.txt"])
        path = self._root / name
        text = (path.read_text() if path.exists() else "") + line
        way = self._random.choice(["append", "rewrite", "rename"])
        if way == "append":
            with path.open("a") as file:
                file.write(line)
        elif way == "rewrite":
            path.write_text(text)
        else:
            self._patch.with_name("draft").write_text(text)
            self._patch.with_name("draft").replace(path)
        self._saved.append((name, line))
        self._seen["saves"] += 1

    def _step(self, mark: str) -> object:
        line = f"{mark}{next(self._numbers)}"
        name = self._random.choice(_SHARED_FILES)
        new_name = f"new{next(self._numbers)}.txt"
        pause = self._user.pause
        commands = [
            f"echo {line} >> {name}; {pause}",
            f"{pause}; echo {line} >> {name}",
            f"echo {line} > draft; {pause}; mv draft {new_name}",
            f"{pause}; (echo {line}; cat {name}) > draft; mv draft {name}; {pause}",
        ]
        return self._random.choice(
            [
                call("patch_file", path=name, old="top\n", new=f"top\n{line}\n"),
                call("patch_file", path=name, old="top\n", new=f"top\n{line}\n"),
                call("write_file", path=new_name, content=f"{line}\n"),
                call("run_test"),
                *(call("run_command", command=command) for command in commands),
            ]
        )

    def _work(self, mark: str) -> None:
        random = self._random
        steps = [self._step(mark) for _ in range(random.randint(1, 4))]
        # With red tests, this policy throws the attempt away when the model gives up.
        restarts = random.random() < 0.15
        test = f"{self._user.pause}; echo ran >> report.txt; {'false' if restarts else 'true'}"
        flags = ["fix", "--approve", "all", "--test", test, "--patch", str(self._patch)]
        flags += ["--policy", "small", "--tools", "all", "--set", "max_restarts=1"] if restarts else []
        flags += ["--commit"] if random.random() < 0.5 else []
        number = random.choice([None, None, signal.SIGINT, signal.SIGKILL])
        requests_before_signal = random.randint(1, len(steps))
        delay = random.uniform(0, _LONGEST_SIGNAL_DELAY) * random.random()
        resumes = random.random() < 0.5

        with Provider(lambda _: steps.pop(0) if steps else "Done.") as provider:
            with self._user.doing(self._maybe_save):
                process = self._place.start(provider, *flags, "Work.")
                while number and process.is_alive() and len(provider.requests) < requests_before_signal:
                    time.sleep(0.002)
                was_stopped = number is not None and self._stop(process, number, delay)
                self._wait(process)
            if was_stopped and resumes:
                self._maybe_save()
                with self._user.doing(self._maybe_save):
                    self._wait(self._place.start(provider, *flags, "--continue"))
                self._seen["resumes"] += 1
        output = self._place.output.read_text()
        self._seen["restarts"] += '"reason": "restart"' in output
        self._seen["commits"] += "Committed " in output
        self._seen["refused commits"] += "Nothing was committed" in output

    def _stop(self, process: BaseProcess, number: int, delay: float) -> bool:
        """Signals the whole process group, as a terminal does."""
        process.join(delay)
        if not (process.is_alive() and process.pid):
            return False
        with suppress(ProcessLookupError):
            os.killpg(process.pid, number)
        process.join(PATIENCE_SECONDS)
        time.sleep(_SETTLING_SECONDS)
        self._seen["kills" if number == signal.SIGKILL else "interrupts"] += 1
        return True

    def _undo(self, mark: str) -> None:
        before = self._files()
        takes_all = self._random.random() < 0.25
        report = self._run_undo(*(["--all"] if takes_all else []))
        remaining = {name for name, text in self._files().items() if mark in text}
        require(remaining <= report["clashes"].keys(), f"undo passed over {remaining} in silence: {report}")
        self._seen["undos"] += 1
        # --all may take the user's lines, on the promise that --redo brings them back.
        if not takes_all:
            self._check("after an undo")
        if report["restored"] and not report["redo"] and (takes_all or self._random.random() < 0.4):
            self._run_undo("--redo")
            require(self._files() == before, f"redo gave {self._files()} in place of {before}")
            self._seen["redos"] += 1
        self._check("at the end of a task")

    def _run_undo(self, *flags: str) -> dict:
        self._wait(self._place.start(None, "undo", *flags))
        return dict(json.loads(self._place.output.read_text()))

    def _wait(self, process: BaseProcess) -> None:
        process.join(PATIENCE_SECONDS)
        errors = self._place.output.with_suffix(".err").read_text()
        has_crashed = "failed unexpectedly" in errors or ("Traceback" in errors and "Interrupt" not in errors)
        require(process.exitcode is not None and not has_crashed, f"hung or crashed: {errors}")

    def _check(self, when: str) -> None:
        files = self._files()
        for name, line in self._saved:
            require(line in files.get(name, ""), f"{when}, {name} has lost {line!r}")
        claimed = self._git("log", "--patch") + (self._patch.read_text() if self._patch.exists() else "")
        taken = re.findall(r"^\+(?:user .*|ran)$", claimed, re.MULTILINE)
        require(not taken, f"{when}, a commit or the patch claims {taken}")

    def _files(self) -> dict[str, str]:
        paths = (path for path in self._root.rglob("*") if ".git" not in path.parts and path.is_file())
        return {str(path.relative_to(self._root)): path.read_text() for path in paths}

    def _git(self, *arguments: str) -> str:
        variables = os.environ | _IDENTITY | {"GIT_CONFIG_GLOBAL": os.devnull}
        return subprocess.check_output(["git", *arguments], cwd=self._root, env=variables, text=True)
