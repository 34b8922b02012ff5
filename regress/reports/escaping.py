"""Users' text stays text, wherever it is written."""

import re

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def visible(text: str) -> str:
    """One line, with control characters and direction overrides spelled out."""
    return _CONTROLS.sub(lambda match: match.group().encode("unicode_escape").decode(), text)


def for_terminal(text: str) -> str:
    """One line that neither a terminal nor a CI runner reading the log takes as a command."""
    return re.sub(r"^(\s*):(?=:)", r"\1: ", visible(text)).replace("##[", "## [").replace("##vso[", "## vso[")


def for_markdown(text: str) -> str:
    """Text for a table cell or a paragraph. Character references keep it from linking, mentioning or formatting."""
    escaped = re.sub(r"[\\`*_\[\]<>|&~$!]|^[-+=#]", lambda match: f"&#{ord(match.group())};", visible(text))
    # GitHub finds mentions, issue numbers, emoji and links after it has resolved references, so break those apart.
    return re.sub(r"@|(?<!&)#(?=\d)|:(?=//|\w+:)|\bwww(?=\.)", "\\g<0>&#8203;", escaped)
