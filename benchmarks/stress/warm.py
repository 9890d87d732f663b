"""Imported once by the fork server, so that agents start at once and a kill lands in their work."""

import asyncio

import agent.cli.headless
import agent.ledger.findings
import agent.models.server  # noqa: F401
from agent.core.tokens import count_tokens
from agent.models.transports.litellm_import import litellm_import
from benchmarks.stress.harness import uses_litellm

count_tokens("warm")
if uses_litellm():
    asyncio.run(litellm_import().result())
