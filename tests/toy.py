"""A toy language whose trees and entities a tiny model learns in a few dozen steps."""

import random

from spacy_lbag.corpus.conllu import format_sentence
from spacy_lbag.corpus.sentence import Sentence, Token, Word

TINY = {
    "width": 32,
    "depth": 1,
    "heads": 2,
    "hidden_width": 32,
    "word_width": 12,
    "character_width": 8,
    "character_filters": 16,
}


def sentence(generator):
    """`Anna Lee sees the dog del river .`, where `del` is `de el` and `à` is `a a`."""
    words, multiwords = [], []

    def add(form, upos, head, relation, entity="O"):
        words.append(Word(form, upos=upos, head=head, relation=relation, entity=entity))

    if generator.random() < 0.5:
        add(generator.choice(["Anna", "Omar"]), "PROPN", 3, "nsubj", "B-PER")
        add(generator.choice(["Lee", "Khan"]), "PROPN", 1, "flat:name", "L-PER")
    else:
        add("The", "DET", 2, "det")
        add(generator.choice(["cat", "dog", "bird"]), "NOUN", 3, "nsubj")
    add(generator.choice(["sees", "likes", "finds"]), "VERB", 0, "root")
    if generator.random() < 0.3:
        add(generator.choice(["Rome", "Oslo"]), "PROPN", 3, "obj", "U-LOC")
    else:
        add("the", "DET", 5, "det")
        add(generator.choice(["cat", "dog", "bird"]), "NOUN", 3, "obj")
    if generator.random() < 0.5:
        surface, first, second = generator.choice([("del", "de", "el"), ("à", "a", "a")])
        noun = len(words) + 3
        multiwords.append(Token(surface, len(words), len(words) + 2))
        add(first, "ADP", noun, "case")
        words[-1].space_after = False
        add(second, "DET", noun, "det")
        add(generator.choice(["river", "hill"]), "NOUN", 3, "obl")
    words[-1].space_after = False
    add(".", "PUNCT", 3, "punct")
    return Sentence(words, multiwords)


def sentences(count, seed=0):
    generator = random.Random(seed)
    return [sentence(generator) for _ in range(count)]


def treebank(count, seed=0, morphology=False):
    blocks = []
    for number, each in enumerate(sentences(count, seed), 1):
        for word in each.words:
            word.entity = None
            if morphology:
                is_verb = word.upos == "VERB"
                word.lemma = word.form[:-1] if is_verb else word.form.replace("The", "the")
                word.xpos = "VBZ" if is_verb else word.upos[:2]
                word.features = "Number=Sing|NumType=Card|Person=3" if is_verb else None
        blocks.append(format_sentence(each, str(number)))
    return "".join(blocks)


def entity_file(count, seed=0):
    to_iob2 = str.maketrans("LU", "IB")
    return "".join(
        "".join(f"{w.form}\t{w.entity[0].translate(to_iob2)}{w.entity[1:]}\n" for w in each.words)
        + "\n"
        for each in sentences(count, seed)
    )


def raw_text(count, seed=0):
    return "".join(f"{each.text}\n" for each in sentences(count, seed))


def conllu(*rows):
    """Fill rows such as `1 Dogs NOUN 2 nsubj` out to ten columns. Others stay as they are."""
    lines = []
    for row in rows:
        if row and not row.startswith("#") and "\t" not in row:
            number, form, upos, head, relation = [*row.split(" "), "_", "_", "_"][:5]
            row = "\t".join([number, form, "_", upos, "_", "_", head, relation, "_", "_"])
        lines.append(row + "\n")
    return "".join(lines) + "\n"


SAMI = [
    "Mun mun PRON _ Case=Nom 2|oainnán oaidnit VERB _ Person=1 0|del dal ADV _ _ 2"
    "|sai saik NOUN _ Case=Acc 2",
    "Áhčči áhčči NOUN _ Case=Nom 2|čuoččui čuožžut VERB _ Person=3 0|sai saik NOUN _ Case=Acc 2",
]


ITALIAN = [
    "Io io PRON PE Gender=Com 2|parlo parlare VERB V Mood=Ind 0|del|di di ADP E _ 5"
    "|il il DET RD _ 5|libro libro NOUN S Gender=Masc 2",
    "Tu tu PRON PE Gender=Com 2|sai sapere VERB V Mood=Ind 0|questo questo PRON PD Gender=Masc 2",
]


def language_treebank(sentences):
    blocks = []
    for sentence in sentences * 40:
        lines, number = [], 1
        rows = [each.split() for each in sentence.split("|")]
        for row in rows:
            if len(row) == 1:
                lines.append("\t".join([f"{number}-{number + 1}", *row, *"_" * 8]))
                continue
            relation, misc = (
                "root" if row[5] == "0" else "dep",
                "SpaceAfter=No" if row is rows[-1] else "_",
            )
            lines.append("\t".join([str(number), *row, relation, "_", misc]))
            number += 1
        blocks.append("\n".join([*lines, f"{number}\t.\t.\tPUNCT\t_\t_\t2\tpunct\t_\t_\n\n"]))
    return "".join(blocks)
