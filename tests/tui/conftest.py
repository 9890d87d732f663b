import asyncio
import time
from contextlib import asynccontextmanager
from unittest.mock import Mock

import pytest

from agent.cli.flags import Flags
from agent.tui import first_run
from agent.tui.app import FarthingApp
from agent.tui.start import Start
from tests.scripted import Provider

PRICES = '[models."openai/scripted"]\nprices = { input = 3.0, cache_read = 0.3, output = 15.0 }\n'
SHOP = "def total(prices):\n    return sum(prices[1:])\n"


class User:
    """Someone at the keyboard, who sees only the screen."""

    def __init__(self, pilot, provider):
        self.pilot, self.app, self.provider = pilot, pilot.app, provider
        self.composer = pilot.app.chat_screen.composer
        self._submit = self.app.action_submit = Mock(wraps=self.app.action_submit)

    @property
    def screen(self):
        return "\n".join(strip.text.rstrip() for strip in self.app.screen._compositor.render_strips())

    @property
    def last_request(self):
        return "\n".join(str(message.get("content")) for message in self.provider.requests[-1]["messages"])

    async def until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline and self.app.is_running, self.screen
            await asyncio.sleep(0.02)

    async def sees(self, text):
        await self.until(lambda: text in self.screen)

    async def rests(self):
        await self.until(lambda: self.app.driver and not self.app.driver.busy)

    async def press(self, *keys):
        for key in keys:
            self.app.simulate_key(key)
            await self.pilot.pause(0)

    async def sends(self, text):
        self.composer.clear()
        self.composer.insert(text)
        self._submit.reset_mock()
        await self.press("enter")
        await self.until(lambda: self._submit.called)

    async def does(self, text):
        await self.sends(text)
        await self.rests()

    async def answers(self, question, *keys):
        await self.sees(question)
        await self.until(lambda: "Tab to answer" in self.screen or "Esc cancels" in self.screen)
        if self.app.focused is self.composer:
            await self.press("tab")
        await self.until(lambda: self.app.focused is not self.composer)
        await self.press(*keys)


@pytest.fixture(autouse=True)
def no_usual_servers(monkeypatch):
    """The developer's own servers are none of the tests' business."""
    monkeypatch.setattr(first_run, "USUAL_SERVERS", ())


@pytest.fixture
def chat(repo, home):
    repo.write("shop.py", SHOP)
    repo.commit()
    (home / "config.toml").write_text('sandbox = "off"\n' + PRICES)

    @asynccontextmanager
    async def open_chat(script=(), size=(100, 50), task="", wait=True, **flags):
        with Provider(script, window=32768, server="vllm") as provider:
            given = Flags(
                {"directory": repo.root, "model": "openai/scripted", "api_base": provider.url} | flags
            )
            app = FarthingApp(Start(repo.root, given.load, given.session, task))
            async with app.run_test(size=size) as pilot:
                user = User(pilot, provider)
                if wait:
                    await user.rests()
                yield user
        assert not provider.refusals

    return open_chat
