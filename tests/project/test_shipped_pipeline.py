"""The stored ``xx_lbag_parser``. Each case that it is known to fail is named."""

import pytest
import spacy
from spacy.matcher import Matcher
from spacy.tokens import Doc, DocBin
from spacy.training import Example

from benchmarks.everyday import has_amount, read_marked, verdicts
from scripts.about import READY
from scripts.ready.plan import load_plan
from spacy_lbag import InputError, annotate, evaluate, to_conllu
from spacy_lbag.corpus.spelling import visible
from spacy_lbag.text.clitics import ENGLISH_CLITIC

from ..conftest import ROOT
from ..helpers import analysis

pytestmark = pytest.mark.slow

(FOLDER,) = READY.glob("xx_lbag_parser/xx_lbag_parser-*")
# A text, and the lemmas of its root, subject and object.
CLAUSES = {
    "The farmer sold her old horse.": ("sell", "farmer", "horse"),
    "Opettaja ostaa uuden talon.": ("ostaa", "opettaja", "talo"),
    "Vláda schválila nový zákon.": ("schválit", "vláda", "zákon"),
    "Učitel koupil nový dům.": ("koupit", "učitel", "dům"),
    "Il governo ha approvato la legge della regione.": ("approvare", "governo", "legge"),
    "Der Lehrer kaufte ein neues Haus.": ("kaufen", "Lehrer", "Haus"),
    "Le professeur a acheté une nouvelle maison.": ("acheter", "professeur", "maison"),
    "El profesor compró una casa nueva.": ("comprar", "profesor", "casa"),
    "O professor comprou uma casa nova.": ("comprar", "professor", "casa"),
    "De leraar kocht een nieuw huis.": ("kopen", "leraar", "huis"),
    "Läraren köpte ett nytt hus.": ("köpa", "lärare", "hus"),
    "Nauczyciel kupił nowy dom.": ("kupić", "nauczyciel", "dom"),
    "Учитель купил новую машину.": ("купить", "учитель", "машина"),
    "Öğretmen yeni bir ev aldı.": ("al", "öğretmen", "ev"),
    "Guru itu membeli rumah baru.": ("beli", "guru", "rumah"),
    "先生が新しい家を買った。": ("買う", "先生", "家"),
    "政府通过了新的法律。": ("通过", "政府", "法律"),
    "Правителството одобри новия закон.": ("одобря", "правителство", "закон"),
}
# A bar marks where a sentence ends.
SENTENCES = [
    "We thanked Prof. Miller for the help.",
    "Some cities, e.g. Paris, are costly.",
    "I live in the U.S.|My brother does not.",
    "It costs approx. $40 and weighs approx. half a ton.",
    "Use max. 5 drops, and call tel. 555 0142 if it hurts.",
    "The pub (est. 1985) is in para. 12 of the guide.",
    "I spoke to Max.|40 people had left.",
    "To kosztuje ok. 40 zł za sztukę.",
    "Il faut 40 minutes et max. 5 euros.",
    "Ho parlato con il dott. Ferri della causa.",
    "Il treno è partito.|Noi siamo rimasti.",
    "Come stai oggi?|Hai ragione, sono stanco.",
    "Včera přijel Ing. Černý z Ostravy.",
    "Některá města, např. Brno, rychle rostou.",
    "Narodila se 17. 11. 1989 v Plzni.",
    "Koulu alkaa 12.8. ja päättyy keväällä.",
    "Am 3. Oktober kam Dr. Müller zum Bahnhof.",
    "Prof. Nowak mieszka przy ul. Długiej.",
    "А. С. Пушкин жил на ул. Мойке.",
    "La città fu fondata dai Romani.[2]|Oggi è un porto.",
    "Die Einzelheiten stehen auf Seite 27.|Dort finden Sie auch die Preise.",
    "Mehr dazu steht in Kapitel 4.|Zunächst betrachten wir ein Beispiel.",
    "A Silva Transportes Ltda. pagou a multa.",
    "金利は０．２５％に下がった。",
    "Die Verwaltung dankt an dieser Stelle allen\nMitarbeitern und Helfern für ihre große\nGeduld.",
    "정부는 어제 열린 기자회견에서 내년부터 시행할 새로운 교통\n"
    "정책을 발표하고 대중교통 요금을 단계적으로 낮추겠다고\n밝혔다.",
    "the train was late.|we took a taxi.|it was raining",
    "We sell apples, pears, etc.|Every-\none likes them.",
    "Yesterday I went to the shop.|Today Paul bought a car.",
    "When it rains Paul takes the bus.",
    "Em 2019 João comprou um carro.",
    "Ils ont perdu deux fois cette saison, et doivent affronter Leeds.",
    "Good night! 😴|See you tomorrow. 🙏",
    "The party is at 6 p.m.|We'll bring cake, fruit, etc.|Don't be late.",
    "I moved to the U.S.|Then I met the U.S. Senate staff.",
    "Bake at 200 °C for 20 minutes.",
    "Wir treffen uns um 7.|Kannst du am 7. Oktober kommen?",
    "Vi ses kl. 18.|Ta med mat.",
    "Why the U.S. Is Losing the Chip War",
    "P.S. If you can, call Dr. Who's office.",
    'She wrote: "Thanks! 😊" and left.',
    "✅ Free shipping.|✅ Easy returns.",
    "Spiel um 3. Platz endet remis.",
    "Ik sprak gisteren met dhr. De Vries over de huur.",
    "डॉ. शर्मा कल आएंगे।",
    "Ciao!|Come stai?",
    "Hi!|How are you?",
    "Да.|Это подходит.",
    "THE TRAIN WAS LATE.|WE TOOK A TAXI.",
    "The meeting was great.|Il governo ha approvato la legge.|Das Wetter ist heute schön.",
]
# A bar marks where a token ends.
TOKENS = [
    "Carlo vive a Montecarlo|.",
    "Carlo ha una casa a Montecarlo|.",
    "Gli allarmi sono scarsi|.",
    "Chiama|mi domani mattina|.",
    "Potevi dir|me|lo prima di partire|.",
    "Quiero decir|te algo|.",
    "Guardando|lo bene|, sembra nuovo|.",
    "Dam|me|lo subito|, devo spiegar|glie|lo|.",
    "Le valli e le stalle sono vuote|.",
    "Non riesco a tro-\nvar|lo|.",
    "Компанию Micro-\nsoft знают все|.",
    "Haz|lo ya y dí|me|lo|.",
    "O diretor enviar|-lhe-á uma carta|.",
    "我|在|京东|买|了|一|台|电脑|。",
    "ה|כלב אכל ב|גינה|.",
    "I thought she|'d come|, but you need|n't wait|.",
    "Why|’d Jake|’s sister say she should|n’t|’ve gone at five o’clock|?",
    "Hier gibt|'s Kaffee|, ich hab|’s gesehen|.",
    "Dépêchez|-vous|, le rendez-vous est à midi|.",
    "Repíte|lo despacio y deja|me escribir|.",
    "Dad|me la lista del estudiante|.",
    "Porta|la qui e mostra|mi le tremila foto|.",
    "Gli spinaci sono bellissimi|.",
    "Va|-t'|en et donne|-m'|en deux|.",
    "Chciał|by|m wiedzieć|, czy widziała|ś go pod stołem|.",
    "Wysyłam ci zdjęcia|.",
    "Mettete|lo in forno e servite|lo caldo|.",
    "Rendez|-moi mon livre|.",
    "Adele canta muy bien|.",
    "Wir essen z.B. gern bei McDonald's|.",
    "Add 1/2 cup of milk and bake at 350 °F for an hour|.",
    "I cc'd Bob but he is|nt here and I do|n´t know why|.",
    "Marcela es mi hermana|.",
    "Apple Inc. said J.K. Rowling likes C++ and #BlackFriday|.",
    "Vielen Dank an @lena_k und @tom92 für die Fotos|.",
    "Pourquoi mange|-t-elle si peu|?",
    "Donne|-le|-moi à Aix-en-Provence|.",
    "Lláma|me esta noche y cuénta|nos todo|.",
    "Voy a escribir|les que están comiéndo|se|lo|.",
    "El péndulo de Carlos sale en la película|.",
    "Bu kitap ₺|149,90 tutuyor|.",
    "ارتفعت الأسعار ٢٫٧ في المئة|.",
    "駅前|の|ｺﾝﾋﾞﾆ|で|ｺｰﾋｰ|を|買っ|た|。",
    "I met Nella Larsen and Al Pacino|.",
    "„|V Praze prší|,|“ řekl|.",
]


