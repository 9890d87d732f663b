"""The traits of the tools in journals that were written before calls carried their own."""

from agent.core.traits import Traits

_TRAITS = {
    "explore": Traits("read", "search"),
    "list_files": Traits("read", "search", shortens_output=True),
    "mcp": Traits("execute"),
    "note": Traits("state", "note", title_arguments=()),
    "patch_file": Traits("write", "edit", title_arguments=("path",), deduplicate=False),
    "read_file_lines": Traits("read", "read"),
    "read_output": Traits("read", "page"),
    "run_command": Traits("execute", "command", shortens_output=True),
    "run_plan": Traits("state", "plan", title_arguments=()),
    "run_test": Traits("execute", "test", shortens_output=True),
    "search_symbol": Traits("read", "lookup"),
    "search_text": Traits("read", "search", shortens_output=True),
    "write_file": Traits("write", "edit", title_arguments=("path",)),
}


def released_traits(tool: str) -> Traits:
    return _TRAITS.get(tool, Traits())
