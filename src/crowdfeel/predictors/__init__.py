"""The forward passes, and nothing else. They need only NumPy, and also run on torch and ONNX."""

from crowdfeel.predictors.additive import Ramps, Steps
from crowdfeel.predictors.base import Predictor
from crowdfeel.predictors.composition import Chain, Columns, Join, Sum, chain  # noqa: F401
from crowdfeel.predictors.kernel import Kernel, Likeness, Neighbours
from crowdfeel.predictors.linear import Constant, Linear, Weighting
from crowdfeel.predictors.links import Floor, MeanSoftmax, Softmax, branch_shares  # noqa: F401
from crowdfeel.predictors.network import Activation, Branches, Conditional
from crowdfeel.predictors.raters import Raters
from crowdfeel.predictors.scaling import Centring, Float32, Float64, Length, Scaler, SoftEnds
from crowdfeel.predictors.trees import Trees

KINDS: dict[str, type[Predictor]] = {
    predictor.kind: predictor
    for predictor in (
        *(Chain, Sum, Join, Columns),
        *(Float32, Float64, Scaler, Centring, Length, SoftEnds),
        *(Constant, Linear, Weighting, Ramps, Steps, Trees),
        *(Activation, Conditional, Branches),
        *(Kernel, Likeness, Neighbours),
        *(Softmax, MeanSoftmax, Floor, Raters),
    )
}
"""All that a saved model can hold."""
