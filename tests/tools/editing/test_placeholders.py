import pytest

from agent.core.errors import ToolError
from agent.tools.editing.placeholders import refuse_placeholders

CODE = "start()\n" + "".join(f"step({n})\n" for n in range(6))
PLACEHOLDERS = """\
... rest of the code unchanged ...
# ... existing code ...
    // ...existing code...
/* rest of file remains the same */
<!-- ... other sections unchanged ... -->
{/* ... keep existing JSX */}
# (remaining functions unchanged)
# Rest of the file
# all other methods stay the same
[rest of the document omitted for brevity]
def load(): ...  # unchanged
-- … same as before …
// ...
...
""".splitlines()
REAL_LINES = """\
    ...
...rest,
...rest
const { a, ...rest } = props
[first, ...rest]
print("Loading the rest...")
# The rest of the code assumes that the list is sorted.
# Leave other keys alone.
# Existing files are left unchanged by this.
return unchanged
x = a[..., rest]
""".splitlines()


@pytest.mark.parametrize("line", PLACEHOLDERS)
def test_a_placeholder_is_refused_only_where_it_replaces_something(line):
    with pytest.raises(ToolError, match="would replace real lines"):
        refuse_placeholders("a.py", CODE, f"start()\n{line}\n")
    refuse_placeholders("a.py", CODE, f"{CODE}{line}\n")
    refuse_placeholders("a.py", f"{CODE}{line}\n", f"start()\n{line}\n")


@pytest.mark.parametrize("line", REAL_LINES)
def test_real_code_and_comments_may_replace_lines(line):
    refuse_placeholders("a.py", CODE, f"start()\n{line}\n")


@pytest.mark.parametrize(
    "line",
    [
        "# f1 to f29 remain the same",
        "# TODO: keep the rest of the functions",
        "// [previous code]",
        "# No changes below this line",
        "/* (other functions not shown) */",
        "# Return the input unchanged",
        "# [Truncated for brevity]",
        "# insert the other functions here",
        "# ... resto del código ...",
    ],
)
def test_a_vaguer_comment_is_refused_only_if_it_stands_last_where_much_has_gone(line):
    long_code = CODE + "".join(f"more({n})\n" for n in range(20))
    with pytest.raises(ToolError, match="would replace real lines"):
        refuse_placeholders("a.py", long_code, f"start()\n{line}\n")
    refuse_placeholders("a.py", long_code, f"start()\n{line}\nfinish()\n")
    refuse_placeholders("a.py", CODE, f"start()\n{line}\n")
