"""Models of format 1, which held the state of their estimators, as the contents of format 2.

This file alone knows that release's classes and attributes, and the constants in their code.
"""

from types import SimpleNamespace
from typing import Any

import numpy as np

from crowdfeel import predictors as p
from crowdfeel.data.layout import Layout
from crowdfeel.learning.record import Figures, LearningCurve, Training
from crowdfeel.model.contents import Contents, Prior, SeenItems
from crowdfeel.model.packing import Arrays, UnknownKindError
from crowdfeel.model.sketches import Sketches
from crowdfeel.model.uncertainty import Familiarity, Intervals

State = SimpleNamespace
"""An estimator's parameters and learned attributes, and its class as ``cls``."""

FROM_THE_DATA = {"labels", "label_vectors", "concept_vectors", "phrase_vectors", "within_groups"}


def contents_of_format_1(manifest: dict[str, Any], arrays: Arrays) -> Contents:
    """Return what a checked manifest and its arrays stand for."""
    summary, state, prior, familiarity, intervals, fingerprints, groups = (
        _unpacked(manifest[name], arrays)
        for name in (
            *("summary", "estimator", "prior", "familiarity", "intervals"),
            *("fingerprints", "groups"),
        )
    )
    if sketches := _unpacked(manifest["sketches"], arrays):
        sketches = Sketches(sketches.middle_, sketches.bits_, float(sketches.reach_))
    labels, features = (manifest[key] and tuple(manifest[key]) for key in ("labels", "features"))
    predictor, raters = _auto(state) if state.cls.startswith("Auto") else (_predictor(state), None)
    each = np.ones(len(labels) if labels else 1)
    return Contents(
        labels=labels,
        scores=None if labels else ("score",),
        features=features,
        training=_training(summary, state),
        predictor=predictor,
        raters=raters,
        prior=Prior(prior.mean_ * each, np.outer(prior.range_, each)),
        familiarity=_familiarity(familiarity),
        intervals=intervals and _intervals(intervals, prior.range_, each),
        seen=SeenItems(fingerprints, groups, p.Float32(), None, sketches),
    )


def _unpacked(data: Any, arrays: Arrays) -> Any:
    match data:
        case {"estimator": str(cls), "parameters": dict(given), "learned": dict(learned)}:
            own = _unpacked({"dict": given | learned}, arrays)
            return State(cls=cls, parameters=list(given), **own)
        case {"tensor": str(path)}:
            return arrays[path]
        case {"names": list(names)}:
            return names
        case {"dict": dict(values)}:
            return {key: _unpacked(value, arrays) for key, value in values.items()}
        case {"float": str(text)}:
            return float(text)
        case list():
            return [_unpacked(value, arrays) for value in data]
    return data


def _predictor(state: State) -> p.Predictor:
    return p.chain(p.Float32(), *_steps(state))


def _steps(s: State) -> list[p.Predictor | None]:
    match s.cls:
        case "MeanDistribution":
            return [p.Float64(), p.Constant(s.shares_)]
        case "MeanScore":
            return [p.Float64(), p.Constant(np.array([s.mean_]))]
        case "LinearProbe" | "SABFGS" | "SAIIS" | "PTSVM":
            platt = p.Activation("log_sigmoid") if s.cls == "PTSVM" else None
            return [_scaler(s), p.Float64(), p.Linear.of(s.weights_), platt, p.Softmax()]
        case "PTBayes":
            constant = (s.means_**2 / s.variances_ + np.log(s.variances_)).sum(axis=1)
            linear = p.Linear((s.means_ / s.variances_).T, np.log(s.priors_) - constant / 2)
            squares = p.chain(p.Activation("square"), p.Linear(-0.5 / s.variances_.T))
            return [_scaler(s), p.Float64(), p.Sum((linear, squares)), p.Softmax()]
        case "AAKNN":
            totals = np.maximum(s.shares_.sum(axis=0), 0.01)
            prior = s.smoothing * totals / totals.sum()
            return [
                _scaler(s),
                p.Float64(),
                p.Neighbours(s.items_, s.shares_, prior, s.neighbours_),
            ]
        case "RidgeRanker" | "RankSVM":
            is_rbf = getattr(s, "kernel", None) == "rbf"
            kernel = p.Kernel(s.landmarks_, "gaussian", s.gamma_) if is_rbf else None
            return [_scaler(s), p.Float64(), kernel, _line(s.coef_, s.intercept_)]
        case "RankBoost":
            used = np.union1d(0, np.flatnonzero(s.steps_.any(axis=1)))
            steps = p.Steps(used, s.thresholds_[used], s.steps_[used])
            return [p.Float64(), steps, _line(s.slope_, s.intercept_)]
        case "RankNet" | "AffRankNetPlus":
            score: p.Predictor = _perceptron(s)
            if "linear" in s.weights_:
                score = p.Sum((score, p.Linear(s.weights_["linear"][:, None])))
            return [_features(s), score, p.Float64(), _line(s.slope_, s.intercept_)]
        case "DLDL" | "AABP" | "JCDL" | "CSR" | "SSDL":
            return [_features(s), _perceptron(s), p.Float64(), p.Softmax()]
        case "CNNR":
            shares = p.Weighting(np.full(s.n_labels_, 1 / s.n_labels_))
            floor = p.Floor(s.floor / s.n_labels_ + 1e-10)
            return [_features(s), _perceptron(s), shares, p.Float64(), floor]
        case "EGCN":
            nodes = np.maximum(s.graph_ @ s.nodes_ @ s.weights_["first"], 0)
            classifier = s.graph_ @ nodes @ s.weights_["second"] / s.hidden
            linear = p.Linear(classifier.T, s.weights_["bias"])
            return [_features(s), linear, p.Float64(), p.Softmax()]
        case "SACPNN" | "ACPNN":
            return [_features(s), _conditional(s), p.Float64(), p.Softmax()]
        case "SAMNet":
            return [_samnet(s), p.Float64(), p.MeanSoftmax(s.branches_, s.n_labels_)]
    raise UnknownKindError(f"the estimator {s.cls}")


