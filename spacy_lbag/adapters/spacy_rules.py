"""What spaCy's own tokenizer rules give us."""

from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.util import compile_infix_regex, compile_prefix_regex, compile_suffix_regex

from .languages import spacy_language


def rule_tokenizer(nlp: Language, code: str | None) -> Tokenizer:
    """Return spaCy's tokenizer with the rules of this language, or else of the pipeline's."""
    rules = ((spacy_language(code) if code else None) or nlp).Defaults
    return Tokenizer(
        nlp.vocab,
        rules=rules.tokenizer_exceptions,
        prefix_search=compile_prefix_regex(rules.prefixes).search if rules.prefixes else None,
        suffix_search=compile_suffix_regex(rules.suffixes).search if rules.suffixes else None,
        infix_finditer=compile_infix_regex(rules.infixes).finditer if rules.infixes else None,
        token_match=rules.token_match,
        url_match=rules.url_match,
    )


def abbreviations_of(code: str) -> list[str]:
    """Return those among spaCy's exceptions for a language, without their full stops."""
    language = spacy_language(code) if code else None
    exceptions = (language.Defaults.tokenizer_exceptions or ()) if language else ()
    return [each[:-1] for each in exceptions if each.endswith(".") and each[:2].isalpha()]
