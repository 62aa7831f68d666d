from onlevel.v1.common_pb2 import Message
from onlevel_meter.learner import Learner
from onlevel_meter.levels import Level
from onlevel_meter.meter import Meter
from onlevel_orchestrator.lesson import with_own_words


def test_a_message_lends_its_topic_but_not_a_whole_quoted_passage():
    quoted = "The tenant is liable for damages to the premises unless the tenant vacates promptly."
    turns = [("user", "Why do volcanoes erupt?"), ("assistant", "Magma."), ("user", quoted)]
    messages = [Message(role=role, content=content) for role, content in turns]
    allowed = with_own_words(Meter(), Learner(Level.A1), messages).allowed
    assert allowed == {"volcano", "erupt", "tenant"}
