import json
import re

import pytest

import polycrf
from polycrf import InputError, InputWarning
from polycrf.corpus import Scheme
from polycrf.corpus.summary import summarise
from polycrf.evaluation import compare, compare_characters
from polycrf.predictions import read_predictions

CLEAN = "Zoë NNP B-PER\nLee NNP I-PER\nwon VBD O\n\n# # O\n#tag NN O\nOslo NNP B-LOC\n"
TABBED = CLEAN.replace(" ", "\t")


@pytest.fixture
def read(tmp_path):
    def read(text, name="data.txt", **choices):
        (tmp_path / name).write_bytes(text.encode())
        return polycrf.read(tmp_path / name, **choices)

    return read


def test_a_clean_file(read):
    corpus = read(CLEAN)
    assert list(corpus.words) == ["Zoë", "Lee", "won", "#", "#tag", "Oslo"]
    assert corpus.labels.strings() == ["B-PER", "I-PER", "O", "O", "O", "B-LOC"]
    assert list(corpus.columns["2"]) == ["NNP", "NNP", "VBD", "#", "NN", "NNP"]
    assert corpus.sequences["sentence"].tolist() == [[0, 3], [3, 6]]
    assert corpus.place(5)[1] == 7


@pytest.mark.parametrize(
    "text",
    [
        TABBED,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        CLEAN.replace(" ", ",").replace("\n\n", "\n,,\n"),
        CLEAN.replace(" ", ";"),
        re.sub(r"\S+", r'"\g<0>"', TABBED),
        CLEAN.replace(" ", "   ").replace("\n", " \n "),
        TABBED.replace("\n", "\t\t\n"),
        TABBED.replace("\t", " \t "),
        TABBED.replace("won\tVBD\tO", "won VBD O"),
        "\n\n" + CLEAN.replace("\n\n", "\n\t\n\n \n") + "\n\n",
        "# two words\n# a longer comment here\n" + CLEAN,
    ],
)
def test_ordinary_variants_give_the_same_corpus(read, text):
    assert read(text) == read(CLEAN)


@pytest.mark.parametrize(
    "title", ["My labelled data set\n\n", "My labelled data set\n", "Export\n\n"]
)
def test_a_title_is_reported_and_left_out(read, title):
    with pytest.warns(InputWarning, match=":1: left out as a title"):
        assert read(title + CLEAN) == read(CLEAN)


def test_a_header_names_the_columns(read):
    corpus = read("Export of May\nWord POS Tag\n" + CLEAN, "data.conll", label_column="pos")
    assert corpus.labels.strings(0, 3) == ["NNP", "NNP", "VBD"]
    assert list(corpus.columns) == ["Tag"]


def test_columns_can_be_chosen_and_crossed(read):
    crossed = read(CLEAN, label_column="2,3").labels
    assert (crossed.strings(0, 2), crossed.scheme) == (["NNP+B-PER", "NNP+I-PER"], Scheme.PLAIN)
    assert read(CLEAN, label_column=-2).labels.strings(2, 3) == ["VBD"]
    assert read(CLEAN, label_column="none").labels is None
    assert read("B-X\tJo\nO\tran\n").words.strings() == ["Jo", "ran"]
    with pytest.raises(InputError, match="choose from 1 to 3"):
        read(CLEAN, label_column=4)


def test_numbered_tokens_and_comments(read):
    corpus = read(
        "# newdoc id = a\n# sent_id = 1\n1\tJo\tB-PER\t-\tsam\n2\t2\tO\t-\t-\n\n"
        "# sent_id = 2\n1\tHi\tO\t-\t-\n\n# newdoc id = b\n1\tNew York\tB-LOC\t-\t-\n"
    )
    assert [(d.id, d.text) for d in corpus.documents] == [("a", "Jo 2\nHi"), ("b", "New York")]
    assert corpus.labels.strings() == ["B-PER", "O", "O", "B-LOC"]
    assert list(corpus.metadata["sentence"]) == [{"sent_id": "1"}, {"sent_id": "2"}, {}]


