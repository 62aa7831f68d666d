"""An LLM that writes a script, for testing the searches with the real meter and lexicon."""

import re
from contextlib import asynccontextmanager
from copy import copy

from onlevel.calls import generate_request
from onlevel.v1.llm_pb2 import DecodeResponse
from onlevel.v1.orchestrator_pb2 import Progress
from onlevel_host.assembly import Services
from onlevel_settings import load_settings

# Braces mark rival tokens in a script, so angle brackets stand for real ones.
BRACES = str.maketrans("<>", "{}")
QUESTION = " Do you like it?"
LEARNERS = Services(load_settings()).learners


class ScriptedLlm:
    """Writes its script. "{a|b:-1}" is a token a with a rival b, whose logit is -1.

    A script may be a function of the last message. `others` has scripts by their prompt's start.
    After a rival it goes on as after the token. A full stop for a comma ends the reply.
    Under the prompt with example exchanges, QUESTION may follow any sentence, but is unlikely.
    """

    def __init__(self, script, reworded=None, gist="a parrot", **others):
        self.scripts = {"Answer each": gist, "質問に": gist, "Give the": "a made-up thing"}
        self.scripts |= {"Say each": reworded or script, **others, "": script}
        self.tokens, self.prompts = [""], []

    @asynccontextmanager
    async def open(self, prompt):
        self.prompts.append([message.content for message in prompt.messages])
        system = prompt.messages[0].content
        script = next(text for start, text in self.scripts.items() if system.startswith(start))
        if callable(script):
            script = script(prompt.messages[-1].content)
        stream = copy(self)
        stream.places = re.findall(r"\{.*?\}| ?[A-Za-z']+|.|\n", script)
        stream.asks = system.startswith("Keep to")
        yield stream

    async def candidates(self, reply_ids, reply_text):
        written = [self.tokens[token_id] for token_id in reply_ids]
        was_cut = written[-1:] == ["."] != self.places[len(written) - 1 : len(written)]
        place = "" if was_cut else "".join(self.places[len(written) : len(written) + 1])
        own, *rivals = place.strip("{}").split("|")
        top_k = {".": -3} if own == "," else {}
        if self.asks and written[-1:] == ["."]:
            top_k[QUESTION] = -9
        if written[-1:] == [QUESTION]:
            own, rivals = "", []
        top_k = {own: 0, **top_k, **{t: float(x) for t, x in (r.split(":") for r in rivals)}}
        self.tokens += [token for token in top_k if token not in self.tokens]
        return DecodeResponse(
            token_ids=map(self.tokens.index, top_k),
            logits=top_k.values(),
            token_bytes=(token.translate(BRACES).encode() for token in top_k),
            max_reply_tokens=500,
        )


def orchestrator(llm):
    services = Services(load_settings())
    vars(services).update(llm=llm, learners=LEARNERS)
    return services.orchestrator


def tutor(script, *, said="Name it.", system="", earlier="", level="A1", **options):
    scripts = {name: options.pop(name) for name in ("reworded", "gist") if name in options}
    llm = script if isinstance(script, ScriptedLlm) else ScriptedLlm(script, **scripts)
    service = orchestrator(llm)
    turns = {"system": system, "assistant": earlier, "user": said}
    messages = [{"role": role, "content": text} for role, text in turns.items() if text]

    async def pieces(resume=None):
        request = generate_request(messages, level, predictor="lexicon", temperature=0, **options)
        request.resume.CopyFrom(resume or Progress())
        return [piece async for piece in service.generate(request)]

    return pieces
