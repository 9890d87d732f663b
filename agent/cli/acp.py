"""`agent acp`."""

from importlib.util import find_spec
from typing import Any

import click

from agent.cli import options
from agent.core.errors import UsageError


@click.command()
@options.model_options
@options.policy_options
@options.budget_options
@options.check_options
@options.guard_options
@options.trust_option
def acp(**flags: Any) -> None:
    """Serve an editor over the Agent Client Protocol.

    The editor starts this command, and speaks to it on standard input and output.

    \b
    Examples:
      agent acp
      agent acp --approve edits --max-cost 1
    """
    if not find_spec("acp"):
        raise UsageError("This needs the acp extra: pip install '.[acp]'")
    import asyncio
    import os
    import stat

    from agent.acp.server import serve
    from agent.cli.flags import Flags

    if not all(stat.S_IFMT(os.fstat(stream).st_mode) in (stat.S_IFIFO, stat.S_IFSOCK) for stream in (0, 1)):
        raise UsageError("An editor starts this command, with pipes for standard input and output.")
    asyncio.run(serve(lambda directory: Flags(flags | {"directory": directory}).load()))