def test_conllu_gives_words_and_their_parts_of_speech(read):
    rows = ["1-2 don't _ _", "1 do do AUX", "2 n't not PART", "2.1 go go VERB", "3 ! ! PUNCT"]
    corpus = read("".join(row.replace(" ", "\t") + "\t_" * 6 + "\n" for row in rows), "a.conllu")
    assert list(corpus.words) == ["do", "n't", "!"]
    assert corpus.labels.strings() == ["AUX", "PART", "PUNCT"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("VBD O", "VBD"), ":3: this line has 2 columns where most have 3"),
        (CLEAN.replace("Oslo", "New York"), ":7: this line has 4 columns"),
        (TABBED.replace("VBD\tO", "VBD\t"), ":3: this token has no label"),
        (CLEAN.replace("Zoë NNP B-PER", "Zoë NNP"), ":1: this line has 2 columns"),
    ],
)
def test_a_bad_line_is_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_quote_marks_as_typed_and_as_a_spreadsheet_saves_them(read):
    assert read('"\tO\n"a"\tO\n""""\tO\n').words.strings() == ['"', '"a"', '""""']
    assert read('""""\tO\na\tB-X\n').words.strings() == ['"', "a"]


def test_sentence_numbers_are_not_taken_for_tokens(read):
    with pytest.raises(InputError, match="column 1 holds only numbers"):
        read("7\ta\tO\n" * 3 + "8\tb\tB-X\n" * 3)


def test_a_label_with_no_prefix_is_reported(read):
    with pytest.warns(InputWarning, match=":3: the label 'LOC'"):
        read(CLEAN.replace("VBD O", "VBD LOC"))


PAIRS = "Zoë\tB-PER\nLee\tI-PER\nwon\tO\nit\tO\n\n#\tO\n1\tO\nis\tO\nAnn\tB-PER\n"


@pytest.mark.parametrize(
    "text",
    [
        *(PAIRS.replace("\tO", f"\t{mark}") for mark in ("0", "_", "-", "", "o")),
        PAIRS.replace("won\tO", "won\t0"),
        PAIRS.replace("Ann\tB-PER", "Ann\tb-per"),
        re.sub(r"([BI])-PER", r"PER-\1", PAIRS),
        PAIRS.replace("\t", "|"),
    ],
)
def test_other_spellings_of_labels_give_the_same_corpus(read, text):
    assert read(text, "data.conll") == read(PAIRS)


def test_unfamiliar_headings_are_no_token(read):
    with pytest.warns(InputWarning, match=":1: left out as a title"):
        assert read("Wort\tKlasse\n" + PAIRS) == read(PAIRS)
    with pytest.warns(InputWarning, match=":1: the label 'PER'"):
        assert read("Jo\tPER\n" + PAIRS).words[0] == "Jo"


def test_types_match_across_files_in_any_letter_case(read):
    upper, lower = read(PAIRS), read(PAIRS.lower())
    assert summarise(upper + lower)["entity_types"] == {"PER": 4}
    assert compare(lower, upper.labels).entity.f1 == 1
    assert (
        compare_characters(lower.documents, lower.with_labels(upper.labels).documents).exact.f1 == 1
    )


def test_a_last_column_of_nested_entities_is_not_taken_in_silence(read, tmp_path):
    nested = re.sub(r"(?m)(?<=.)$", "\tO", PAIRS)
    with pytest.raises(InputError, match="--label-column 2"):
        read(nested)
    assert read(nested, labelled=False).token_count == 8
    gold = read(nested, label_column=2)
    assert compare(gold, read_predictions(tmp_path / "data.txt", gold).labels).entity.recall == 0


