"""What a reply must keep saying, however it is worded."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from onlevel.v1.common_pb2 import Message
from onlevel_meter.levels import Language
from onlevel_meter.lexeme import Kind, Lexeme, Token
from onlevel_meter.pauses import with_pauses
from onlevel_meter.sentences import is_question, split_sentences
from onlevel_orchestrator.asking import Asks
from onlevel_orchestrator.fidelity import is_exact
from onlevel_orchestrator.lesson import Lesson

# A noun rarer than this (as log10 of its uses in a billion words) is specific enough to be the
# answer: "hamster" and "wool" are, and "question" and "way" are not.
SPECIFIC_ZIPF = 5.0
# A noun rarer than this may be the answer, so it is never reworded.
KEY_WORD_ZIPF = 4.5
# A question of this many sentences sets out a problem, whose answer may come anywhere in the reply.
LONG_MESSAGE_SENTENCES = 3
# A system-message sentence with more hard words than this is treated as background. Of its words,
# only list items count as facts that the reply must keep.
HARD_WORDS_A_FACT = 4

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
        self._asks = Asks.in_(question)
        self.was_asked = self._asks is not Asks.NOTHING
        is_long = self.was_asked and len(split_sentences(question)) >= LONG_MESSAGE_SENTENCES
        # Under an app's own prompt, there is no telling which part of the reply it needs.
        self.needs_whole_reply = is_long or not is_tutor or bool(lesson.explanation)
        self.lacks_gist = self._asks in (Asks.FACT, Asks.REASON) and not self.needs_whole_reply
        self._gist: set[str] = set()
        stated = "\n".join(turn.content for turn in conversation if turn.role == "system")
        sentences = [(part, lesson.read(part)) for part in with_pauses(split_sentences(stated))]
        words = (word for _, tokens in sentences for *_, word in tokens)
        self._stated = {word.lemma for word in words if self._is_informative(word)} - self._asked
        facts = (fact for _, tokens in with_pauses(sentences) for fact in self._facts_in(tokens))
        self._facts = set(facts) - self._asked
        items = (item for part in with_pauses(sentences) for item in self._list_items_in(*part))
        self._list_items = set(items) - self._asked

    def expect(self, gist: str) -> None:
        """Sets the LLM's own short answer. Any of its words shows that a reply has got there."""
        words = (word for *_, word in self._lesson.read(gist))
        lemmas = {word.lemma for word in words if self._may_be_answer(word)}
        self._gist, self.lacks_gist = lemmas - self._asked, False

    def has_gist(self, reply: str) -> bool:
        return bool(self._gist) and not self._gist.isdisjoint(self._lemmas(reply))

    def answers(self, reply: str) -> bool:
        """Whether `reply`, which ends at a sentence boundary, already contains the answer."""
        if _IN_A_LIST.search(reply) or _has_open_bracket(reply):
            return False
        if not self.was_asked or self.has_gist(reply):
            return True
        first, *others = split_sentences(reply)
        if self._is_preamble(first):
            return len(others) > 1
        is_direct = self.names_something(first)
        # A Japanese reply tends to open in general terms, and to get specific after that.
        is_japanese = self._lesson.learner.level.language is Language.JAPANESE
        return (is_direct and not is_japanese and self._asks is not Asks.REASON) or bool(others)

    def is_thin(self, reply: str) -> bool:
        """Whether a second sentence is needed: for an open question, or after a bare "Hello!"."""
        is_bare = not self.was_asked and len(self._lesson.read(reply)) == 1
        return (is_bare or self._asks is Asks.OPEN_QUESTION) and len(split_sentences(reply)) == 1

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
        """The lemmas of the gist and of the app's system messages that `reply` still lacks."""
        if not self._stated and not self._gist:
            return set()
        said = self._lemmas(reply)
        facts = self._facts | self._list_items
        if not self._gist.isdisjoint(said):
            # A list that the gist has nothing to do with was not asked about.
            return (self._facts if self._gist.isdisjoint(self._list_items) else facts) - said
        # Until the reply has drawn on a passage, any of its words may be the answer.
        return self._gist | (self._stated if self._stated.isdisjoint(said) else facts) - said

    def was_said(self, sentence: str) -> bool:
        return any(sentence.strip() in turn for turn in self._turns)

    def _is_preamble(self, sentence: str) -> bool:
        """Whether a question's reply opens on something else, such as "What a good question!"."""
        words = {w.lemma for *_, w in self._lesson.read(sentence) if w.kind is not Kind.GRAMMAR}
        is_off_topic = words.isdisjoint(self._asked | self._stated)
        return is_off_topic or bool(_REACTION.search(sentence))

    def _lemmas(self, text: str) -> set[str]:
        return {word.lemma for *_, word in self._lesson.read(text)}

    def _facts_in(self, tokens: list[Token]) -> Iterator[str]:
        hard = {word.lemma for *_, word in tokens if self._lesson.learner.misses(word)}
        if len(hard) <= HARD_WORDS_A_FACT:
            yield from (word.lemma for *_, word in tokens if self._is_informative(word))

    def _list_items_in(self, sentence: str, tokens: list[Token]) -> Iterator[str]:
        """However long the sentence is, "peanuts and shrimp" must not become "peanuts"."""
        informative = [token for token in tokens if self._is_informative(token[2])]
        for (_, end, one), (start, _, other) in pairwise(informative):
            if _LIST_JOINT.fullmatch(sentence, end, start):
                yield from (one.lemma, other.lemma)

    def _may_be_answer(self, word: Lexeme) -> bool:
        return word.kind is not Kind.GRAMMAR or is_exact(word) or self._lesson.learner.misses(word)

    def _is_key(self, word: Lexeme) -> bool:
        needed = self._gist, self._stated, self._lesson.targets.lemmas
        is_rare_noun = word.is_noun and word.zipf < KEY_WORD_ZIPF
        return is_rare_noun or is_exact(word) or any(word.lemma in lemmas for lemmas in needed)

    def _is_informative(self, word: Lexeme) -> bool:
        if word.kind is Kind.GRAMMAR:
            return word.lemma[0].isnumeric()
        return word.zipf < SPECIFIC_ZIPF or self._lesson.learner.misses(word)


def _has_open_bracket(text: str) -> bool:
    """A quotation, a block of code or a JSON object must not be left unfinished."""
    unclosed = sum(map(text.count, "([{（「“")) - sum(map(text.count, ")]}）」”"))
    return unclosed > 0 or text.count("```") % 2 == 1
