from concurrent.futures import ThreadPoolExecutor

import pytest

from agent.code.symbol_lookup import find_definitions
from agent.core.errors import ToolError
from agent.core.outcome import Code
from agent.core.tokens import count_tokens
from agent.tools.search_symbol import search_symbol

CART = "class Cart:\n    def total(self):\n        return 1\n"


@pytest.mark.parametrize(
    "name", ["total", "Cart.total", "Cart::total", "Cart#total", "def total(self):", "shop.cart.Cart.total"]
)
def test_a_single_hit_comes_with_its_code_and_uses(context, repo, name):
    repo.write("shop/cart.py", CART)
    repo.write("main.py", "print(cart.total())\n")
    found = search_symbol(context, name)
    assert found.parts[0] == Code("shop/cart.py", 2, CART.partition("\n")[2], "Cart.total")
    assert found.text.endswith("Uses:\nmain.py\n1:print(cart.total())")
    assert context.seen.changed_since("shop/cart.py", b"")


def test_a_keyword_chooses_the_kind(context, repo):
    repo.write("a.py", CART + "def Cart(): ...\n")
    assert [hit.definition.kind for hit in find_definitions(context.paths, "class Cart")] == ["class"]


def test_source_ranks_before_tests_and_vendored_code(context, repo):
    for name in ("vendor/a.py", "tests/a.py", "z.py"):
        repo.write(name, CART)
    hits = find_definitions(context.paths, "Cart")
    assert [hit.path for hit in hits] == ["z.py", "tests/a.py", "vendor/a.py"]
    assert search_symbol(context, "Cart").text.startswith(f"z.py:1-3\n{CART}Also tests/a.py:1-3 class Cart")


def test_a_large_class_comes_as_an_outline(context, repo):
    body = "        print('one, two, three')\n" * 20
    repo.write("a.py", "class Big:\n" + "".join(f"    def m{n}(self):\n{body}" for n in range(20)))
    text = search_symbol(context, "Big").text
    assert "m19 401-421" in text and "print" not in text


def test_a_long_function_is_cut_with_the_call_for_the_rest(context, repo):
    repo.write("a.py", "def long():\n" + "    print('one, two, three')\n" * 900)
    code, rest = search_symbol(context, "long").parts[:2]
    assert rest.endswith(f'read_file_lines(path="a.py", start_line={code.end + 1}, end_line=901)')


def test_a_common_name_accounts_for_every_file(context, repo):
    for n in range(150):
        repo.write(f"m{n}.py", CART)
    found = search_symbol(context, "total")
    assert all(f"m{n}.py" in found.raw for n in range(150))
    assert "140 files" in found.text and count_tokens(found.text) <= context.policy.result_tokens


def test_an_inherited_method_is_found_and_said_to_be_elsewhere(context, repo):
    repo.write("a.py", CART + "class Big(Cart): ...\n")
    assert search_symbol(context, "Big.total").text.startswith(
        "Big does not define total. Elsewhere:\na.py:2-3"
    )


@pytest.mark.parametrize("slip", ["parse_haeder", "parseHeader", "prase_header", "parse_head"])
def test_a_miss_suggests_near_names(context, repo, slip):
    repo.write("a.py", "def parse_header(): ...\n")
    assert search_symbol(context, slip).text.endswith("Near names: parse_header")


def test_other_languages_fall_back_on_text_search(context, repo):
    repo.write("a.lua", "function greet() end\n")
    text = search_symbol(context, "greet").text
    assert "no parser" in text and "1:function greet() end" in text


def test_results_follow_edits(context, repo):
    repo.write("a.py", CART)
    search_symbol(context, "total")
    repo.write("a.py", CART.replace("1", "2"))
    assert "return 2" in search_symbol(context, "total").text


def test_a_path_alone_gives_an_outline(context, repo):
    repo.write("a.py", CART)
    assert search_symbol(context, path="a.py").text == "a.py: outline of 3 lines\nclass Cart 1-3: total 2-3"


@pytest.mark.parametrize("name", ["", "()", "a\0b"])
def test_what_is_no_name_is_refused(context, name):
    with pytest.raises(ToolError):
        search_symbol(context, name)


def test_searches_may_run_at_once(context, repo):
    for n in range(8):
        repo.write(f"m{n}.py", f"def f{n}(): ...\n")
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda n: search_symbol(context, f"f{n}").parts[0].path, range(8)))
    assert found == [f"m{n}.py" for n in range(8)]
