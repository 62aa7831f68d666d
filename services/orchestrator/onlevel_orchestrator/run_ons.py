"""The price of adding a clause to a sentence that is already long for its reader."""

import re

from onlevel_meter.levels import Level
from onlevel_meter.sentences import current_sentence

# On the predictor's scale: less than a hard word, so a sentence that needs the clause gets it.
RUN_ON = -0.5
# By rank, in bytes: 50 are about ten English words, or seventeen Japanese characters.
LONG_SENTENCE = {0: 50, 1: 75, 2: 110}

_JOINT = re.compile(r"[,;、，]| (?:and|but|or|so|because|if|that|which|who|when|where|while|like)$")


def price_of_run_on(text: str, addition: str, level: Level) -> float:
    limit = LONG_SENTENCE.get(level.rank)
    if not limit or not _JOINT.match(addition) or text[-1:].isdigit():
        return 0
    return RUN_ON if len(current_sentence(text[-2 * limit :]).encode()) > limit else 0