def _scaler(owner: State) -> p.Scaler:
    s = owner.scaler_
    return p.Scaler(s.low_, s.high_, s.mean_, s.scale_)


def _line(slopes: Any, intercept: float) -> p.Linear:
    return p.Linear(np.reshape(slopes, (-1, 1)).astype(float), np.array([intercept], dtype=float))


def _features(s: State) -> p.Predictor:
    return p.chain(_scaler(s), p.Weighting(s.column_weights_))


def _perceptron(s: State) -> p.Predictor:
    w = s.weights_
    output = p.Linear(w["output"], w["output_bias"])
    if "hidden" not in w:
        return output
    activation = p.Activation("tanh" if s.cls == "AABP" else "relu")
    return p.chain(p.Linear(w["hidden"], w["hidden_bias"]), activation, output)


def _conditional(s: State) -> p.Predictor:
    w, count = s.weights_, s.n_labels_
    codes, gain = np.linspace(-1, 1, count)[:, None] * count / 2, 15
    if s.cls == "ACPNN":
        codes, gain = np.eye(count) * 2, 1
    labels = codes @ w["label"] + w["hidden_bias"]
    return p.chain(
        p.Linear(w["hidden"]), p.Conditional(labels, gain * w["output"], w["output_bias"])
    )


def _samnet(s: State) -> p.Predictor:
    weights, width, count = dict(s.weights_), s.n_features_in_, s.n_labels_
    trust = weights.pop("text_weight", None)
    branches = p.Branches(**weights, residual=s.memory == "residual")
    if trust is None:
        return p.chain(_features(s), branches)
    vectors = np.asarray(s.label_vectors, dtype=float)
    columns = p.Join((p.chain(), p.Linear((vectors - vectors.mean(axis=0)).T)))
    own = p.chain(p.Columns(0, width), p.Weighting(s.column_weights_), branches)
    to_branches = p.Linear(trust * np.tile(np.eye(count), s.branches_))
    prior = p.chain(p.Columns(width, width + count), to_branches)
    return p.chain(columns, _scaler(s), p.Sum((own, prior)))


