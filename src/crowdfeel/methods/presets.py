"""The two papers' recipes, by name."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from crowdfeel.errors import InputError
from crowdfeel.methods.registry import Method

Settings: TypeAlias = Mapping[str, Any]
Contenders: TypeAlias = Mapping[str, Method | tuple[Method, Settings]]
"""The rows of a comparison by their titles, each a method, perhaps with its own settings."""


@dataclass(frozen=True)
class Preset:
    """Defaults that whatever the user names overrides.

    Attributes:
        settings: Each goes to the neural methods that have it.
        training_shares: Compare on hold-outs that train on these shares, instead of on folds.
        repeats: How many such hold-outs for each share.
        contenders: What to compare.
        against: The contender that the others are tested against, if not the best.
    """

    method: str = "auto"
    encoder: str | None = None
    finetune: bool = False
    settings: Settings = field(default_factory=dict)
    training_shares: tuple[float, ...] = ()
    repeats: int = 1
    contenders: Contenders = field(default_factory=dict)
    against: str | None = None


_PLAIN_TRAINING = {
    "dropout": 0.0,
    "input_dropout": 0.0,
    "averaging": 0.0,
    "refit": False,
    "inner_share": 0.0,
}

PRESETS = {
    "samnet-paper": Preset(
        method="samnet",
        encoder="microsoft/resnet-50",
        finetune=True,
        settings=_PLAIN_TRAINING
        | {"size": 448, "shorter_side": 480, "least_crop": 1.0, "flip": True}
        | {"hidden": 1024, "slots": 1000, "memory": "printed", "bias": False, "text_prior": False}
        | {"learning_rate": 1e-5, "weight_decay": 5e-5, "decoupled_decay": False}
        | {"backbone_rate": 1e-5, "backbone_decay": 5e-5, "update_norms": True, "warm_up": False}
        | {"epochs": 50, "decay_every": 10, "batch_size": 32, "validation_share": 0.0},
        training_shares=(0.8,),
        contenders={"samnet": ("samnet", {})},
    ),
    "affranknet-paper": Preset(
        method="affranknet",
        settings=_PLAIN_TRAINING
        | {"hidden": 512, "start": "xavier", "standardise": False, "margin": 4.0, "tau": 1.0}
        | {"learning_rate": 1e-3, "hidden_rate": 1e-3, "weight_decay": 0.0, "epochs": 200}
        | {"epoch": "pairs", "batch_size": 32, "validation_share": 0.1, "patience": 15},
        training_shares=(0.05, 0.1, 0.2),
        repeats=10,
        contenders={"ridge": ("ridge", {}), "ranknet": ("ranknet", {})}
        | {f"affranknet lambda={lam}": ("affranknet", {"lam": lam}) for lam in (0.3, 0.5, 0.8)},
        against="ranknet",
    ),
}


def find_preset(name: str | None) -> Preset:
    """Return the preset of this name, or for None one that changes nothing."""
    if name is not None and name not in PRESETS:
        raise InputError(f"There is no preset {name!r}. Choose {' or '.join(PRESETS)}.")
    return Preset() if name is None else PRESETS[name]
