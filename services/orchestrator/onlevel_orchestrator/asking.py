"""What kind of reply a learner's message calls for, judging by its wording."""

import re
from enum import Enum, auto

from onlevel_meter.sentences import has_question

# Learners often leave out the question mark, or put their question as a request.
_REQUEST = re.compile(
    r"(?:^|[.!,] )(?:please|tell|say|name|give|list|write|explain|describe|show|wh\w+|how"
    r"|is|are|do|does|did|can|could)\b|\bto know\b|\bwonder|[?？]"
    r"|ください|教えて|知りたい|[何誰]|どこ|いつ(?!も)|か$",
    re.IGNORECASE,
)
_WHY = re.compile(r"\bwhy\b|どうして|なぜ", re.IGNORECASE)
_OPEN = re.compile(
    r"\b(?:how (?!many|much|long|old|far)|tell me about|best way|should|can I)"
    r"|どう|どんな|について",
    re.IGNORECASE,
)


class Asks(Enum):
    NOTHING = auto()
    """Small talk: "I lost my phone"."""
    FACT = auto()
    """A word or two would answer it: "What is wine made from?"."""
    REASON = auto()
    OPEN_QUESTION = auto()
    """It has many answers: "How do I make friends?"."""

    @classmethod
    def in_(cls, message: str) -> "Asks":
        if _WHY.search(message):
            return cls.REASON
        if not has_question(message) and not _REQUEST.search(message.strip()):
            return cls.NOTHING
        return cls.OPEN_QUESTION if _OPEN.search(message) else cls.FACT
