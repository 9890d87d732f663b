import pytest

from agent.code.ranking import nearby
from agent.code.ranking.examples import python_example
from agent.code.ranking.features import asks_for_feature
from agent.code.ranking.index import Index
from agent.code.ranking.overview import overview
from agent.code.ranking.relevance import unrelated_failures
from agent.code.ranking.suspects import Evidence
from agent.code.ranking.words import terms
from agent.core.outcome import Code, Failure, Location
from agent.core.policy import Policy
from agent.core.tokens import count_tokens
from agent.engine.workflows.related import find_related
from tests.shop_project import FILES

REDUCED = Failure("tests.test_tax.TaxTest.test_reduced", "150 != 105", (Location("tests/test_tax.py", 12),))
FEATURE = "Add `net_price`, the reverse of `gross_price`. Test it, and update the README and the changelog."


def test_prose_and_code_meet_in_the_same_terms():
    assert set(terms("stripping comments")) <= set(terms("StripCommentFilter"))
    assert terms("annotation") == terms("annotating") == terms("annotate")


def test_a_named_function_comes_with_the_constant_that_it_uses(shop, opening):
    text = opening("gross_price() charges too much for books.")

    assert "def gross_price" in text
    assert '"reduced": 50' in text
    assert "address_label" not in text


def test_a_line_that_only_the_failing_test_runs_beats_the_words(repo, opening):
    for name in ("total", "round_up"):
        repo.write(f"{name}.py", f"def {name}(x):\n    y = x\n    z = y\n    return z\n")
    both = {"total.py": {2, 3, 4}, "round_up.py": {2, 3, 4}}
    text = opening("The total is off.", (Failure("t"),), [both], [{"total.py": {2, 3, 4}}] * 20)

    assert text.rindex("def ") == text.index("def round_up")


def test_a_traceback_from_another_machine_is_followed(shop, opening):
    text = opening(
        'It crashes:\n  File "/srv/app/site-packages/shop/labels.py", line 2, in f\nAttributeError'
    )

    assert "town.upper()" in text


def test_a_task_that_says_nothing_about_the_code_gets_none(shop, opening):
    assert opening("Good morning!") == ""


def test_a_feature_gets_its_example_and_a_place_for_each_addition(shop, opening):
    text = opening(FEATURE)

    assert "def gross_price" in text
    assert '__all__ = ["gross_price"]' in text
    assert "from shop import gross_price" in text and "def test_" in text
    assert "unittest.main()" in text
    assert "Call `gross_price` to add the tax." in text
    assert "## 1.1\n\n- Labels for parcels." in text and "first release" not in text
    assert "README" not in opening(FEATURE, opening_feature_tokens=0)


def test_docs_are_left_out_of_a_feature_that_asks_for_none(shop, opening):
    text = opening("Add `net_price`, the reverse of `gross_price`.")

    assert "def test_" in text
    assert "README" not in text and "CHANGELOG" not in text


def test_a_new_class_gets_a_whole_sibling(shop, opening):
    text = opening("Add a `rules.MaximumWeight` rule, which refuses a heavy order.")

    assert FILES["shop/rules.py"].partition("\n\n\n")[2].strip() in text


@pytest.mark.parametrize(
    ("task", "is_feature"),
    [
        ("Add an option for gift wrap.", True),
        ("It would be nice to have discounts.", True),
        ("The tax is wrong when I add a book.", False),
        ("The tax is wrong. Add a regression test.", False),
    ],
)
def test_a_feature_is_told_from_a_report(task, is_feature):
    assert asks_for_feature(task) == is_feature


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize("cap", [40, 1500])
def test_code_is_exact_text_within_the_cap_however_it_was_saved(repo, context, saved, cap):
    for name, text in FILES.items():
        repo.write(name, saved(text))
    policy = Policy(opening_code_tokens=cap, opening_feature_tokens=cap, opening_file_tokens=0)
    related = find_related(Index(context.paths, FEATURE), Evidence(FEATURE), policy)
    shown = [part for part in related.parts if isinstance(part, Code)]

    assert shown
    assert sum(count_tokens(code.text) for code in shown) <= 2 * cap
    for code in shown:
        assert code.text.splitlines() == FILES[code.path].splitlines()[code.start - 1 : code.end]


