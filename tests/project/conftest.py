import pytest
import spacy

from scripts.about import READY
from spacy_lbag import InputError


@pytest.fixture(scope="package")
def ready():
    (folder,) = READY.glob("xx_lbag_parser/xx_lbag_parser-*")
    return spacy.load(folder)


@pytest.fixture(scope="module")
def large():
    """The suite downloads nothing, so this needs XLM-R's weights to be at hand."""
    (folder,) = READY.glob("large/xx_lbag_parser_large/xx_lbag_parser_large-*")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(READY)
        patch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
        try:
            return spacy.load(folder)
        except InputError as error:
            if "cannot download" not in str(error):
                raise
            pytest.skip("needs XLM-R's weights: load xx_lbag_parser_large once")
