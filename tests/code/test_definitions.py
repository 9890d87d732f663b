import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.code.symbol_lookup import _likely
from agent.code.syntax.definitions import definitions, enclosing
from agent.tools.search_symbol import search_symbol

SCRIPT = """\
/** Adds. */
export function add(a, b) { const local = 1; }
export const twice = (x) =>
  x * 2;
const LIMIT = 3;
class Cart {
  @logged
  total() {
  }
  onTap = () => 1;
}
"""
IN_SCRIPT = (
    "function add 1-2; function twice 3-4; constant LIMIT 5-5; class Cart 6-11; method Cart.total 7-9; "
)
IN_SCRIPT += "method Cart.onTap 10-10"
TYPES = "interface Shape { area(): number }\ntype Id = string;\nenum Hue { Red }\n"
IN_TYPES = "; interface Shape 12-12; declaration Shape.area 12-12; type Id 13-13; enum Hue 14-14; "
IN_TYPES += "variable Hue.Red 14-14"

SAMPLES = {
    "a.py": (
        "LIMIT = 3  # beside\n@cache\ndef add():\n    local = 1\nclass Cart:\n    # Sums.\n"
        "    async def total(self): ...\n    size: int\ntype Id = int\n",
        "constant LIMIT 1-1; function add 2-4; class Cart 5-8; method Cart.total 6-7; "
        "variable Cart.size 8-8; type Id 9-9",
    ),
    "a.js": (SCRIPT + "Cart.prototype.add = function () {};\n", IN_SCRIPT + "; method Cart.add 12-12"),
    "a.ts": (SCRIPT + TYPES, IN_SCRIPT + IN_TYPES),
    "a.tsx": (SCRIPT + TYPES + "const App = () => <b />;\n", IN_SCRIPT + IN_TYPES + "; function App 15-15"),
    "a.go": (
        "package a\n// Cart holds.\ntype Cart[T any] struct{}\nfunc (c *Cart[T]) Total() { var local = 1 }\n"
        "const (\n\t// First.\n\tRed = iota\n\tBlue\n)\nfunc Add() {}\ntype Id = int\n",
        "struct Cart 2-3; method Cart.Total 4-4; constant Red 6-7; constant Blue 8-8; function Add 10-10; "
        "type Id 11-11",
    ),
    "a.rs": (
        "/// Holds.\n#[derive(Debug)]\npub struct Cart<T>(T);\nimpl<T> Cart<T> {\n    fn total() {}\n}\n"
        "enum Hue { Red }\nconst LIMIT: u8 = 3;\ntrait Shape { fn area(); }\nmacro_rules! say { () => {} }\n",
        "struct Cart 1-3; impl Cart 4-6; method Cart.total 5-5; enum Hue 7-7; constant Hue.Red 7-7; "
        "constant LIMIT 8-8; trait Shape 9-9; declaration Shape.area 9-9; macro say 10-10",
    ),
    "A.java": (
        "class Cart {\n  static final int LIMIT = 3;\n  /** Sums. */\n  @Override\n  int total() { }\n"
        "  Cart() {}\n}\nrecord Point(int x) {}\nenum Hue { RED }\n",
        "class Cart 1-7; constant Cart.LIMIT 2-2; method Cart.total 3-5; constructor Cart.Cart 6-6; "
        "record Point 8-8; enum Hue 9-9; constant Hue.RED 9-9",
    ),
    "a.c": (
        "#define LIMIT 3\n/* Adds. */\nstatic char **\nadd(int a)\n{ int local = 1; }\n"
        "typedef struct { int x; } point;\nenum hue { RED };\nint later(void);\ntypedef int (*hook)(int);\n",
        "constant LIMIT 1-1; function add 2-5; type point 6-6; enum hue 7-7; constant hue.RED 7-7; "
        "declaration later 8-8; type hook 9-9",
    ),
    "a.cpp": (
        "namespace shop {\ntemplate <class T>\nclass Cart {\n  int &total();\n};\n}\n"
        "template <class T>\nint &Cart<T>::total() { }\nusing Id = int;\n",
        "namespace shop 1-6; class shop.Cart 2-5; declaration shop.Cart.total 4-4; method Cart.total 7-8; "
        "type Id 9-9",
    ),
    "A.cs": (
        "class Cart {\n  const int Limit = 3;\n  /// Sums.\n  [Pure]\n  int Total() => 1;\n"
        "  int Size { get; }\n}\nrecord Point(int X);\nenum Hue { Red }\n",
        "class Cart 1-7; variable Cart.Limit 2-2; method Cart.Total 3-5; property Cart.Size 6-6; "
        "record Point 8-8; enum Hue 9-9; constant Hue.Red 9-9",
    ),
    "a.rb": (
        "module Shop\n  # Holds.\n  class Cart\n    LIMIT = 3\n    def empty?; end\n    def self.make; end\n"
        "  end\nend\n",
        "module Shop 1-8; class Shop.Cart 2-7; constant Shop.Cart.LIMIT 4-4; method Shop.Cart.empty? 5-5; "
        "method Shop.Cart.make 6-6",
    ),
    "a.php": (
        "<?php\nclass Cart {\n  const LIMIT = 3;\n  /** Sums. */\n  #[Pure]\n  function total() {}\n}\n"
        "function add() {}\nenum Hue { case Red; }\n",
        "class Cart 2-7; constant Cart.LIMIT 3-3; method Cart.total 4-6; function add 8-8; enum Hue 9-9; "
        "constant Hue.Red 9-9",
    ),
    "a.sh": (
        "#!/bin/sh\nreadonly LIMIT=3\n# Adds.\nadd-up() {\n  local x=1\n}\nfunction say { :; }\n",
        "constant LIMIT 2-2; function add-up 3-6; function say 7-7",
    ),
    "a.kt": (
        "const val LIMIT = 3\n/** Holds. */\ndata class Cart(val x: Int) {\n  fun total(): Int {\n"
        "    val local = 1\n  }\n}\nenum class Hue { RED }\ntypealias Id = Int\nfun String.shout() = 1\n"
        "interface Shape\nobject Shop\n",
        "constant LIMIT 1-1; class Cart 2-7; method Cart.total 4-6; enum Hue 8-8; constant Hue.RED 8-8; "
        "type Id 9-9; function shout 10-10; interface Shape 11-11; object Shop 12-12",
    ),
    "a.swift": (
        "/// Holds.\nstruct Cart {\n  init() {}\n}\nextension Cart {\n  func total() -> Int { 1 }\n}\n"
        "enum Hue { case red }\ntypealias Id = Int\nlet limit = 3\nprotocol Shape { func area() }\n",
        "struct Cart 1-4; constructor Cart.init 3-3; extension Cart 5-7; method Cart.total 6-6; "
        "enum Hue 8-8; constant Hue.red 8-8; type Id 9-9; variable limit 10-10; protocol Shape 11-11; "
        "declaration Shape.area 11-11",
    ),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_each_language_gives_its_definitions(name):
    text, expected = SAMPLES[name]
    found = [f"{each.kind} {each.qualname} {each.start}-{each.end}" for each in definitions(name, text)]
    assert found == expected.split("; ")


@pytest.mark.parametrize("name", SAMPLES)
def test_every_definition_is_found_by_name_in_a_file_with_crlf_and_a_bom(context, repo, name):
    text, _ = SAMPLES[name]
    repo.write(name, "\ufeff" + text.replace("\n", "\r\n"))
    for each in definitions(name, text):
        assert f"{name}:{each.start}-{each.end}" in search_symbol(context, each.qualname).text
        if each.kind in ("function", "method", "class", "struct", "enum", "record", "type"):
            assert _likely(context.paths, each.name, [name]), each


def test_a_file_with_a_syntax_error_gives_what_parses():
    found = definitions("a.py", "def good():\n    pass\n\nx = = 1\n\nclass After:\n    pass\n")
    assert {"good", "After"} <= {each.name for each in found}


def test_enclosing_is_the_innermost():
    found = definitions("a.py", SAMPLES["a.py"][0])
    assert enclosing(found, 7).qualname == "Cart.total"
    assert enclosing(found, 99) is None


@given(st.sampled_from(list(SAMPLES)), st.integers(0, 200), st.integers(0, 30))
def test_ranges_stay_inside_a_damaged_file(name, at, length):
    text = SAMPLES[name][0][:at] + SAMPLES[name][0][at + length :]
    assert all(1 <= each.start <= each.end <= text.count("\n") + 1 for each in definitions(name, text))
