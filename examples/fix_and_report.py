"""Fixes a bug from Python, and reports each call: python fix_and_report.py DIRECTORY TASK"""

import asyncio
import sys

import agent


def show(event: agent.events.Event) -> None:
    if isinstance(event, agent.events.ToolResult):
        print(f"{event.call.name}: {event.shown_tokens} tokens")


async def main(directory: str, task: str) -> int:
    try:
        result = await agent.run(task, directory, on_event=show, max_tokens=200_000)
    except agent.FarthingError as error:
        print(error, file=sys.stderr)
        return error.exit_code
    print(f"{result.status}: {', '.join(result.changed_files)} ({result.usage.total_tokens} tokens)")
    return result.exit_code


if __name__ == "__main__":
    sys.exit(asyncio.run(main(*sys.argv[1:])))
