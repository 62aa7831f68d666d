"""Uses an NLI model to check each reply's statements against the reference arm's reply."""

from collections.abc import Callable
from functools import cache

from onlevel.errors import FailedPrecondition
from onlevel_eval.dialogues import gather
from onlevel_eval.measures import Measured
from onlevel_eval.store import Cache, hub_fingerprint
from onlevel_meter.levels import Language
from onlevel_meter.sentences import is_question, split_sentences

DEFAULT_MODELS = {
    Language.ENGLISH: "cross-encoder/nli-deberta-v3-xsmall",
    Language.JAPANESE: "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli",
}
_MEASURES = {"entailment": "statements entailed", "contradiction": "statements contradicted"}


async def add_entailment(rows: list[Measured], name: str, store: Cache) -> None:
    reference = rows[0].turn.arm
    premises = {row.turn.pairing_key: row.turn.text for row in rows if row.turn.arm == reference}
    infer, weights = cache(lambda: _load(name)), hub_fingerprint(name, "--entailment")

    async def relation(premise: str, statement: str) -> str:
        async def ask() -> str:
            # NLI models often miss an entailment that rests on one sentence of a long premise, so
            # each sentence is first tried as the premise by itself.
            if any(infer()(each, statement) == "entailment" for each in split_sentences(premise)):
                return "entailment"
            return infer()(premise, statement)

        if statement in premise:
            return "entailment"
        return str(await store.get(["entailment", weights, premise, statement], ask))

    async def measure(row: Measured) -> None:
        # Only first replies are comparable: after them, each arm has a different conversation.
        if row.turn.round == 1:
            statements = [s for s in split_sentences(row.turn.text) if not is_question(s)]
            found = [await relation(premises[row.turn.pairing_key], each) for each in statements]
            for label, measure in _MEASURES.items():
                row.measures[measure] = found.count(label), len(found)

    await gather("entailment", measure, rows, limit=1)


def _load(name: str) -> Callable[[str, str], str]:
    from transformers import pipeline

    from onlevel_runtime.loading import loading

    with loading(name, "--entailment"):
        classify = pipeline("text-classification", name, dtype="float32", trust_remote_code=False)
    if not _MEASURES.keys() <= {label.lower() for label in classify.model.config.label2id or ()}:
        raise FailedPrecondition(f"--entailment: {name} lacks the classes {', '.join(_MEASURES)}")

    def infer(premise: str, hypothesis: str) -> str:
        [best] = classify([{"text": premise, "text_pair": hypothesis}], truncation=True)
        return str(best["label"]).lower()

    return infer