def test_plain_tags_can_be_predicted_as_spans(read, tmp_path):
    gold = read("Jo NNP\nLee NNP\nran VBD\n", "gold.conll")
    spans = [[0, 2, "NNP"], [3, 6, "NNP"], [7, 10, "NN"]]
    (tmp_path / "out.jsonl").write_text(json.dumps({"text": "Jo Lee ran", "spans": spans}))
    assert compare(gold, read_predictions(tmp_path / "out.jsonl", gold).labels).accuracy == 2 / 3


def test_numbered_labels_are_reported(read):
    with pytest.warns(InputWarning, match="--label-names"):
        read("Jo 1\nran 0\n", "data.conll")


@pytest.mark.parametrize(
    "text",
    [
        "Plan B\n",
        "Hi Ann\n\nSee you\nlater on\n\nBest wishes\n",
        "Send an e-mail\n",
        "a\nb\n",
        "Ann Lee is type O\nBob Ray is type O\n",
        "Take I-95 north with Greg\nThen I-80 west to Susan\n",
        "Austin TX\nDallas TX\nBoston MA\nSalem MA\n",
        "Ann\tSales\nBob\tLegal\n\nDee\tSales\nEd\tLegal\n",
        "Dear Greg,\nword, class\nare the headings.\nSusan\n",
    ],
)
def test_prose_is_not_taken_for_columns(read, text):
    assert read(text).documents[0].text == text


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("wnut17/train.conll", {"sentences": 3394, "tokens": 62730, "entities": 1975}),
        ("btc/test.conll", {"sentences": 2000, "entities": 4376}),
        ("tweebank/train.conll", {"sentences": 1639, "tokens": 24753}),
        ("uner-ewt/train.iob2", {"sentences": 12543, "tokens": 204579, "entities": 7005}),
        ("conll2003/train.conll", {"documents": 946, "tokens": 203621, "entities": 23499}),
        ("conll2003/dev.conll", {"scheme": "IOB1", "columns": ["2", "3"]}),
        ("conll2000/train.conll", {"sentences": 8936, "tokens": 211727}),
        ("enron/train.conll", {"documents": 434}),
    ],
)
def test_real_corpora_have_their_published_counts(data, name, expected):
    summary = summarise(polycrf.read(data / name))
    assert {key: summary[key] for key in expected} == expected


@pytest.mark.parametrize(
    "text",
    [
        TABBED.replace("-PER", "\u2013PER"),
        TABBED.replace("I-PER", "I- PER"),
        TABBED.replace("\n#tag", "\n\ufeff#tag").replace("\nOslo", "\n\ufeffOslo"),
        "word pos tag\n" + CLEAN.replace("\n\n", "\n\nword pos tag\n"),
    ],
)
def test_typed_labels_and_joined_files_read_as_the_clean_one(read, text):
    corpus, clean = read(text), read(CLEAN)
    assert (corpus.words, corpus.labels) == (clean.words, clean.labels)
    assert corpus.sequences["sentence"].tolist() == [[0, 3], [3, 6]]


def test_labels_in_the_first_of_three_columns_are_not_taken_for_tokens(read):
    text = "B-PER NNP Jo\nO VBD ran\n\nB-PER NNP Bo\nO VBD sat\n"
    with pytest.raises(InputError, match="--token-column 3"):
        read(text)
    corpus = read(text, token_column=3)
    assert (corpus.words[0], corpus.labels.strings()) == ("Jo", ["B-PER", "O"] * 2)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tsv", "text\tlabels\n" + "Jo ran home\tB-PER O O\n" * 3),
        ("a.csv", "tokens,ner_tags\n\"['Jo', 'ran']\",\"['B-PER', 'O']\"\n"),
        ("a.csv", "tokens,ner_tags\n['Jo' 'ran'],[1 0]\n"),
    ],
)
def test_a_row_for_each_sentence_is_refused(read, name, text):
    with pytest.raises(InputError, match=r":2: .* is several labels"):
        read(text, name)
