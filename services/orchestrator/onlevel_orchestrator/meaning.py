"""What a reply must keep saying, however it is worded."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from onlevel.v1.common_pb2 import Message
from onlevel_meter.levels import Language
from onlevel_meter.lexeme import Kind, Lexeme, Token
from onlevel_meter.pauses import with_pauses
from onlevel_meter.sentences import is_question, split_sentences
from onlevel_orchestrator.fidelity import is_exact
from onlevel_orchestrator.lesson import Lesson

# A noun rarer than this (as log10 of its uses in a billion words) is specific enough to be the
# answer: "hamster" and "wool" are, and "question" and "way" are not.
SPECIFIC_ZIPF = 5.0
# A noun rarer than this may be the answer, so it is never reworded.
KEY_WORD_ZIPF = 4.5
# An explanation takes this many sentences, and so does an answer that names nothing specific.
ANSWER_SENTENCES = 2
# A message of this many sentences sets out a problem, whose answer may come anywhere in the reply.
LONG_MESSAGE_SENTENCES = 3
# A system-message sentence with more hard words than this is treated as background. Of its words,
# only list items count as facts that the reply must keep.
HARD_WORDS_A_FACT = 4

_ASKS_WHY = re.compile(r"\bwhy\b|どうして|なぜ", re.IGNORECASE)
# A Japanese sentence that ends like this reacts to what was said, and tells nothing new.
_REACTION = re.compile(r"ね[。！]\Z")
_LIST_JOINT = re.compile(r"(?:[,、・とや]|,? (?:and|or)) ?(?:an? |the |some )?")
_QUOTE_OR_CODE = re.compile(r"""["“「`{\[=]""")
_IN_A_LIST = re.compile(r"(?:[:：]|^ *(?:\d+[.)．]|[-*•・]).*)\s*\Z", re.MULTILINE)


class Meaning:
    """Reading a long conversation takes a while, so build this off the event loop."""

    def __init__(self, lesson: Lesson, conversation: Sequence[Message], is_tutor: bool) -> None:
        self._lesson = lesson
        self._turns = [turn.content for turn in conversation if turn.role != "system"]
        question = "".join(self._turns[-1:])
        self._asked = self._lemmas(question)
        is_long = len(split_sentences(question)) >= LONG_MESSAGE_SENTENCES
        # Under an app's own prompt, there is no telling which part of the reply it needs.
        self.needs_whole_reply = is_long or not is_tutor or bool(lesson.explanation)
        self.was_asked = is_question(question.strip())
        # A Japanese reply tends to open in general terms, and to get specific after that.
        is_japanese = lesson.learner.level.language is Language.JAPANESE
        self._needs_two_sentences = bool(_ASKS_WHY.search(question)) or (
            is_japanese and self.was_asked
        )
        stated = "\n".join(turn.content for turn in conversation if turn.role == "system")
        sentences = [(part, lesson.read(part)) for part in with_pauses(split_sentences(stated))]
        words = (word for _, tokens in sentences for *_, word in tokens)
        self._stated = {word.lemma for word in words if self._is_informative(word)} - self._asked
        facts = (fact for part in with_pauses(sentences) for fact in self._facts_in(*part))
        self._facts = set(facts) - self._asked

    def answers(self, reply: str) -> bool:
        """Whether `reply`, which ends at a sentence boundary, already contains the answer."""
        if _IN_A_LIST.search(reply) or _has_open_bracket(reply):
            return False
        first, *others = split_sentences(reply)
        if self._is_preamble(first):
            return len(others) >= ANSWER_SENTENCES
        is_direct = not self._needs_two_sentences and self.names_something(first)
        return is_direct or 1 + len(others) >= ANSWER_SENTENCES

    def is_complete(self, said: str, draft: str) -> bool:
        """Whether the rest of a draft that begins with `said` can be left out."""
        has_facts = self.unsaid_facts(said) == self.unsaid_facts(draft)
        return has_facts and not self.needs_whole_reply and self.answers(said)

    def key_words(self, sentence: str) -> set[str]:
        """The lemmas that may carry the answer, which a rewording must therefore keep."""
        return {word.lemma for *_, word in self._lesson.read(sentence) if self._is_key(word)}

    def is_verbatim(self, sentence: str) -> bool:
        """Whether its exact words matter: it quotes, explains, is code, or repeats a turn."""
        explains = self._lesson.judged(sentence) != sentence
        return explains or bool(_QUOTE_OR_CODE.search(sentence)) or self.was_said(sentence)

    def names_something(self, text: str) -> bool:
        statements = (part for part in split_sentences(text) if not is_question(part))
        return any(
            word.is_noun and word.zipf < SPECIFIC_ZIPF and word.lemma not in self._asked
            for statement in statements
            for *_, word in self._lesson.read(statement)
        )

    def unsaid_facts(self, reply: str) -> set[str]:
        """The lemmas from the app's system messages that `reply` must keep but still lacks."""
        if not self._stated:
            return set()
        said = self._lemmas(reply)
        # Until the reply has drawn on a passage, any of its words may be the answer.
        return (self._stated if self._stated.isdisjoint(said) else self._facts) - said

    def was_said(self, sentence: str) -> bool:
        return any(sentence.strip() in turn for turn in self._turns)

    def _is_preamble(self, sentence: str) -> bool:
        """Whether a question's reply opens on something else, such as "What a good question!"."""
        words = {w.lemma for *_, w in self._lesson.read(sentence) if w.kind is not Kind.GRAMMAR}
        is_off_topic = words.isdisjoint(self._asked | self._stated)
        return self.was_asked and (is_off_topic or bool(_REACTION.search(sentence)))

    def _lemmas(self, text: str) -> set[str]:
        return {word.lemma for *_, word in self._lesson.read(text)}

    def _facts_in(self, sentence: str, tokens: list[Token]) -> Iterator[str]:
        informative = [token for token in tokens if self._is_informative(token[2])]
        hard = {word.lemma for *_, word in tokens if self._lesson.learner.misses(word)}
        if len(hard) <= HARD_WORDS_A_FACT:
            yield from (word.lemma for *_, word in informative)
        # "Peanuts and shrimp" must not become "peanuts", however long the sentence is.
        for (_, end, one), (start, _, other) in pairwise(informative):
            if _LIST_JOINT.fullmatch(sentence, end, start):
                yield from (one.lemma, other.lemma)

    def _is_key(self, word: Lexeme) -> bool:
        if (
            is_exact(word)
            or word.lemma in self._stated
            or word.lemma in self._lesson.targets.lemmas
        ):
            return True
        return word.is_noun and word.zipf < KEY_WORD_ZIPF

    def _is_informative(self, word: Lexeme) -> bool:
        if word.kind is Kind.GRAMMAR:
            return word.lemma[0].isnumeric()
        return word.zipf < SPECIFIC_ZIPF or self._lesson.learner.misses(word)


def _has_open_bracket(text: str) -> bool:
    """A quotation, a block of code or a JSON object must not be left unfinished."""
    unclosed = sum(map(text.count, "([{（「“")) - sum(map(text.count, ")]}）」”"))
    return unclosed > 0 or text.count("```") % 2 == 1
