"""What each method and preset means: a prompt, a list of costs, and a search."""

from dataclasses import dataclass, replace

from onlevel_orchestrator.costs import (
    CostTerm,
    broken_character,
    classifier_logit,
    difficulty,
)
from onlevel_orchestrator.fusion import Fusion, PaperFusion
from onlevel_orchestrator.options import Method, Options, Preset
from onlevel_orchestrator.searches import Search, answer_first, easiest_of_several, token_by_token
from onlevel_orchestrator.structured import as_json


@dataclass(frozen=True)
class Recipe:
    prompt: tuple[str, ...]
    """The parts of prompts.toml that make up the system message."""
    costs: tuple[CostTerm, ...]
    search: Search
    fusion: type[Fusion] = Fusion
    model_glosses: bool = False
    """Whether the LLM explains the hard words that no dictionary has."""

    @property
    def control_kind(self) -> str:
        if self.search is as_json:
            return "sentence" if self.costs else "none"
        return "token" if self.costs else "reply" if self.search is easiest_of_several else "none"


_TUTOR = ("tutor",)
_COSTS = (difficulty, broken_character)

RECIPES: dict[Method | Preset, Recipe] = {
    Preset.DEFAULT: Recipe(_TUTOR, _COSTS, answer_first, model_glosses=True),
    Preset.TOKENWISE: Recipe(_TUTOR, _COSTS, token_by_token),
    Preset.PAPER: Recipe(_TUTOR, (classifier_logit,), token_by_token, PaperFusion),
    Method.FUDGE: Recipe(_TUTOR, (), token_by_token),
    Method.BASELINE: Recipe(_TUTOR, (), token_by_token),
    Method.DETAILED: Recipe((*_TUTOR, "detail"), (), token_by_token),
    Method.OVERGENERATE: Recipe(_TUTOR, (), easiest_of_several),
    Method.PLAIN: Recipe((), (), token_by_token),
}


def recipe_for(options: Options) -> Recipe:
    """`fudge` with λ > 0 is looked up by preset. At λ = 0 it has the same recipe as `baseline`."""
    recipe = RECIPES[options.preset if options.fusion_lambda else options.method]
    if options.json_schema:
        recipe = replace(recipe, prompt=("structured",) if recipe.prompt else (), search=as_json)
    return recipe if options.tutor_prompt else replace(recipe, prompt=())
