"""Imported once by the fork server, so that agents start at once and a kill lands in their work."""

import asyncio

import agent.cli.headless
import agent.models.remote  # noqa: F401
from agent.core.tokens import count_tokens
from agent.models.transports.litellm_import import litellm_import

count_tokens("warm")
asyncio.run(litellm_import().result())
