"""The languages that we parse. A new one needs a row here and a file in `queries/`."""

import os
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path

import tree_sitter

MAX_PARSED_BYTES = 4_000_000


@dataclass(frozen=True)
class Language:
    """How to recognise, parse and search the files of one programming language."""

    package: str
    suffixes: str
    queries: str
    declares: str
    """A ripgrep pattern for lines that probably define NAME. It decides which files are parsed first."""
    entry: str = "language"

    def parse(self, source: bytes) -> tree_sitter.Node:
        # A parser cannot be shared between threads; grammars and queries can.
        return tree_sitter.Parser(_grammar(self)).parse(source).root_node

    def matches(self, root: tree_sitter.Node) -> list[tuple[int, dict[str, list[tree_sitter.Node]]]]:
        return tree_sitter.QueryCursor(_query(self)).matches(root)


@cache
def _grammar(language: Language) -> tree_sitter.Language:
    return tree_sitter.Language(getattr(import_module(f"tree_sitter_{language.package}"), language.entry)())


@cache
def _query(language: Language) -> tree_sitter.Query:
    files = (Path(__file__).parent / "queries" / f"{name}.scm" for name in language.queries.split())
    return tree_sitter.Query(_grammar(language), "".join(file.read_text("utf-8") for file in files))


_SCRIPT = (
    r"(function\W*|(class|interface|type|enum|namespace) +|^(export +)?(const|let|var) +)NAME"
    r"|NAME *[:=] *(async|function|\(|<|\w+ *=>)"
    r"|^\s*((async|static|get|set|public|private|protected|abstract|override) +|\*)*NAME *[(<].*[{(]\s*$"
)
_TYPED = (
    r"(class|struct|union|enum|interface|record|namespace|define|using) +NAME *($|[^ *&\w]|\w+ +\w|final|\d)"
    r"|define\s+NAME|(typedef|const|final|delegate) [^=(]*NAME *[;=\[(]|(\} *|\(\*)NAME *[;)]"
    r"|^([^=(.]*[\w>\]*&][ *&]+|[^=(]*::~?|\s+)?NAME *(<[^(]*>)?(\([^;]*$|\(.*(\{|=>)|\{|=>)|^NAME"
)

LANGUAGES = (
    Language("python", ".py .pyi .pyw", "python", r"^\s*(async +)?(def|class|type) +NAME|^NAME *[:=]"),
    Language("javascript", ".js .jsx .mjs .cjs", "ecmascript javascript", _SCRIPT),
    Language("typescript", ".ts .mts .cts", "ecmascript typescript", _SCRIPT, "language_typescript"),
    Language("typescript", ".tsx", "ecmascript typescript", _SCRIPT, "language_tsx"),
    Language(
        "go", ".go", "go", r"^(func *(\([^)]*\))?|type|const|var) *NAME|^\tNAME *($|=|struct|interface)"
    ),
    Language("rust", ".rs", "rust", r"(fn|struct|enum|union|trait|type|const|static|mod|macro_rules!) +NAME"),
    Language("java", ".java", "java", _TYPED),
    Language("c", ".c", "c", _TYPED),
    Language("cpp", ".h .cc .cpp .cxx .hh .hpp .hxx", "c cpp", _TYPED),
    Language("c_sharp", ".cs", "c_sharp", _TYPED),
    Language("ruby", ".rb .rake .gemspec", "ruby", r"(def|class|module) +[\w.:]*NAME|^\s*NAME *= "),
    Language("php", ".php", "php", r"(function|class|interface|trait|enum|const) +&?NAME", "language_php"),
    Language("bash", ".sh .bash", "bash", r"function +NAME|NAME *\(\)|^(\w+ +(-\w+ +)?)?NAME="),
    Language(
        "kotlin", ".kt .kts", "kotlin", r"(fun [^(]*|(class|interface|object|typealias|const val) +)NAME"
    ),
    Language("swift", ".swift", "swift", r"(func|class|struct|enum|actor|protocol|typealias|^let) +NAME"),
)
_BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.suffixes.split()}


def language_of(name: str) -> Language | None:
    return _BY_SUFFIX.get(os.path.splitext(name)[1].lower())  # noqa: PTH122 - called for every file of a search