# In the notation of benchmarks/everyday.txt.
MARKED = [
    "[S Anna] [R met] Peter in Oslo.",
    "[S Plants] [R die] in winter.",
    "Mi [S jefe] [R acaba] de renunciar.",
    "[R Éteins] la lumière.",
    "[R Reserviere] einen Tisch für zwei.",
    "Minha [S irmã] [R trabalha] em São Paulo.",
    "[S [ORG Siemens]] [R acquired] a small startup for [MONEY $450 million] on [DATE Tuesday].",
    "L'[S action] de [ORG Carrefour] [R chute] après l'annonce de [ORG Danone].",
    "Meine [S Schwester] [R arbeitet] bei [ORG Zalando] in Berlin.",
    "[ORG ソニー]の発表を受けて、[ORG 任天堂]の[S 株価]が[R 下落]した。",
    "[S She] [R paid] [MONEY 40 dirhams] for the taxi.",
    "[S [ORG トヨタ]]は[MONEY 1,200億円]を[R 投資]した。",
]
COUNTS = [
    "Toyota sold 2.2 million cars.",
    "Der Koffer wiegt 23 Kilo.",
    "Renault a vendu 2,2 millions de voitures.",
    "Ho corso 10 km.",
    "Philips verkocht 3 miljoen lampen.",
    "Volvo sålde 700 000 bilar.",
]
ADDRESSES = [
    "Write to support@acme.io if it breaks.",
    "Visit www.bahn.de for tickets.",
    "Die Anleitung steht unter https://example.org/hilfe.",
    "Call me on 020 7946 0958.",
    "Meine Nummer ist 0171 2345678.",
    "Appelez-nous au 01 42 68 53 00.",
]
ONLY_ENTITY = {
    "We signed the lease on 2021-11-30.": ("2021-11-30", "DATE"),
    "Prochaine révision : 2026-02-17.": ("2026-02-17", "DATE"),
    "Bookings picked up in Q4.": ("Q4", "DATE"),
    "The kids paint eggs at Easter.": ("Easter", "DATE"),
    "Nous dînons à huit heures et quart.": ("huit heures et quart", "TIME"),
    "The club is now worth 3 billion.": ("3 billion", "MONEY"),
    "El almuerzo me salió 35 soles.": ("35 soles", "MONEY"),
    "Hallo Jens, wie geht's?": ("Jens", "PER"),
    "Hallo Sabine, kommst du mit?": ("Sabine", "PER"),
}
KNOWN_FAILURES = {
    "Vláda schválila nový zákon.",  # It is taken for Slovak, in which it reads the same.
    "L'[S action] de [ORG Carrefour] [R chute] après l'annonce de [ORG Danone].",
    "Hallo Sabine, kommst du mit?",  # It finds no name.
}
KNOWN_FAILURES_OF_THE_LARGE = {
    "[S Plants] [R die] in winter.",
    "Appelez-nous au 01 42 68 53 00.",  # It is taken for a TIME.
}


