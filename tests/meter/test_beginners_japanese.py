import pytest
from hypothesis import given
from hypothesis import strategies as st

from onlevel_meter.learner import Learner
from onlevel_meter.levels import Level

N5 = Learner(Level.N5)

# Each counter after 1, 3, 4, 6, 7, 8, 9, 10 and 何.
COUNTED = {
    "本": "いっぽん さんぼん よんほん ろっぽん ななほん はっぽん きゅうほん じゅっぽん なんぼん",
    "匹": "いっぴき さんびき よんひき ろっぴき ななひき はっぴき きゅうひき じゅっぴき なんびき",
    "杯": "いっぱい さんばい よんはい ろっぱい ななはい はっぱい きゅうはい じゅっぱい なんばい",
    "分": "いっぷん さんぷん よんぷん ろっぷん ななふん はっぷん きゅうふん じゅっぷん なんぷん",
    "泊": "いっぱく さんぱく よんぱく ろっぱく ななはく はっぱく きゅうはく じゅっぱく なんぱく",
    "階": "いっかい さんがい よんかい ろっかい ななかい はっかい きゅうかい じゅっかい なんがい",
    "軒": "いっけん さんげん よんけん ろっけん ななけん はっけん きゅうけん じゅっけん なんげん",
    "個": "いっこ さんこ よんこ ろっこ ななこ はっこ きゅうこ じゅっこ なんこ",
    "冊": "いっさつ さんさつ よんさつ ろくさつ ななさつ はっさつ きゅうさつ じゅっさつ なんさつ",
    "足": "いっそく さんぞく よんそく ろくそく ななそく はっそく きゅうそく じゅっそく なんぞく",
    "枚": "いちまい さんまい よんまい ろくまい ななまい はちまい きゅうまい じゅうまい なんまい",
    "円": "いちえん さんえん よえん ろくえん ななえん はちえん きゅうえん じゅうえん なんえん",
    "時": "いちじ さんじ よじ ろくじ しちじ はちじ くじ じゅうじ なんじ",
    "月": "いちがつ さんがつ しがつ ろくがつ しちがつ はちがつ くがつ じゅうがつ なんがつ",
    "日": "いちにち みっか よっか むいか なのか ようか ここのか とおか なんにち",
    "人": "ひとり さんにん よにん ろくにん ななにん はちにん きゅうにん じゅうにん なんにん",
}


def spoken(meter, text):
    return "".join(word.furigana for word in meter.score(text, N5).words)


@pytest.mark.parametrize("counter", COUNTED)
@pytest.mark.parametrize("numbers", ["一 三 四 六 七 八 九 十 何", "1 ３ 4 6 7 8 9 10 何"])
def test_numbers_sound_right_with_each_counter(meter, counter, numbers):
    found = [spoken(meter, f"あと{number}{counter}です") for number in numbers.split()]
    assert found == [f"あと{reading}です" for reading in COUNTED[counter].split()]


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        ("二本と二日と二人", "にほんとふつかとふたり"),
        ("四月一日", "しがつついたち"),
        ("9月20日の4時半", "くがつはつかのよじはん"),
        ("2024年", "にせんにじゅうよねん"),
        ("3,680円", "さんぜんろっぴゃくはちじゅうえん"),
        ("3万8000円", "さんまんはっせんえん"),
        ("二十歳", "はたち"),
        ("三日間", "みっかかん"),
        ("三分の一", "さんぶんのいち"),
        ("十分待つ", "じゅっぷんまつ"),
        ("それで十分です", "それでじゅうぶんです"),
        ("六本木", "ろっぽんぎ"),
        ("何を何で何曜日に", "なにをなんでなんようびに"),
        ("出来ます", "できます"),
        ("お元気ですか", "おげんきですか"),
        ("ご家族のお名前", "ごかぞくのおなまえ"),
        ("良かった", "よかった"),
        ("来ない", "こない"),
    ],
)
def test_furigana_spell_the_text_as_it_is_said(meter, text, reading):
    assert spoken(meter, text) == reading


@given(st.integers(1, 99_999), st.sampled_from([*"本匹分円人日年歳回", "時間", "か月"]))
def test_any_count_is_known_in_digits_and_in_kana(meter, missed, number, counter):
    text = f"{number}{counter}です"
    assert missed(text, "N5") == missed(f"ぜんぶで {spoken(meter, text)}", "N5") == []


NOUNS = "本 絵 母 学生 宿題 図書館 鉛筆 傘 花 駅 手紙 病院 お金 日本語 午後 友達 誕生日 木 目"
PREDICATES = """読みます 書きました 見ません 飲みたい 会いましょう 買って 来ます 寝た 出ます
    行かない 勉強します 高いです 安くない 暑かったです 好きです 静かでした 学生じゃありません"""


@given(
    st.lists(
        st.tuples(st.sampled_from(NOUNS.split()), st.sampled_from("はがをにでのとも")), max_size=3
    ),
    st.sampled_from(PREDICATES.split()),
    st.sampled_from([" ", "\u3000"]),
)
def test_an_n5_sentence_in_spaced_kana_has_no_misses(meter, missed, phrases, predicate, space):
    kana = [spoken(meter, noun + "が")[:-1] + particle for noun, particle in phrases]
    assert missed(space.join([*kana, spoken(meter, predicate)]) + "。", "N5") == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("みかんを2つと、ひとつ ください。駅まで二十分です。お茶を一杯、ペンは何本。", []),
        ("ごご さんじはんに あそびに いきます。3じに アメリカじんが きます。", []),
        ("わたしはがくせいです。としょかんへいきます。", []),
        (
            "けいざいの けいかくと せいじを ぎろんします。",
            ["けいざい", "けいかく", "せいじ", "ぎろんし"],
        ),
        ("たべて みます。", ["み"]),
        ("愛ちゃんと誠くんと光さん。ゆうとくんは 学生です。悟空は強い。", []),
        ("弁護士さんの愛", ["弁護士", "愛"]),
        ("食べもた", ["食べもた"]),
        ("水を飲みた。食べるます。書きない。", ["飲みた", "食べるます", "書きない"]),
        ("行かないで、飲んだり食べたりしてください。", []),
        ("ホットドッグとコンプライアンスとガバナンス", ["コンプライアンス", "ガバナンス"]),
    ],
)
def test_missed_words(missed, text, expected):
    assert missed(text, "N5") == expected


def test_a_word_in_kana_has_its_own_lemma_and_span(meter):
    text = "ははは さんじに たべものを かきます"
    words = [(text[w.start : w.end], w.lemma) for w in meter.score(text, N5).words]
    assert words[:4] == [("はは", "母"), ("は", "は"), ("さん", "三"), ("じ", "時")]
    assert ("たべもの", "食べ物") in words


def test_an_unfinished_verb_is_not_yet_a_non_word(meter):
    assert meter.added_misses("学校に", ["行か", "行かな", "行っ", "行きた"], N5) == [0] * 4
    assert meter.added_misses("学校に行きた", ["い", "。"], N5) == [0, 1]