def _auto(s: State) -> tuple[p.Predictor, p.Raters | None]:
    is_ranker, space = s.cls == "AutoRanker", _space(s.blend_.space_)
    bias = np.zeros(1) if is_ranker else s.bias_
    prior: p.Predictor = p.Constant(bias)
    if (text := s.likeness_) is not None:
        counts = np.array([len(own) for own in text.phrase_vectors])
        likeness = p.Likeness(np.concatenate(text.phrase_vectors), counts, text.focus_)
        mixing = np.array([[-1.0], [1.0]]) if is_ranker else np.eye(len(counts))
        weights = s.text_weight_ / text.spread_ * mixing
        prior = p.chain(likeness, p.Linear(weights, bias - text.centre_ @ weights))
    blend = p.Sum(tuple(map(_weighted, s.blend_.bases_, s.blend_.weights_)))
    crowd = p.chain(p.Float32(), p.Float64(), p.Sum((prior, p.chain(space, blend))))
    if is_ranker:
        bends = p.Linear(np.full((1, 3), 2.0), np.array([2.0, 0.0, -2.0]))
        shapes = p.Join((p.chain(), p.chain(bends, p.Activation("tanh"))))
        crowd = p.chain(crowd, shapes, _line(s.link_, s.intercept_))
    raters = None
    if (tastes := s.tastes_) is not None:
        components = p.chain(space, _weighted(tastes.kernel_, tastes.components_))
        raters = p.Raters(
            crowd=crowd,
            traits=p.chain(p.Float32(), p.Float64(), p.Join((p.Constant(np.ones(1)), components))),
            names=tuple(tastes.names_),
            weights=tastes.weights_,
            centre=tastes.centre_,
            unit=tastes.unit_,
            precision=tastes.precision_,
            noise=tastes.noise_ if is_ranker else None,
        )
    return crowd if is_ranker else p.chain(crowd, p.Softmax()), raters


def _space(s: State) -> p.Predictor:
    if s.cls == "ColumnSpace":
        return _scaler(s)
    if s.concept_vectors is None:
        return p.chain(p.Centring(s.centre_), p.Length())
    concepts, half = np.asarray(s.concept_vectors, dtype=float), p.Length(0.5**0.5)
    shown = p.chain(p.Linear((concepts - concepts.mean(axis=0)).T), p.Activation("relu", 0.3))
    views = half, p.chain(shown, p.Centring(s.usual_concepts_), half)
    return p.chain(p.Centring(s.centre_), p.Join(views))


def _weighted(s: State, weights: np.ndarray) -> p.Predictor:
    basis: p.Predictor | None = None
    if s.cls == "Ramps":
        basis = p.Ramps(s.columns_, s.starts_, s.widths_)
    elif s.cls == "Landmarks":
        basis = p.Kernel(s.landmarks_, "rational", s.sharpness)
    return p.chain(basis, p.Linear.of(weights))


def _familiarity(s: State) -> Familiarity:
    kinds = None
    if s.kind_vectors is not None:
        directions = (s.kind_vectors - s.kind_vectors.mean(axis=0)).T
        kinds = p.Linear(directions / s.kind_spread_, -s.kind_mean_ / s.kind_spread_)
    variances, other = s.variances_[:-1], float(s.variances_[-1])
    return Familiarity(_scaler(s), s.centre_, s.axes_, variances, other, kinds, s.limit_)


def _intervals(s: State, seen: list[float], each: np.ndarray) -> Intervals:
    scale = s.ends_ if s.discord_ is None else [0.0, 1.0]
    is_known = np.isfinite(scale).all()
    ends = np.outer(scale if is_known else seen, each)
    return Intervals(
        coverage=s.coverage,
        width=s.width_ * each,
        blind_width=s.fallback_width_ * each,
        ends=ends,
        are_closed=np.full(ends.shape, is_known),
        discord=s.discord_,
        spread=s.spread_ and _predictor(s.spread_),
    )


def _training(summary: dict[str, Any], s: State) -> Training:
    layout = _layout(summary.pop("columns"), summary.pop("options"), summary["quality"])
    figures, curve = summary.pop("held_out", None), summary.pop("learning_curve", None)
    settings = {name: getattr(s, name) for name in s.parameters if name not in FROM_THE_DATA}
    chosen = {name: getattr(s, f"{name}_", None) for name in settings}
    return Training(
        **summary,
        layout=layout,
        settings={k: v.tolist() if isinstance(v, np.ndarray) else v for k, v in settings.items()},
        chosen={name: value for name, value in chosen.items() if isinstance(value, int | float)},
        blend=s.blend_.shares_ if hasattr(s, "blend_") else {},
        held_out=figures and Figures(**figures),
        learning_curve=curve
        and LearningCurve(**curve, trend="rising" if curve["still_rising"] else "unclear"),
    )


def _layout(columns: dict[str, Any], options: dict[str, Any], quality: str | None) -> Layout:
    columns["is_group_found"] = columns.pop("is_group_guessed")
    options = {name: value for name, value in options.items() if value}
    if "score" in options and quality is None:  # Several columns were several people.
        options["rater_columns"] = options.pop("score")
    return Layout(**Layout(**columns, options=options).to_dict())