def cases(texts, failures=KNOWN_FAILURES):
    fails = pytest.mark.xfail(reason="a known failure of the shipped pipeline")
    return [pytest.param(text, marks=[fails] if text in failures else []) for text in texts]


@pytest.mark.parametrize("text", cases(CLAUSES))
def test_it_parses_many_languages_without_being_told_which(ready, text):
    by_relation = {token.dep_: token.lemma_ for token in ready(text)}
    assert tuple(map(by_relation.get, ("ROOT", "nsubj", "obj"))) == CLAUSES[text]


@pytest.mark.parametrize(
    ("text", "lemmas"),
    [
        ("The dog bit him, and the leaves fell on the loaves.", "bite leaf loaf"),
        ("She wound the clock and ground the coffee.", "wind grind"),
        ("Odio el invierno, y tú necesitas un abrigo.", "odiar necesitar"),
        ("¿Por qué dijiste que no vienes?", "decir venir"),
        ("Dime la verdad y ven aquí cuando venga Juan.", "decir venir"),
        ("Mia sorella lavora molto e sogna il mare.", "lavorare sognare"),
        ("Mamy dzisiaj dużo pracy.", "mieć"),
        ("Nečekej na mě před domem.", "čekat"),
    ],
)
def test_lemmas_of_words_that_are_spelt_like_others(ready, text, lemmas):
    assert {*lemmas.split()} <= {token.lemma_ for token in ready(text)}


