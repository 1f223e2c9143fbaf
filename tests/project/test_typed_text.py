"""``xx_lbag_parser`` on text as people type and paste it."""

import re
import unicodedata

import pytest

pytestmark = pytest.mark.slow


def written(doc, form):
    """The tokens that make up the first occurrence of `form`."""
    start = doc.text.index(form)
    span = doc.char_span(start, start + len(form))
    assert span is not None, [token.text for token in doc]
    return span


def word(doc, form):
    span = written(doc, form)
    assert len(span) == 1, [token.text for token in doc]
    return span[0]


def sentences(doc):
    return [" ".join(sent.text.split()) for sent in doc.sents]


def entities(doc):
    return [
        (" ".join(ent.text.split()), ent.label_)
        for ent in doc.ents
        if ent.label_ in ("PER", "ORG", "LOC")
    ]


@pytest.mark.parametrize(
    "text, expected",
    [
        (
            "DIE GÄSTE HABEN IHRE KOFFER IM ZIMMER VERGESSEN.",
            {"GÄSTE": ("gast", "NOUN"), "VERGESSEN": ("vergessen", "VERB")},
        ),
        (
            "OS ALUNOS RECEBERAM OS LIVROS ONTEM.",
            {"ALUNOS": ("aluno", "NOUN"), "RECEBERAM": ("receber", "VERB")},
        ),
        (
            "ÖĞRENCİLER KİTAPLARI DÜN ALDI.",
            {"KİTAPLARI": ("kitap", "NOUN"), "ALDI": ("al", "VERB")},
        ),
        (
            "Storm Destroys Hundreds Of Houses",
            {"Destroys": ("destroy", "VERB"), "Houses": ("house", "NOUN")},
        ),
        ("Les Infirmières Réclament Des Moyens", {"Réclament": ("réclamer", "VERB")}),
        (
            "Die Bauern Fordern Höhere Preise",
            {"Fordern": ("fordern", "VERB"), "Preise": ("preis", "NOUN")},
        ),
        ("Де́ти чита́ют но́вые кни́ги.", {"чита́ют": ("читать", "VERB"), "кни́ги": ("книга", "NOUN")}),
        (
            "Мы живём в большо́м го́роде.",
            {"большо́м": ("большой", "ADJ"), "го́роде": ("город", "NOUN")},
        ),
        ("Студе́нты пи́шут пи́сьма.", {"пи́шут": ("писать", "VERB"), "пи́сьма": ("письмо", "NOUN")}),
    ],
)
def test_lemmas_and_tags_in_capitals_and_with_stress_marks(ready, text, expected):
    doc = ready(text)
    assert {
        form: (word(doc, form).lemma_.lower(), word(doc, form).pos_) for form in expected
    } == expected


@pytest.mark.parametrize(
    "text, expected",
    [
        ("вчера ольга смирнова приехала в казань.", [("ольга смирнова", "PER"), ("казань", "LOC")]),
        (
            "gestern ist julia brandt nach hamburg gefahren.",
            [("julia brandt", "PER"), ("hamburg", "LOC")],
        ),
        ("ontem pedro almeida chegou a lisboa.", [("pedro almeida", "PER"), ("lisboa", "LOC")]),
        (
            "wczoraj marek nowicki pojechał do krakowa.",
            [("marek nowicki", "PER"), ("krakowa", "LOC")],
        ),
        (
            "ДОГОВОР ПОДПИСАЛ НИКОЛАЙ ЕГОРОВ В МОСКВЕ.",
            [("НИКОЛАЙ ЕГОРОВ", "PER"), ("МОСКВЕ", "LOC")],
        ),
        (
            "EL CONTRATO FUE FIRMADO POR JAVIER MOLINA EN VALENCIA.",
            [("JAVIER MOLINA", "PER"), ("VALENCIA", "LOC")],
        ),
        (
            "HET CONTRACT IS DOOR PIETER VISSER IN ROTTERDAM GETEKEND.",
            [("PIETER VISSER", "PER"), ("ROTTERDAM", "LOC")],
        ),
        ("She works for a Denver-based charity.", [("Denver", "LOC")]),
        ("سافر أحمد إلى القاهرة وبيروت.", [("أحمد", "PER"), ("القاهرة", "LOC"), ("بيروت", "LOC")]),
    ],
)
def test_names_in_any_case_and_beside_particles(ready, text, expected):
    assert entities(ready(text)) == expected


@pytest.mark.parametrize(
    "text, form, lemma",
    [
        ("Lies den Brief!", "Lies", "lesen"),
        ("Sluit de deur.", "Sluit", "sluiten"),
        ("Hast du Hunger?", "Hast", "haben"),
        ("Schalte das Licht aus.", "Schalte", "schalten"),
        ("Trinkst du Kaffee?", "Trinkst", "trinken"),
        ("¿Quieres café?", "Quieres", "querer"),
        ("Onde moras?", "moras", "morar"),
    ],
)
def test_imperatives_and_short_questions(ready, text, form, lemma):
    verb = word(ready(text), form)
    assert (verb.lemma_, verb.pos_, verb.dep_) == (lemma, "VERB", "ROOT")


