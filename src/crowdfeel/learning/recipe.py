"""The user's training options, turned into an encoder and into methods that are ready to learn."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypedDict

from crowdfeel.data.dataset import Judged, Votes
from crowdfeel.encoders.encoder import Encoder
from crowdfeel.errors import InputError, first_few
from crowdfeel.finetune.tuning import Tuning
from crowdfeel.learning.learner import Learner
from crowdfeel.methods.presets import Settings, find_preset
from crowdfeel.methods.registry import Method, estimator_of
from crowdfeel.progress import log
from crowdfeel.training.neural import NeuralEstimator
from crowdfeel.vectors.batches import check_label_names
from crowdfeel.vectors.embedding import EncoderNames, listed_encoders, open_encoder
from crowdfeel.vectors.examples import Examples, gather, stored_encoder

SPELLINGS = {"lambda": "lam"}
"""Python cannot spell every parameter as its paper does."""

FILLED_IN = {
    *("labels", "feature_names", "within_groups"),
    *("label_vectors", "concept_vectors", "phrase_vectors", "views"),
}
"""Parameters that come from the data, and are no settings."""


class TrainingOptions(TypedDict, total=False):
    """What `train` and `compare` take. `Recipe` describes them."""

    encoder: EncoderNames
    precision: str | None
    finetune: bool | None
    faces: bool
    preset: str | None
    seed: int
    settings: Settings
    descriptions: Mapping[str, Sequence[str]] | None
    skip_unreadable: bool


@dataclass(frozen=True)
class Recipe:
    """How to train.

    Attributes:
        encoder: A name on the Hugging Face hub, a folder or a file, or a list of them. By default
            SigLIP 2.
        precision: The encoder's, by default the fastest on this computer.
        finetune: Train the encoder together with a neural method.
        faces: Look at the face in each picture instead of all of it.
        preset: ``samnet-paper`` or ``affranknet-paper``.
        seed: Decides the splits, and whatever a method draws at random.
        settings: Parameters of the method or of fine-tuning, and the encoder's input ``size``.
            A key like ``samnet.slots`` reaches one method alone.
        descriptions: Phrases that describe each label, for the text prior.
        skip_unreadable: Leave missing and unreadable pictures out, instead of stopping.
    """

    encoder: EncoderNames = None
    precision: str | None = None
    finetune: bool | None = None
    faces: bool = False
    preset: str | None = None
    seed: int = 0
    settings: Settings = field(default_factory=dict)
    descriptions: Mapping[str, Sequence[str]] | None = None
    skip_unreadable: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.seed < 2**32:
            raise InputError(f"The seed must be between 0 and {2**32 - 1}, but is {self.seed}.")

    @property
    def tunes(self) -> bool:
        return find_preset(self.preset).finetune if self.finetune is None else self.finetune

    def examples(self, dataset: Judged) -> Examples:
        """Do the long work of embedding."""
        if dataset.features is None:
            return gather(dataset, self._encoder(dataset), self.skip_unreadable)
        if any((self.encoder, self.faces, self.tunes, self.descriptions, "size" in self.settings)):
            raise InputError(
                "These items have features instead of pictures, so there is no encoder to "
                "choose. Drop --encoder, --finetune, --faces, --describe and the setting size."
                + (" With this preset, add --no-finetune." if self.preset else "")
            )
        return gather(dataset, None)

    def learner(self, method: Method, dataset: Judged, own: Settings | None = None) -> Learner:
        """Set a method up for this data set. Its ``own`` settings override the recipe's."""
        estimator = estimator_of(method, dataset, self.seed)
        if self.tunes and estimator.name == "auto":
            estimator = estimator_of(_tunable_default(dataset), dataset)
        check_label_names(getattr(dataset, "labels", ()))
        neural = isinstance(estimator, NeuralEstimator)
        own = {_parameter(key): value for key, value in (own or {}).items()}
        settings = {
            **({"random_state": self.seed} if isinstance(method, str) else {}),
            "labels": getattr(dataset, "labels", None),
            "within_groups": getattr(dataset, "within_groups", False),
            **(find_preset(self.preset).settings if neural else {}),
            **{key: value for _, key, value in self._settings_of(estimator.name)},
            **own,
        }
        estimator.take_settings(settings)
        estimator.check_settings()
        tuning = Tuning(**_picked(settings, _tuning_names())) if self.tunes and neural else None
        has_own_text = getattr(estimator, "label_vectors", None) is not None
        wants_text = not (has_own_text or "label_vectors" in settings)
        wants_text &= settings.get("text_prior", True)
        learner = Learner(estimator, tuning, self.descriptions, wants_text, self.seed, self.preset)
        _check_known(own, _parameters(learner), [learner])
        return learner

    def check_settings(self, learners: Sequence[Learner]) -> None:
        """Refuse a setting that none of the methods has, as it is surely mistyped."""
        used = {
            typed
            for learner in learners
            for typed, key, _ in self._settings_of(learner.estimator.name)
            if key in _parameters(learner) - FILLED_IN
        }
        _check_known(self.settings, {"size", *used}, learners)
        if self.descriptions and not any("label_vectors" in _parameters(x) for x in learners):
            raise InputError("--describe is for methods with a text prior, such as auto or samnet.")

    def _settings_of(self, method: str) -> list[tuple[str, str, Any]]:
        """List the key as typed, the parameter and the value, with a method's own keys last."""
        given = []
        for typed in sorted(self.settings, key=lambda key: "." in key):
            scope, _, key = typed.rpartition(".")
            if scope in ("", method):
                given.append((typed, _parameter(key), self.settings[typed]))
        return given

    def _encoder(self, dataset: Judged) -> Encoder:
        preset = find_preset(self.preset)
        size = {**preset.settings, **self.settings}.get("size")
        if dataset.embeddings:
            if any((self.encoder, preset.encoder, self.precision, self.faces, self.tunes, size)):
                raise InputError(
                    "The vectors in --media have settled the encoder. To choose or fine-tune "
                    "one, give --media the pictures instead."
                )
            origin = dataset.embeddings.origin
            if not origin.get("inner_views") and origin["encoder"].get("blocks", True):
                log.warning(
                    "The file in --media has only pooled vectors. With the inner views, which "
                    "`crowdfeel embed` also writes, a model may do better."
                )
            return stored_encoder(dataset.embeddings)
        if not isinstance(size, int | None):
            raise InputError(f"The setting size must be a whole number of pixels, not {size!r}.")
        names = listed_encoders(self.encoder or preset.encoder)
        if self.tunes and len(names) > 1:
            raise InputError(
                f"Fine-tuning trains one encoder, and --encoder names {len(names)}. "
                "Name one, or add --no-finetune."
            )
        return open_encoder(names, "float32" if self.tunes else self.precision, self.faces, size)


def clock_learner(dataset: Judged) -> Learner:
    """Return the baseline that learns from `Examples.clock`."""
    return replace(Recipe().learner("auto", dataset), wants_text=False)


def _parameter(key: str) -> str:
    return SPELLINGS.get(key, key).replace("-", "_")


def _parameters(learner: Learner) -> set[str]:
    return {*learner.estimator.get_settings(), *(_tuning_names() if learner.tuning else ())}


def _check_known(keys: Iterable[str], known: set[str], learners: Sequence[Learner]) -> None:
    if unknown := [key for key in keys if key not in known]:
        methods = " or ".join(dict.fromkeys(learner.estimator.name for learner in learners))
        offered = {"size"}.union(*map(_parameters, learners)) - FILLED_IN
        raise InputError(
            f"{first_few(unknown)} is no setting of {methods}. "
            f"The settings are: {', '.join(sorted(offered))}."
        )


def _tunable_default(dataset: Judged) -> str:
    return "samnet" if isinstance(dataset, Votes) else "affranknet"


def _tuning_names() -> list[str]:
    return [setting.name for setting in fields(Tuning)]


def _picked(settings: Settings, names: Iterable[str]) -> dict[str, Any]:
    return {name: settings[name] for name in names if name in settings}