@pytest.mark.parametrize(
    ("text", "lemmas"),
    [
        ("She's been to Lisbon, and he’s never seen it.", "have have"),
        ("It's made of wood, it's late, and he's married.", "be be be"),
        ("I don´t know if he´ll take Tom‘s car.", "not will 's"),
    ],
)
def test_lemmas_of_english_contractions(ready, text, lemmas):
    contractions = [token for token in ready(text) if ENGLISH_CLITIC.fullmatch(token.text)]
    assert [token.lemma_ for token in contractions] == lemmas.split()


@pytest.mark.parametrize("marked", cases(SENTENCES))
def test_sentence_ends_in_everyday_text(ready, marked):
    assert "|".join(sentence.text for sentence in ready(marked.replace("|", " ")).sents) == marked


@pytest.mark.parametrize("marked", cases(TOKENS))
def test_tokens_in_everyday_text(ready, marked):
    doc = ready(marked.replace("|", ""))
    assert "".join(token.text + (token.whitespace_ or "|") for token in doc)[:-1] == marked


@pytest.mark.parametrize("marked", cases(MARKED))
def test_roots_subjects_and_entities_in_everyday_text(ready, marked):
    text, marks = read_marked(marked)
    assert all(is_right for _, is_right in verdicts(ready(text), marks))


@pytest.mark.parametrize("marked", cases(MARKED, KNOWN_FAILURES_OF_THE_LARGE))
def test_the_large_pipeline_on_everyday_text(large, marked):
    text, marks = read_marked(marked)
    assert all(is_right for _, is_right in verdicts(large(text), marks))


@pytest.mark.parametrize("text", ["Закон был подписан президентом.", "Дом был построен учителем."])
def test_the_agent_of_a_russian_passive(ready, text):
    assert ready(text)[-2].dep_ == "obl:agent"


@pytest.mark.parametrize("text", cases(ONLY_ENTITY))
def test_dates_amounts_and_names_as_messages_write_them(ready, text):
    assert [(entity.text, entity.label_) for entity in ready(text).ents] == [ONLY_ENTITY[text]]


@pytest.mark.parametrize("text", cases(COUNTS))
def test_a_count_or_a_measure_is_not_money(ready, text):
    assert not has_amount(ready(text))


@pytest.mark.parametrize("text", COUNTS)
def test_the_large_pipeline_takes_no_count_for_money(large, text):
    assert not has_amount(large(text))


@pytest.mark.parametrize("text", cases(ADDRESSES))
def test_a_link_or_a_phone_number_is_no_entity(ready, text):
    assert not ready(text).ents


@pytest.mark.parametrize("text", cases(ADDRESSES, KNOWN_FAILURES_OF_THE_LARGE))
def test_the_large_pipeline_takes_no_address_for_an_entity(large, text):
    assert not large(text).ents


