import gzip

import pytest

from onlevel.errors import InvalidArgument
from onlevel_importers.corpus import LevelledText, read_levelled
from onlevel_importers.level_lists import bin_corpus
from onlevel_meter.levels import Language, Level

EXPECTED = [("Yes, I am.", Level.A1), ('"Go" he said.', Level.B2)]


@pytest.mark.parametrize(
    "text",
    [
        'A1\tYes, I am.\nB2\t"Go" he said.\n',
        'Yes, I am.\t1\t1\n"Go" he said.\t3\t4\n',
        'My corpus\n\nid;Text;Level\r\n1;Yes, I am.;a1\r\n;;\r\n2;"""Go"" he said.";B2+\r\n',
        'id,sentence,rating\n5,"Yes, I am.",1\n6,"""Go"" he said.",4\n',
        '{"text": "Yes, I am.", "level": "A1"}\n\n{"level": 4, "text": "\\"Go\\" he said."}\n',
    ],
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_files_of_every_shape(tmp_path, text, pack):
    (tmp_path / "corpus").write_bytes(pack(text.encode("utf-8-sig")))
    assert read_levelled(tmp_path / "corpus") == EXPECTED


def test_a_folder_with_a_file_per_level(tmp_path):
    (tmp_path / "jpWaC-L4.vert").write_text("<s>\n猫\t猫\tN\nだ\tだ\tAux\n</s>\n", encoding="utf-8")
    (tmp_path / "n3_sentences.txt").write_text("はい,そうです。\n\n", encoding="utf-8")
    (tmp_path / "README").write_text("About")
    assert read_levelled(tmp_path) == [("猫だ", Level.N5), ("はい,そうです。", Level.N3)]


@pytest.mark.parametrize(
    ("text", "language", "cause"),
    [
        ("", None, "no sentences"),
        ("N5\t猫です。\nN5\t犬です。\nN6\t鳥です。\n", None, "line 3: 'N6' is not a level"),
        ("N6\t猫です。\nN5\t犬です。\nN5\t鳥です。\n", None, "line 1: 'N6' is not a level"),
        ("5\t猫です。\n", None, "write Japanese levels as N5"),
        ("N5\t猫です。\n", Language.ENGLISH, "N5 is not a level of English"),
        ("A1\tI am here.\tJe suis ici.\n", None, "name it 'text'"),
        ('{"text": "Hi.", "level": "A1"}\n{"text"\n', None, "line 2"),
    ],
)
def test_refusals(tmp_path, text, language, cause):
    (tmp_path / "corpus").write_text(text, encoding="utf-8")
    with pytest.raises(InvalidArgument, match=cause):
        read_levelled(tmp_path / "corpus", language)


def test_a_word_goes_to_the_easiest_level_that_uses_it_enough():
    texts = [LevelledText("a b b c", Level.B1), LevelledText("a a a a b", Level.A1)]
    assert bin_corpus(texts, str.split) == {Level.A1: ["a", "b"], Level.B1: ["c"]}
    assert bin_corpus(texts, str.split, threshold=0.3) == {Level.A1: ["a"], Level.B1: ["b"]}


def test_no_row_of_a_public_corpus_is_lost(shared_data):
    path = shared_data / "en/cefr-sp/train.tsv"
    lines = path.read_text(encoding="utf-8").splitlines()
    assert [text for text, _ in read_levelled(path)] == [x.split("\t")[0].strip() for x in lines]
