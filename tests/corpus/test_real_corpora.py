import pytest

from spacy_lbag.corpus.data_file import DataFile
from spacy_lbag.corpus.raw_text import read_paragraphs

pytestmark = pytest.mark.slow

# Sentences and words.
SIZES = {
    "r2.4/en_ewt-ud-train.conllu": (12543, 204585),
    "r2.4/en_ewt-ud-dev.conllu": (2002, 25148),
    "r2.4/en_ewt-ud-test.conllu": (2077, 25096),
    "r2.16/en_ewt-ud-dev.conllu": (2001, 25147),
    "r2.4/fi_tdt-ud-dev.conllu": (1364, 18308),
    "r2.4/fi_tdt-ud-test.conllu": (1555, 21070),
    "r2.4/fi_ftb-ud-dev.conllu": (1875, 15724),
    "r2.4/fi_ftb-ud-test.conllu": (1867, 16286),
    "r2.4/it_isdt-ud-dev.conllu": (564, 11908),
    "r2.4/it_isdt-ud-test.conllu": (482, 10417),
    "r2.4/it_partut-ud-train.conllu": (1781, 48934),
    "r2.4/it_partut-ud-dev.conllu": (156, 2984),
    "r2.4/it_partut-ud-test.conllu": (153, 3640),
    "r2.16/it_markit-ud-train.conllu": (611, 19893),
    "r2.16/it_markit-ud-dev.conllu": (341, 10399),
    "r2.16/it_markit-ud-test.conllu": (340, 10196),
    "r2.16/it_parlamint-ud-train.conllu": (326, 10026),
    "r2.16/it_parlamint-ud-test.conllu": (375, 10434),
    "r2.4/cs_fictree-ud-dev.conllu": (1309, 16714),
    "r2.4/cs_fictree-ud-test.conllu": (1291, 16705),
    "r2.4/cs_cac-ud-dev.conllu": (603, 10912),
    "r2.4/cs_cac-ud-test.conllu": (628, 10862),
    "r2.4/cs_cltt-ud-train.conllu": (860, 26742),
    "r2.4/cs_cltt-ud-dev.conllu": (129, 4773),
    "r2.4/cs_cltt-ud-test.conllu": (136, 4115),
    "r2.4/la_perseus-ud-train.conllu": (1334, 18184),
    "r2.4/la_perseus-ud-test.conllu": (939, 10954),
    "r2.16/ja_gsd-ud-dev.conllu": (507, 12287),
    "r2.16/ja_gsd-ud-test.conllu": (543, 13034),
    "r2.4/bg_btb-ud-dev.conllu": (1115, 16089),
    "r2.4/bg_btb-ud-test.conllu": (1116, 15724),
    "r2.4/ca_ancora-ud-dev.conllu": (1709, 56482),
    "r2.4/ca_ancora-ud-test.conllu": (1846, 57902),
    "r2.4/nl_alpino-ud-dev.conllu": (718, 11541),
    "r2.4/nl_alpino-ud-test.conllu": (596, 11046),
    "r2.4/fr_gsd-ud-dev.conllu": (1476, 35714),
    "r2.4/fr_gsd-ud-test.conllu": (416, 10018),
    "r2.4/de_gsd-ud-dev.conllu": (799, 12486),
    "r2.4/de_gsd-ud-test.conllu": (977, 16498),
    "r2.4/no_bokmaal-ud-dev.conllu": (2409, 36369),
    "r2.4/no_bokmaal-ud-test.conllu": (1939, 29966),
    "r2.4/ro_rrt-ud-dev.conllu": (752, 17074),
    "r2.4/ro_rrt-ud-test.conllu": (729, 16324),
    "r2.4/es_ancora-ud-dev.conllu": (1654, 52336),
    "r2.4/es_ancora-ud-test.conllu": (1721, 52617),
    "en_ewt-ud-dev.iob2": (2001, 25149),
    "en_ewt-ud-test.iob2": (2077, 25097),
    "en_ewt-ud-train.iob2": (12543, 204579),
    "wnut17train.conll": (3394, 62730),
    "emerging.dev.conll": (1009, 15733),
    "emerging.test.annotated": (1287, 23394),
    "en/val.conllu": (11590, 267839),
    "en/test.conllu": (11597, 267155),
    "digitoday.2014.train.csv": (13497, 180178),
    "digitoday.2014.dev.csv": (986, 13564),
    "digitoday.2015.test.csv": (3512, 46363),
    "wikipedia.test.csv": (3360, 49752),
    "WN_train.tsv": (10912, 249077),
    "WN_dev.tsv": (2594, 59220),
    "WN_test.tsv": (2088, 56519),
    "train.conll": (4644, 119681),
    "dtest.conll": (572, 14796),
    "etest.conll": (577, 15061),
}


@pytest.mark.parametrize("name", SIZES)
def test_annotated_corpora_have_their_known_sizes(corpora, name):
    lengths = list(map(len, DataFile.inspect(next(corpora.rglob(name))).sentences()))
    assert (len(lengths), sum(lengths)) == SIZES[name]


@pytest.mark.parametrize(
    ("name", "size"), [("fi", (87_072, 1_526_182)), ("cs", (62_308, 1_229_034))]
)
def test_raw_text_has_its_known_size(corpora, name, size):
    file = DataFile.inspect(corpora.parent / "raw" / f"{name}.txt.gz")
    lengths = [len(line.split()) for line in read_paragraphs(file)]
    assert (len(lengths), sum(lengths)) == size