def test_the_large_package_holds_only_what_was_learned():
    files = [path for path in (READY / "large").glob("xx_*/xx_*/**/*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) <= 30e6
    assert {"tokenizer.link", "senter.link", "lemmatizer.link"} <= {path.name for path in files}


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("请先安装requests软件包。", "zh"),
        ("Откройте файл README.", "ru"),
        ("Купил iPhone 15 Pro Max", "ru"),
        ("The word 你好 means hello", "en"),
        ("Vamos al cine", "es"),
        ("Dove vai stasera?", "it"),
        ("Plants die in winter.", "en"),
        ("Tom fand Maria.", "de"),
        ("Maria Silva lavora a Roma.", "it"),
        ("Anna ma kota.", "pl"),
        ("Jan eet brood.", "nl"),
        ("Ahmed woont in Egypte", "nl"),
        ("Hi Anna", "en"),
        ("新年快乐", "zh"),
        ("谢谢", "zh"),
        ("안녕", "ko"),
        ("2024. 3. 15. 오후에 만나요.", "ko"),
    ],
)
def test_the_language_of_a_short_text(ready, text, language):
    assert ready(text)._.lang == language


@pytest.mark.parametrize(
    ("text", "languages"),
    [
        ("Lars Andersen bor i Aarhus.", "da nb sv"),
        ("Google compra YouTube.", "ca es it pt"),
        ("Maria dorme.", "it pt"),
        ("Luca cade.", "it"),
    ],
)
def test_a_sentence_in_doubt_between_related_languages_is_not_english(ready, text, languages):
    assert ready(text)._.lang in languages.split()


@pytest.mark.parametrize(
    ("language", "token", "words"),
    [
        *(("it", noun, [noun]) for noun in ("marmi", "fasi", "corsi", "Miami", "Marcelo")),
        ("es", "Carlo", ["Carlo"]),
        ("it", "Portalo", ["Porta", "lo"]),
        ("it", "Ridursi", ["Ridur", "si"]),
        ("it", "Eccomi", ["Ecco", "mi"]),
        ("es", "buscarlas", ["buscar", "las"]),
    ],
)
def test_only_a_verb_loses_a_pronoun(ready, language, token, words):
    assert ready.tokenizer.expanders[language].expand([token]) == words


def test_a_czech_conjunction_and_its_auxiliary_are_two_words(ready):
    words = ready("Kdybych měl čas, přišel bych.")[0]._.words
    assert [(word.text, word.pos) for word in words] == [("Kdyby", "SCONJ"), ("bych", "AUX")]


def test_only_expected_languages_are_guessed_also_after_saving():
    tokenizer = spacy.load(FOLDER, enable=[]).tokenizer
    tokenizer.expected_languages = ["eng", "ru"]
    tokenizer.from_bytes(tokenizer.to_bytes())
    doc = tokenizer("We went home after the meeting. Установите пакет Docker.")
    assert (doc[0]._.lang, doc[-1]._.lang) == ("en", "ru")
    assert tokenizer("Mi hermana compró una casa nueva.")._.lang == "en"
    with pytest.raises(InputError, match="cannot recognise zu"):
        tokenizer.expected_languages = ["en", "zu"]
    tokenizer.expected_languages = []
    assert tokenizer("Mi hermana compró una casa nueva.")._.lang == "es"


@pytest.mark.parametrize(
    ("marked", "plain"),
    [
        ("Де́ти чита́ют но́вые кни́ги.", "Дети читают новые книги."),
        ("ذَهَبَ الطَّالِبُ إِلَى الْمَدْرَسَةِ.", "ذهب الطالب إلى المدرسة."),
        ("أعلنـــت الحكومـــة خطـــة جديـــدة.", "أعلنت الحكومة خطة جديدة."),
        ("הָאִישׁ יָשַׁב בַּבַּיִת.", "האיש ישב בבית."),
    ],
)
def test_marks_for_the_reader_change_nothing(ready, marked, plain):
    docs = ready(marked), ready(plain)
    found = [[(t._.lang, t.lemma_, t.pos_, t.dep_, t.head.i) for t in doc] for doc in docs]
    assert found[0] == found[1] and docs[0].text == marked


def test_yiddish_keeps_the_points_that_it_spells_with():
    text = "די פֿרוי האָט אַ ייִדישע צײַטונג אין פּאַריז"
    assert visible(text) == text


