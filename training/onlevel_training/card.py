"""The model card: what a checkpoint is, how it was made, and how well it does."""

import math

from huggingface_hub import ModelCardData

from onlevel_predictor.checkpoint import Conventions
from onlevel_training.figures import Figures
from onlevel_training.recipe import SMALL, TrainingRecipe

_PER_TOKEN = """ The same head, applied to every token as `AutoModelForTokenClassification` does,
gives each word's level at its first token, and the level of the words to come at the last token."""


def model_card(
    recipe: TrainingRecipe, conventions: Conventions, facts: dict[str, str], figures: Figures
) -> str:
    levels = recipe.language.levels
    header = ModelCardData(
        language=recipe.language.value,
        library_name="transformers",
        pipeline_tag="text-classification",
        tags=["onlevel"],
    )
    data = [f"- `{path.name}`: levels from the file." for path in recipe.labelled]
    data += [f"- `{path.name}`: labelled by onlevel's level meter." for path in recipe.texts]
    data += [f"- {credit}" for credit in recipe.credits or ["No credits or licences were given."]]
    settings = recipe.model_dump(exclude={"texts", "labelled", "credits"}, exclude_none=True)
    if recipe.base == SMALL:
        settings["base"] = "a small ModernBERT, from scratch"
    sections = [
        f"---\n{header.to_yaml()}\n---",
        f"# An onlevel predictor for {recipe.language.name.title()}",
        f"Classifies the start of a sentence as {', '.join(levels)}. A finished sentence ends in "
        f"`{conventions.end_marker}`.{_PER_TOKEN * conventions.per_token}",
        f"Use it with `onlevel chat --predictor FOLDER`. "
        f"Format version {conventions.format_version}.",
        "## Data",
        "\n".join(data),
        "The meter gives a sentence the level of its hardest word. Figures for labels from the "
        "meter show\nagreement with the meter, not with learners.",
        "## Recipe",
        _table(["setting", "value"], [[k, str(v)] for k, v in (settings | facts).items()]),
        '## Figures on held-out sentences\n\nEach column asks "at or below this level?".',
    ]
    for title, rows in figures.items():
        cells = [[name, *map(_number, row)] for name, row in rows.items()]
        sections += [f"### {title}", _table(["", *levels[:-1]], cells)]
    return "\n\n".join(sections) + "\n"


def _number(figure: float) -> str:
    return "no cases" if math.isnan(figure) else f"{figure:.3f}"


def _table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
