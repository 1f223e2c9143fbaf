"""Web and mail addresses and file names, of which few treebanks show enough to teach them."""

import re

# Only Latin letters, since other scripts go on after an address without a space.
_LATIN = "0-9A-Za-z_\xc0-\xd6\xd8-\xf6\xf8-\u024f"
_BRACKETS = rf"\([{_LATIN}%-]*\)"
_PATH = rf"(?:[!#-'*-/:;=?@^`|~{_LATIN}]|{_BRACKETS})*(?:[{_LATIN}/=#]|{_BRACKETS})"
_ENDINGS = (
    "com|org|net|edu|gov|info|biz|app|dev|pdf|docx?|xlsx?|pptx?|od[tsp]|rtf|txt|csv|tsv|json|xml"
    "|html?|php|zip|tar|rar|exe|jpe?g|png|gif|svg|tiff?|mp[34]|wav|avi|mov|cfg|ini|log|toml|ya?ml"
    "|conllu|java|cpp"
)
# Two letters are a country's or a program's ending, unless they end an abbreviation such as `t.ex`.
_PART = f"[{_LATIN}-]"
_NAME = (
    rf"(?:{_PART}+\.){{1,8}}(?:{_ENDINGS})|(?:{_PART}+\.){{0,8}}{_PART}{{3,}}(?:\.co)?\.[a-z]{{2}}"
)
ADDRESS = re.compile(
    rf"(?<![{_LATIN}.+-])(?:(?:https?://|ftp://|www\.){_PATH}|[{_LATIN}.+-]+@[{_LATIN}-]+(?:\.[{_LATIN}-]+)+"
    rf"|(?=[{_LATIN}])(?:{_NAME})(?![{_LATIN}]|\.[{_LATIN}])(?:/{_PATH})?)"
)
_SIGN = re.compile(r"\.[a-z]{2}|@|://|www\.")


def may_have_address(text: str) -> bool:
    return _SIGN.search(text) is not None


def without_addresses(text: str) -> str:
    return ADDRESS.sub(" ", text) if may_have_address(text) else text
