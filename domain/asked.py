"""Whether a person's request named an item or an action. A wrong no costs a click, so any doubt is a no."""

import re

LONGEST = 2000

# Looked for in the whole text, quotes included: "Import ENG-4. Actually, don't." takes the request back.
_DOUBT = re.compile(
    r"n['’`´]t\b|[❌🚫⛔👎<]|~~|!=|\b("
    r"no|not|never|nor|neither|none|nothing|nope|nah|cannot|(do|does|did|ca|wo|is|are|should|would|could|must)nt"
    r"|without|except|excluding|exclude|but|instead|rather|other|besides|apart|avoid|skip|ignore|leave|forget|omit"
    r"|refrain|stop|cancel|abort|undo|scratch|disregard|nevermind|nvm|hold|wait|pause|forbid\w*|prohibit\w*|off"
    r"|away|untouched|wrong|mistake|if|unless|until|when|whenever|once|after|before|later|tomorrow|yet|already"
    r"|maybe|perhaps|might|whether|should|consider|think|unsure|why|how|what|draft|ask|first|only"
    r"|said|says|wrote|writes|quote|quoted|forwarded|fwd|example|pretend"
    r"|nicht|nie|kein\w*|ne|pas|jamais|non|nunca|nao|niet|geen|inte|ikke|ej|nu|nem|ei|jangan|tidak)\b"
)
# All from the first mark to the last is set aside, so that no nesting or stray mark lets a quotation out.
_MARKS = tuple(map(re.compile, (r"`+", r"[\"“”„«»‹›]", r"(?<!\w)['‘’]|['‘’](?!\w)")))
_QUOTING = re.compile(r"^(?:[ \t*+-]*>| {4}| *\t)|:(?!//)", re.M)
_MENTION = re.compile(r"(?<!\S)@[\w-]+:?")
_SENTENCE = re.compile(r"(?:[^.!?;\n]|[.?](?=\S))+[.!?;]?")
_POLITE = r"(?:can|could|would|will) you\b"
_OPENER = r"(?:^|,|\band\b|\bthen\b)(?:\s|[*@-]|please\b|now\b|also\b|just\b|" + _POLITE + ")*"
_ORDER = re.compile(_OPENER + r"([a-z]\w*)")
_ITEM = re.compile(r"\d|\w[/.]\w")  # a key, a number, a path or an address
_HANDING_OVER = {"fix", "handle", "take", "do", "work", "pick", "start", "solve", "tackle", "implement", "finish"}
_VERBS = {"read", "look", "import", "comment", "resolve", "open", "merge", "edit", "deploy", "review", "check"}


def named(text: str, words: tuple[str, ...], key: str | None) -> bool:
    """`words` is the action's verb, then its nouns. `key` is the item that the call is about, if it has one."""
    text = text.lower().replace("\r\n", "\n").replace("\r", "\n")
    if len(text) > LONGEST or _DOUBT.search(text) or _unreadable(text):
        return False
    text = _MENTION.sub("@", text)
    sentences = [each.strip() for each in _SENTENCE.findall(_own_words(text))]
    if any(each.endswith("?") and not re.search(_POLITE, each) for each in sentences):
        return False
    ordered = [each for each in sentences if _orders(each, words)]
    if key is None:
        return bool(ordered)
    this = re.compile(rf"(?<![\w-]){re.escape(key.lower())}(?![\w-]|\.\w)")
    # An order about other items does not cover this one, and nor does an order to do something else with it.
    if ordered:
        return any(this.search(each) for each in ordered) or not _ITEM.search(this.sub("", text))
    other_orders = any(_VERBS.intersection(_ORDER.findall(each)) for each in sentences)
    return not other_orders and any(_hands_over(this.sub("ITEM", each)) for each in sentences)


def _hands_over(sentence: str) -> bool:
    """There are too many ways to say "keep away from it" to list them, so these are the ways to say "take it"."""
    alone = re.fullmatch(r"[@\s]*ITEM is (all )?yours[.!]?|@[@,\s]*ITEM(,? please)?[.!]?", sentence)
    return bool(alone or ("ITEM" in sentence and _HANDING_OVER.intersection(_ORDER.findall(sentence))))


def _unreadable(text: str) -> bool:
    """Another alphabet, or an invisible character, could hold a negation."""
    return any(not char.isascii() and (char.isalpha() or not char.isprintable()) for char in text)


def _own_words(text: str) -> str:
    if quoting := _QUOTING.search(text):
        text = text[: quoting.start()]
    for mark in _MARKS:
        if found := list(mark.finditer(text)):
            closed = len(found) % 2 == 0 and len(found[0][0]) == len(found[-1][0])
            text = f"{text[: found[0].start()]} … {text[found[-1].end() :] if closed else ''}"
    return text


def _orders(sentence: str, words: tuple[str, ...]) -> bool:
    """The verb must open a clause: "thanks for the comment" asks for nothing."""
    return words[0] in _ORDER.findall(sentence) and set(words[1:]) <= set(re.findall(r"\w+", sentence))
