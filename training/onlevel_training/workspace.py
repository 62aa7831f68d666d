"""The folder where an unfinished run keeps its state, so that the same command can resume it."""

import hashlib
import shutil
from pathlib import Path

from onlevel.errors import InvalidArgument
from onlevel_training.corpus import Sentence
from onlevel_training.recipe import TrainingRecipe


class Workspace:
    def __init__(self, output: Path, recipe: TrainingRecipe) -> None:
        self.folder = output / "unfinished"
        self._recipe = recipe
        self._fingerprint_file = self.folder / "recipe-and-data.sha256"
        taken = output.is_file() or (output.is_dir() and any(output.iterdir()))
        if taken and not self._fingerprint_file.exists():
            raise InvalidArgument(f"--output: {output} is not empty; choose a new folder")

    def start(self, sentences: list[Sentence]) -> str | None:
        """The Trainer checkpoint to resume from, or None for a new run."""
        digest = hashlib.sha256(self._recipe.model_dump_json(exclude={"credits"}).encode())
        for sentence in sentences:
            digest.update(f"{sentence.rank}{sentence.text}\n".encode(errors="replace"))
        # The Trainer writes trainer_state.json last, so a checkpoint without it is incomplete.
        steps = [state.parent for state in self.folder.glob("checkpoint-*/trainer_state.json")]
        if not steps:
            self.folder.mkdir(parents=True, exist_ok=True)
            self._fingerprint_file.write_text(digest.hexdigest())
            return None
        if self._fingerprint_file.read_text() != digest.hexdigest():
            raise InvalidArgument(
                f"--output: {self.folder} holds a run with other options or data; "
                "repeat its command, or choose a new folder"
            )
        return str(max(steps, key=lambda step: int(step.name.removeprefix("checkpoint-"))))

    def finish(self) -> None:
        shutil.rmtree(self.folder)
