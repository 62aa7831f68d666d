"""Control for an LLM that gives only text: draft, check each sentence, and ask again."""

from dataclasses import replace

from onlevel_meter.sentences import is_question, split_sentences
from onlevel_orchestrator.gist import learn_gist
from onlevel_orchestrator.meaning import Meaning
from onlevel_orchestrator.prefix import Prefix
from onlevel_orchestrator.rewording import Rewording
from onlevel_orchestrator.task import Task

ATTEMPTS_A_SENTENCE = 2
# Each sentence can cost the upstream server two calls, so later ones are left as they are.
MAX_REWORDED_SENTENCES = 8


async def sentence_by_sentence(task: Task, meaning: Meaning, draft: Prefix) -> Prefix:
    """Rewords the draft, and cuts it at the first sentence after the answer that stays hard."""
    task.control_kind = "sentence"
    await learn_gist(task, meaning)
    rewording, hard_lemmas = Rewording(task, meaning), task.lesson.hard_lemmas
    sentences, text, position = split_sentences(draft.text), "", 0
    for sentence in sentences[:MAX_REWORDED_SENTENCES]:
        start = draft.text.index(sentence, position)
        gap, said = draft.text[position:start], draft.text[:position]
        easier = await _easiest(rewording, sentence)
        is_spare = said and meaning.is_complete(said, draft.text)
        if is_spare and hard_lemmas(easier) - hard_lemmas(text):
            # The draft's closing question still carries the conversation on.
            if is_question(sentences[-1]) and not is_question(text):
                is_this_one = sentence == sentences[-1]
                text += gap + (easier if is_this_one else await _easiest(rewording, sentences[-1]))
            return replace(draft, text=text, finish_reason="stop")
        text, position = text + gap + easier, start + len(sentence)
    return replace(draft, text=text + draft.text[position:])


async def _easiest(rewording: Rewording, sentence: str) -> str:
    for attempt in range(ATTEMPTS_A_SENTENCE):
        if rewording.avoidable(sentence) and not rewording.meaning.is_verbatim(sentence):
            sentence = await rewording.as_text(sentence, attempt) or sentence
    return sentence