@pytest.mark.parametrize(
    ("task", "is_related"),
    [
        ("address_label() should keep the town as it was typed.", False),
        ("gross_price() charges too much for books.", True),
        ("Change address_label(), and fix the failing tests.", True),
        ("Change address_label(), and see to test_reduced.", True),
        ("Please sort it out.", True),
        ("address_label() should keep the town as it was typed, and I get `150 != 105`.", True),
        ("address_label() should keep the town as it was typed, and I get `1 != 2`.", False),
    ],
)
def test_a_failure_is_unrelated_only_when_the_task_is_clearly_about_something_else(
    shop, context, task, is_related
):
    unrelated = unrelated_failures(Index(context.paths, task, [REDUCED]), task, [REDUCED])

    assert unrelated == ([] if is_related else [REDUCED])


def test_of_a_large_repository_only_the_nearest_files_are_considered(shop, context, opening, monkeypatch):
    monkeypatch.setattr(nearby, "_LARGE_REPOSITORY", 20)
    monkeypatch.setattr(nearby, "_FILES_OF_LARGE", 6)
    for number in range(30):
        shop.write(f"other/part_{number}.py", "x = 1\n")
    shop.write("shop/labels/.env", "KEY=1\n")
    (shop.root / "shop/labels_link.py").symlink_to("labels.py")
    shop.commit()
    task = "Labels have the town in capitals."
    names = Index(context.paths, task, [REDUCED]).names

    assert len(names) <= 6
    assert "tests/test_tax.py" in names
    assert not {"shop/labels/.env", "shop/labels_link.py"}.intersection(names)
    assert "town.upper()" in opening(task)


def test_the_listing_stays_small_and_puts_the_source_before_the_tests():
    names = ["README.md", ".github/ci.yml", "tests/test_a.py", *(f"src/a/m{n}.py" for n in range(500))]

    assert overview(names, 250).splitlines() == [
        "./: README.md",
        "src/a/: m0.py m1.py m2.py m3.py m4.py m5.py m6.py m7.py +492 more",
        "tests/: test_a.py",
    ]
    assert count_tokens(overview([f"folder{n}/a.py" for n in range(5000)], 250)) < 260


@pytest.mark.parametrize(
    ("report", "example"),
    [
        ("See:\r\n```python\r\nimport a\r\na.f(1)\r\n```\r\n```sh\r\nrm(x)\r\n```", "import a\na.f(1)"),
        (
            "See:\n\n    >>> for n in a.f():\n    ...     n\n    3\n\nIt should be 4.",
            "for n in a.f():\n    n",
        ),
        ("It happens with `a.delete_all()` too.", ""),
        ("```\nValueError: f(1) is bad\n```", ""),
    ],
)
def test_only_python_that_is_set_apart_is_an_example(report, example):
    assert python_example(report) == example


def test_a_small_file_comes_whole_in_place_of_fragments(repo, opening):
    functions = [
        f"def {name}(x):\n    y = x\n    return y\n" for name in ("cut_a", "between", "cut_b", "last")
    ]
    repo.write("knife.py", "\n\n".join(functions))
    task = "cut_a() and cut_b() disagree."

    assert "\n\n".join(functions) in opening(task) + "\n"
    assert "def between" not in opening(task, opening_file_tokens=0)


def test_scripts_and_the_command_line_give_way_to_the_library(repo, opening):
    for name in ("benchmark.js", "cli.js", "quoting.js"):
        repo.write(name, f"function run(value) {{\n  return escapeQuotes(value, '{name}');\n}}\n")

    assert (
        opening("Quotes in a value are not escaped.").partition("Less likely")[0].split("'")[-2]
        == "quoting.js"
    )


def test_the_readme_is_shown_although_it_never_names_the_example(shop, opening):
    shop.write(
        "README.md", "# Shop\n\n## Install\n\nUse pip.\n\n## Parcels\n\nA label has a street and a town.\n"
    )
    text = opening("Add a country to the label, after the town. Update the README.")

    assert "## Parcels\n\nA label has a street and a town." in text
    assert "Use pip" not in text


def test_a_doubtful_failure_does_not_push_out_the_code_that_the_task_names(shop, opening):
    task = "address_label() should keep the town as it was typed."
    evidence = ((REDUCED,), [{"shop/tax.py": {5, 9}}])

    assert "town.upper()" in opening(task, *evidence)
    assert "def gross_price" in opening(task, *evidence)