@pytest.mark.parametrize(
    "text, verb, particle",
    [
        ("Mach bitte das Licht aus.", "Mach", "aus"),
    ],
)
def test_separated_particle(ready, text, verb, particle):
    doc = ready(text)
    last = [token for token in doc if token.text == particle][-1]
    assert (last.dep_, last.head.text, last.head.pos_) == ("compound:prt", verb, "VERB")


@pytest.mark.parametrize(
    "text, form, lemma",
    [
        ("Hij heeft zijn moeder opgebeld.", "opgebeld", "opbellen"),
    ],
)
def test_lemma_of_a_joined_separable_verb(ready, text, form, lemma):
    assert word(ready(text), form).lemma_.replace("_", "") == lemma


@pytest.mark.parametrize(
    "text, form, lemma",
    [
        ("Wij vissen in de rivier.", "vissen", "vissen"),
        ("Het schilderij hangt aan de muur.", "hangt", "hangen"),
        ("Ik heb twee weken vakantie.", "vakantie", "vakantie"),
        ("Mijn zus is erg intelligent.", "intelligent", "intelligent"),
        ("Het zwembad is vandaag dicht.", "zwembad", "zwem_bad"),
    ],
)
def test_a_lemma_has_only_parts_that_its_word_has(ready, text, form, lemma):
    assert word(ready(text), form).lemma_ == lemma


@pytest.mark.parametrize(
    "text, form, parts",
    [
        ("Pourquoi mange-t-elle si peu ?", "mange-t-elle", ["mange", "t-elle"]),
        ("Donne-moi ton adresse.", "Donne-moi", ["Donne", "moi"]),
        ("Prenez-en deux par jour.", "Prenez-en", ["Prenez", "en"]),
        ("Appelle-la ce soir.", "Appelle-la", ["Appelle", "la"]),
    ],
)
def test_french_pronoun_after_a_hyphen(ready, text, form, parts):
    span = written(ready(text), form)
    assert [token.text.strip("-") for token in span if token.text != "-"] == parts
    assert span[0].pos_ in ("VERB", "AUX") and span[-1].pos_ == "PRON"


@pytest.mark.parametrize(
    "text, form",
    [
        ("J'ai faim.", "J'"),
        ("駅前のｺﾝﾋﾞﾆでｺｰﾋｰを買った。", "ｺｰﾋｰ"),
    ],
)
def test_elisions_and_half_width_words_are_tokens(ready, text, form):
    word(ready(text), form)


@pytest.mark.parametrize(
    "text, form, lemma, pronouns",
    [
        ("Queremos vendê-la este ano.", "vendê-la", "vender", 1),
        ("O diretor enviar-lhe-á uma carta.", "enviar-lhe-á", "enviar", 1),
        ("Tengo que decírselo hoy.", "decírselo", "decir", 2),
        ("Llámame esta noche.", "Llámame", "llamar", 1),
        ("Cómpralo antes del lunes.", "Cómpralo", "comprar", 1),
        ("Voy a escribirles una carta.", "escribirles", "escribir", 1),
    ],
)
def test_portuguese_and_spanish_clitics(ready, text, form, lemma, pronouns):
    span = written(ready(text), form)
    assert [token.pos_ for token in span] == ["VERB"] + ["PRON"] * pronouns
    assert span[0].lemma_ == lemma


@pytest.mark.parametrize(
    "text, number",
    [
        ("这条河长约１２．５公里。", "１２．５"),
        ("Bu kitap ₺149,90 tutuyor.", "149,90"),
        ("ارتفعت الأسعار بنسبة ٢٫٧ في المئة.", "٢٫٧"),
    ],
)
def test_numbers_in_other_digits_and_beside_signs(ready, text, number):
    doc = ready(text)
    assert word(doc, number).pos_ == "NUM"
    assert len(sentences(doc)) == 1


@pytest.mark.parametrize(
    "expected",
    [
        ["Die Einzelheiten stehen auf Seite 27.", "Dort finden Sie auch die Preise."],
        ["Mehr dazu steht in Kapitel 4.", "Zunächst betrachten wir ein Beispiel."],
        ["आज बारिश हो रही है |", "हम घर पर रहेंगे |"],
        ["मेरा भाई डॉक्टर है |", "वह अस्पताल में काम करता है |"],
    ],
)
def test_sentences_that_end_in_a_number_or_a_bar(ready, expected):
    assert sentences(ready(" ".join(expected))) == expected