@pytest.mark.parametrize(
    "marked", ["他说：“我明天来。”|然后就走了。", "天气很好。|“我们走吧。”|大家都很高兴。"]
)
def test_a_chinese_quotation_mark_stays_with_its_quotation(ready, marked):
    assert "|".join(each.text for each in ready(marked.replace("|", "")).sents) == marked


def test_a_bar_is_a_danda(ready):
    assert len([*ready("आज बारिश हो रही है | हम घर पर रहेंगे |").sents]) == 2


def test_a_heading_is_not_taken_for_a_wrapped_line(ready):
    doc = ready("교통 정책 발표\n정부는 어제 열린 기자회견에서 새로운 교통 정책을 발표했다.")
    assert len([*doc.sents]) == 2


def test_it_agrees_with_the_model_labelled_sample(ready, write):
    gold = ROOT / "assets/sample/test.conllu"
    scores = evaluate(gold, write("".join(annotate(ready, gold)), "parsed.conllu"))
    assert scores["las"] >= 88 and scores["upos"] >= 97


def test_only_english_has_tags_of_its_own_and_korean_no_features(ready):
    english, german, korean = ready.pipe(
        ["She sings well.", "Sie singt heute gut.", "그녀는 노래를 잘 부른다."]
    )
    assert [token.tag_ for token in english] == ["PRP", "VBZ", "RB", "."]
    assert all(token.tag_ == token.pos_ for token in german) and german[1].morph.get("Person") == [
        "3"
    ]
    assert not any(token._.feats for token in korean)


def test_each_part_of_a_text_is_cut_by_its_own_language(ready):
    doc = ready(
        "Maria Rossi didn't want to leave London before the end of the summer. "
        "Il governo ha approvato ieri la nuova legge della regione, che entra in vigore domani."
    )
    assert [each.root.text for each in doc.sents] == ["want", "approvato"]
    assert {"n't", "della"} <= {token.text for token in doc}
    assert [(each.text, each.label_) for each in doc.ents] == [
        ("Maria Rossi", "PER"),
        ("London", "LOC"),
        ("the end of the summer", "DATE"),
        ("ieri", "DATE"),
        ("domani", "DATE"),
    ]


def test_a_text_gets_the_same_alone_as_in_a_batch(ready):
    texts = [*(ROOT / "assets/sample/raw.txt").read_text("utf-8").splitlines()[:60], *CLAUSES]
    assert [*map(analysis, ready.pipe(texts))] == [analysis(ready(text)) for text in texts]


def test_update_teaches_it_a_type_and_leaves_its_trees():
    nlp, examples = spacy.load(FOLDER), []
    for drug in "aspirin", "morphine", "insulin", "codeine":
        for person, place in ("Anna", "Paris"), ("John", "Texas"):
            doc = nlp.make_doc(f"{person} took {drug} with a meal in {place}.")
            tags = ["U-PER", "O", "U-DRUG", "O", "O", "O", "O", "U-LOC", "O"]
            examples.append(Example.from_dict(doc, {"entities": tags}))
    before = nlp(text := "Mary takes ibuprofen every day in Berlin.")
    nlp.get_pipe("ner").add_label("DRUG")
    with nlp.select_pipes(enable="ner"):
        optimizer = nlp.resume_training()
        for _ in range(100):
            nlp.update(examples, sgd=optimizer)
    after = nlp(text)
    assert [each.label_ for each in after.ents] == ["PER", "DRUG", "LOC"]
    assert (after.to_array(["HEAD", "DEP"]) == before.to_array(["HEAD", "DEP"])).all()


