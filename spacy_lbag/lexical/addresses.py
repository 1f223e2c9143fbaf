"""Web and mail addresses and file names, of which few treebanks show enough to teach them."""

import re

# Only Latin, Greek and Cyrillic letters, since other scripts go on without a space.
_SPACED = "0-9A-Za-z_\xc0-\xd6\xd8-\xf6\xf8-\u024f\u0370-\u052f"
_BRACKETS = rf"\([{_SPACED}%-]*\)"
_PATH = rf"(?:[!#-'*-/:;=?@^`|~{_SPACED}]|{_BRACKETS})*(?:[{_SPACED}/=#]|{_BRACKETS})"
_ENDINGS = (
    "com|org|net|edu|gov|info|biz|app|dev|pdf|docx?|xlsx?|pptx?|od[tsp]|rtf|txt|csv|tsv|json|xml"
    "|html?|php|zip|tar|rar|exe|jpe?g|png|gif|svg|tiff?|mp[34]|wav|avi|mov|cfg|ini|log|toml|ya?ml"
    "|conllu|java|cpp|рф"
)
# Two letters are a country's or a program's ending, unless they end an abbreviation such as `t.ex`.
_PART = f"[{_SPACED}-]"
_NAME = (
    rf"(?:{_PART}+\.){{1,8}}(?:{_ENDINGS}|{_ENDINGS.upper()})"
    rf"|(?:{_PART}+\.){{0,8}}{_PART}{{3,}}(?:\.co)?\.(?:[a-z]{{2}}|[ch])"
)
_ON_DISK = rf"(?<!\S)(?:[A-Z]:\\|~?/(?={_PART}+/)|~/)[{_SPACED}./\\-]*[{_SPACED}/\\]"
ADDRESS = re.compile(
    rf"(?<![{_SPACED}.+-])(?:(?:https?://|ftp://|www\.){_PATH}|{_ON_DISK}"
    rf"|[{_SPACED}.+-]+@{_PART}+(?:\.{_PART}+)+"
    rf"|(?=[{_SPACED}])(?:{_NAME})(?![{_SPACED}]|\.[{_SPACED}])(?:/{_PATH})?)"
)
_SIGN = re.compile(r"\.[^\W\d]|[@/\\]")


def may_have_address(text: str) -> bool:
    return _SIGN.search(text) is not None


def without_addresses(text: str) -> str:
    return ADDRESS.sub(" ", text) if may_have_address(text) else text