@pytest.mark.parametrize(
    "text, first, second",
    [
        ("Die Regierung hat die Entschei-\ndung gestern bekannt gegeben.", "Entschei", "dung"),
        ("Le gouverne-\nment a publié son rapport.", "gouverne", "ment"),
        ("A empresa apresen-\ntou os resultados ontem.", "apresen", "tou"),
        ("De gemeente heeft de vergun-\nning gisteren verleend.", "vergun", "ning"),
    ],
)
def test_word_hyphenated_at_a_line_end(ready, text, first, second):
    doc = ready(text)
    start = doc.text.index(first + "-\n" + second)
    span = doc.char_span(start, start + len(first + second) + 2, alignment_mode="expand")
    pieces = [token for token in span if not (token.is_space or token.is_punct)]
    assert len(sentences(doc)) == 1
    # One token, or UD's analysis of a word that is wrongly split.
    assert len(pieces) == 1 or (pieces[1].dep_ == "goeswith" and pieces[1].head == pieces[0])


@pytest.mark.parametrize(
    "text",
    [
        "駅まで２．５キロあります。",
        "金利は０．２５％に下がった。",
    ],
)
def test_full_width_decimal_point_ends_no_sentence(ready, text):
    assert sentences(ready(text)) == [text]


@pytest.mark.parametrize(
    "text",
    [
        "Die Verwaltung dankt an dieser Stelle allen\n"
        "Mitarbeitern und Helfern für ihre große\nGeduld während der langen Bauarbeiten.",
        "정부는 어제 열린 기자회견에서 내년부터 시행할 새로운 교통\n"
        "정책을 발표하고 대중교통 요금을 단계적으로 낮추겠다고\n밝혔다.",
    ],
)
def test_hard_wrap_ends_no_sentence(ready, text):
    assert len(sentences(ready(text))) == 1


@pytest.mark.parametrize(
    "text, lang, expected",
    [
        ("ذَهَبَ الطَّالِبُ إِلَى الْمَدْرَسَةِ.", "ar", "ذهب الطالب إلى المدرسة ."),
        ("أعلنـــت الحكومـــة خطـــة جديـــدة.", "ar", "أعلنت الحكومة خطة جديدة ."),
        ("הַיֶּלֶד קָרָא אֶת הַסֵּפֶר.", "he", "ה ילד קרא את ה ספר ."),
        ("הָאִישׁ יָשַׁב בַּבַּיִת.", "he", "ה איש ישב ב בית ."),
    ],
)
def test_vowel_marks_and_tatweel(ready, text, lang, expected):
    def bare(form):
        return "".join(
            char for char in form if unicodedata.category(char) != "Mn" and char != "\u0640"
        )

    doc = ready(text)
    assert doc._.lang == lang
    assert " ".join(bare(token.text) for token in doc) == expected
    assert not [token.text for token in doc if unicodedata.combining(token.text[0])]


@pytest.mark.parametrize(
    "marked",
    [
        "Das|war|2021|.‖Danach|gingen|wir|.",
        "Es|kostet|300|.",
        "Er|kam|am|13.04.2007|.",
        "Han|kom|hem|den|2001-04-09|.",
        "Bilo|je|to|u|svibnju|2007.|godine|.",
        "Il|treno|parte|alle|18.30|e|costa|98.80|euro|.",
        "Il|est|rentré|le|24/12/2024|.",
        "Около|40|%|россиян|против|.",
        "Growth|was|-0.3|%|on|March|3rd|.",
        "See|you|at|5|p.m.‖Bring|the|slides|.",
        "It|starts|at|5|p.m.|Eastern|time|.",
        "Штраф|составил|5|млн|руб.‖Компания|отказалась|платить|.",
        "Цена|500|руб.‖Доставка|бесплатная|.",
        "It|starts|at|5|p.m.|Pacific|time|.",
        "He|has|2|kids|.‖2019|was|hard|.",
        "No|.‖I|think|so|.",
    ],
)
def test_tokens_and_sentences_around_numbers(ready, marked):
    text = re.sub(r"\|(?=[.%])", "", marked).replace("|", " ").replace("‖", " ")
    found = ("|".join(token.text for token in sentence) for sentence in ready(text).sents)
    assert "‖".join(found) == marked


@pytest.mark.parametrize(
    "sentence",
    [
        "Er kam am 3. Mai 1999.",
        "Der Vertrag endet am 5. Sept. 2023.",
        "Il est rentré le 2 sept. 2006.",
        "Ele chegou em 26 de mai. de 2017 de manhã.",
    ],
)
def test_no_sentence_ends_inside_a_date(ready, sentence):
    assert sentences(ready(sentence)) == [sentence]


def test_an_amount_keeps_its_sign_and_loses_its_rate(ready):
    assert [ent.text for ent in ready("Sales grew by -0.3% and rent is $2,500/month.").ents] == [
        "-0.3%",
        "$2,500",
    ]