@pytest.mark.parametrize(
    ("text", "contraction", "words"),
    [
        ("Wir treffen uns am Montag in Berlin.", "am", ["an", "dem"]),
        ("Die Kinder laufen durchs Dorf.", "durchs", ["durch", "das"]),
        ("Das Auto steht vorm Haus.", "vorm", ["vor", "dem"]),
        ("Nous allons souvent au marché le samedi.", "au", ["à", "le"]),
        ("Ele deu o livro ao amigo ontem à noite.", "ao", ["a", "o"]),
        ("Ayer volvimos del mercado muy tarde.", "del", ["de", "el"]),
        ("Il gatto dorme sulla sedia ogni giorno.", "sulla", ["su", "la"]),
    ],
)
def test_a_contraction_is_one_token_with_its_head_words_annotation(ready, text, contraction, words):
    doc, matcher = ready(text), Matcher(ready.vocab)
    assert [token.text for token in doc] == [*text[:-1].split(), "."]
    matcher.add("contraction", [[{"LOWER": contraction, "POS": "ADP", "DEP": "case"}]])
    (span,) = matcher(doc, as_spans=True)
    assert [word.text for word in span[0]._.words] == words and span.lemma_ == words[0]


def test_a_copy_of_one_word_keeps_the_language_of_its_sentence(ready):
    doc = ready("Most of these plants die in the winter. Ich sehe die Katze im Garten.")
    copies = [doc[token.i : token.i + 1].as_doc() for token in doc if token.text == "die"]
    copies = [Doc(doc.vocab).from_json(copy.to_json()) for copy in copies]
    assert [copy._.lang for copy in copies] == ["en", "de"]


def test_a_joined_doc_without_a_language_gets_its_own(ready):
    english = Doc(ready.vocab, ["The", "children", "were", "playing", "outside", "."])
    doc = Doc.from_docs([ready.make_doc("Ich sehe die Katze im Garten."), english])
    assert doc[-1]._.lang is None
    assert [sentence._.lang for sentence in ready(doc).sents] == ["de", "en"]


def test_conllu_is_the_same_after_a_plain_doc_bin_and_after_other_processes(ready):
    texts = ["Ele foi à casa do amigo e disse-lhe tudo.", "Il Presidente della Repubblica parla."]
    expected = to_conllu(docs := [*ready.pipe(texts)])
    assert to_conllu(DocBin(docs=docs).get_docs(spacy.blank("xx").vocab)) == expected
    assert to_conllu(ready.pipe(texts, n_process=2)) == expected


def test_update_takes_any_subset_of_annotation():
    nlp = spacy.load(FOLDER)
    optimizer, text = nlp.resume_training(), "Anna ging zum Bahnhof."
    heads, deps = [1, 1, 3, 1, 1], ["nsubj", "ROOT", "case", "obl", "punct"]
    cases = [
        ({}, set()),
        ({"entities": [(0, 4, "PER")]}, {"ner"}),
        ({"pos": ["PROPN", "VERB", "ADP", "NOUN", "PUNCT"]}, {"tagger"}),
        ({"tags": ["NE", "VVFIN", "APPRART", "NN", "$."]}, {"fine_tagger"}),
        ({"morphs": ["Case=Nom", "Tense=Past", "", "Case=Dat", ""]}, {"morphologizer"}),
        ({"lemmas": ["Anna", "gehen", "zu", "Bahnhof", "."]}, set()),
        ({"sent_starts": [1, -1, -1, -1, -1]}, set()),
        ({"heads": heads, "deps": deps}, {"parser"}),
        ({"heads": [1, None, None, None, None], "deps": ["nsubj", *[None] * 4]}, {"parser"}),
    ]
    for annotation, learners in cases:
        losses = nlp.update([Example.from_dict(nlp.make_doc(text), annotation)], sgd=optimizer)
        assert {name for name, loss in losses.items() if loss} == learners, annotation


def test_it_is_the_plans_and_fits_in_60_mb(ready):
    plan = load_plan(ROOT / "assets/ready.toml")
    assert ready.meta["version"] == plan.package.version
    assert ready.tokenizer.identifier.names == sorted(code for code in plan.languages)
    credit = (READY / "SOURCES.md").read_text("utf-8")
    assert all(each.name in credit and each.creators in credit for each in plan.corpora)
    sizes = [path.stat().st_size for path in FOLDER.parent.rglob("*")]
    assert sum(sizes) <= 60e6 and max(sizes) <= 50e6
