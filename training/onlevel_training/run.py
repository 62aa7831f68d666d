"""One training run, from data files to a checkpoint folder."""

from operator import itemgetter
from pathlib import Path

import torch
from transformers import Trainer, TrainingArguments, set_seed

from onlevel.errors import InvalidArgument
from onlevel_meter.meter import Meter
from onlevel_predictor.checkpoint import Conventions, load_classifier
from onlevel_predictor.classifier import Classifier
from onlevel_predictor.encoder import Encoder
from onlevel_runtime.models import choose_device, choose_dtype
from onlevel_settings.predictor import PredictorSettings
from onlevel_training.batches import BalancedLoss, Batches, OutputScheme
from onlevel_training.card import model_card
from onlevel_training.corpus import Labeller, read_corpus
from onlevel_training.drills import make_drills
from onlevel_training.figures import Figures, measure
from onlevel_training.models import save, starting_model
from onlevel_training.prefixes import draw_prefixes
from onlevel_training.recipe import SMALL, TrainingRecipe
from onlevel_training.workspace import Workspace

_PREFIXES_PER_DRILL = 8


def train(recipe: TrainingRecipe, output: Path, meter: Meter, device: str = "auto") -> Figures:
    """Writes the checkpoint and model card to `output`, resuming an interrupted run there."""
    workspace = Workspace(output, recipe)
    labeller = Labeller(meter, recipe.language)
    sentences, held_out = read_corpus(recipe, labeller)
    teacher = _teacher(recipe.teacher, recipe, device) if recipe.teacher else None

    set_seed(recipe.seed)
    model, tokenizer = starting_model(recipe, sentences, labeller)
    conventions = Conventions(**model.config.onlevel)
    encoder = Encoder(tokenizer, conventions.end_marker)
    scheme = OutputScheme(
        recipe.language.levels, encoder, recipe.label == "rest", conventions.per_token
    )

    prefixes = draw_prefixes(sentences, recipe.prefixes, recipe.language, recipe.seed)
    drill_count = len(prefixes) // _PREFIXES_PER_DRILL if recipe.drills is None else recipe.drills
    drills = make_drills(sentences, drill_count, labeller, recipe.seed) if scheme.per_token else []
    trainer = Trainer(
        model,
        _arguments(recipe, workspace.folder, device),
        train_dataset=Batches(
            prefixes + drills, recipe.batch_size, scheme, tokenizer.pad_token_id or 0, teacher
        ),
        data_collator=itemgetter(0),
        compute_loss_func=BalancedLoss(list(map(scheme.label, prefixes)), len(scheme.levels)),
    )
    trainer.train(resume_from_checkpoint=workspace.start(sentences))
    save(model, tokenizer, recipe, output)

    figures = measure(_load(str(output), recipe, device), scheme, held_out)
    facts = {
        "parameters": f"{model.num_parameters():,}",
        "training sentences": f"{len(sentences):,}",
        "held-out sentences": f"{len(held_out):,}",
        "prefixes": f"{len(prefixes):,}",
        "drills": f"{len(drills):,}",
    }
    (output / "README.md").write_text(model_card(recipe, conventions, facts, figures), "utf-8")
    workspace.finish()
    return figures


def _arguments(recipe: TrainingRecipe, folder: Path, device_name: str) -> TrainingArguments:
    device = choose_device(device_name)
    return TrainingArguments(
        output_dir=str(folder),
        num_train_epochs=recipe.epochs,
        learning_rate=recipe.learning_rate,
        warmup_steps=0.03 if recipe.base == SMALL else 0,
        # An item of the data set is already a batch.
        per_device_train_batch_size=1,
        remove_unused_columns=False,
        dataloader_pin_memory=device.type == "cuda",
        use_cpu=device.type == "cpu",
        bf16=choose_dtype("auto", device) is torch.bfloat16,
        logging_steps=0.05,
        save_steps=0.1,
        save_total_limit=2,
        seed=recipe.seed,
    )


def _load(path: str, recipe: TrainingRecipe, device: str) -> Classifier:
    settings = {recipe.language.name.lower(): {"path": path}, "device": device}
    return load_classifier(recipe.language, PredictorSettings.model_validate(settings))


def _teacher(path: str, recipe: TrainingRecipe, device: str) -> Classifier:
    teacher = _load(path, recipe, device)
    if tuple(teacher.levels) != recipe.language.levels:
        raise InvalidArgument(f"--teacher: {path} has only the levels {', '.join(teacher.levels)}")
    return teacher
