import time

import pytest

from domain.mentions import mentions


@pytest.mark.parametrize(
    "text",
    [
        *("@bot", "Ask @Bot.", "(@bot), @bot's", "**@bot**", "请@bot看一下", "a stray ` and @bot", "`a\n\n@bot `b`"),
        *("```\r\n@no\r\n```\r\n@bot", "- ```\n  @no\n  ```\n@bot", "1. ~~~py\n\t@no\n\t~~~\n@bot"),
        *("````\n```\n@no\n````\n@bot", "```\n- ```\n@no\n```\n@bot", "``a ` @no`` @bot", "```@no``` @bot"),
    ],
)
def test_a_handle_outside_code_is_a_mention(text):
    assert mentions(text) == ["bot"]


@pytest.mark.parametrize(
    "text", ["a@bot.com", "josé@bot", "`@bot`", "```\n@bot", "https://x.example/@bot", "@bot/pkg", "\\@bot", "@@bot"]
)
def test_addresses_packages_and_code_are_not(text):
    assert mentions(text) == []


@pytest.mark.parametrize("unit", ["`", "` ", "@a", "- ", " ", "1", "```\n", "@a."])
def test_the_longest_text_is_read_quickly(unit):
    started = time.process_time()
    mentions(unit * (100_000 // len(unit)) + "x`@")
    assert time.process_time() - started < 0.5
