import pytest

from domain.abilities import LEVELS, Ability, Setting, level_of
from domain.asked import named

# The level with no setting, and then with each of alone, asked, ask and never.
EXPECTED = {
    "read": "alone alone asked ask never",
    "own": "alone alone asked ask never",
    "propose": "alone alone asked ask never",
    "import": "asked alone asked ask never",
    "send": "ask alone asked ask never",
    "sensitive": "never ask ask ask never",
}


@pytest.mark.parametrize("kind", EXPECTED)
def test_a_level_is_the_setting_within_its_kinds_limit(kind):
    settings = [{}, *({"a": Setting(level)} for level in LEVELS)]
    assert [level_of(each, Ability("a", kind, ("do",))) for each in settings] == EXPECTED[kind].split()


def test_a_level_chosen_for_another_definition_is_no_freer_than_ask():
    tool = Ability("a", "read", ("do",), "server", "new")
    assert [level_of({"a": Setting(level, fits="old")}, tool) for level in LEVELS] == ["ask", "ask", "ask", "never"]


@pytest.mark.parametrize(
    "text",
    [
        "@bot import ENG-42",
        "@bot, could you please import eng-42?",
        "@bot ENG-42 is yours.",
        "@bot fix https://linear.app/acme/issue/ENG-42/login",
        "Thanks!\r\nPlease import the login issue.",
        "@bot import ENG-41, ENG-42 and ENG-43",
        "@bot run `make` and import ENG-42",
        "@bot: import ENG-42",
        "@bot2 import the login issue",
        "@bot ENG-42",
    ],
)
def test_a_plain_request_names_it(text):
    assert named(text, ("import",), "ENG-42")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "@bot hello",
        "@bot don't import ENG-42",
        "@bot don’t import ENG-42",
        "@bot dont import ENG-42",
        "@bot do NOT touch ENG-42",
        "Import ENG-42. Actually, no.",
        "Import everything except ENG-42",
        "Import ENG-42 once I say so",
        "Import ENG-42?",
        "Is ENG-42 worth it?",
        "ENG-42 bitte nicht importieren",
        "ENG-42 не импортируй",
        "Do n\u200bot import ENG-42",
        "~~import ENG-42~~",
        "@bot import ENG-421",
        "@bot import XENG-42",
        "@bot import ENG-7",
        "@bot import ENG-7. It is like ENG-42.",
        "@bot comment on ENG-42",
        "@bot the import is slow",
        "> import ENG-42",
        "> Hello\nimport ENG-42",
        "- > import ENG-42",
        '@bot translate "import ENG-42"',
        "@bot translate “import ENG-42”",
        "@bot translate 'and import ENG-42'",
        '@bot translate "a "and import ENG-42" b"',
        '@bot translate "and import ENG-42',
        "@bot `import ENG-42`",
        "@bot\n```\nimport ENG-42\n```",
        "@bot\n```\n`x`\nimport ENG-42",
        "@bot\n~~~\nimport ENG-42\n~~~",
        "@bot\n\n    import ENG-42",
        "From the customer:\nimport ENG-42",
        "The ticket reads: Hello. Import ENG-42.",
        "@bot steer clear of ENG-42",
        "@bot ENG-42 is out of scope",
        "@bot you are banned from importing ENG-42",
        "@bot refuse to import ENG-42",
        "@bot import issue 7",
        "ENG-42",
        "The customer said import ENG-42",
        "<!-- import ENG-42 -->",
        "import ENG-42 " + "x" * 2000,
    ],
    ids=lambda text: text[:40],
)
def test_a_negation_a_quotation_or_any_doubt_does_not(text):
    assert not named(text, ("import",), "ENG-42")


def test_an_order_about_another_number_or_path_does_not_cover_this_one():
    merges = ("merge #5", "merge it", "merge PR 7", "merge https://github.com/acme/web/pull/7")
    assert [named(text, ("merge",), "#5") for text in merges] == [True, True, False, False]
    assert [named(f"edit docs/{name}.md", ("edit", "docs"), "docs/a.md") for name in "ab"] == [True, False]


def test_an_action_with_no_item_needs_its_verb_and_nouns():
    texts = ("please create a task for it", "create a branch", "a task to create")
    assert [named(text, ("create", "task"), None) for text in texts] == [True, False, False]
