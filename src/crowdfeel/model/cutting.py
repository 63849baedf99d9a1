"""Cutting one output out of a predictor, with none of the weights that serve only the others."""

import numpy as np

from crowdfeel.predictors import (
    Activation,
    Chain,
    Columns,
    Float64,
    Join,
    Linear,
    Predictor,
    Sum,
    chain,
)


def column_of(predictor: Predictor, column: int, width: int) -> Chain:
    """Return the predictor of one output, for rows of this ``width``.

    Where that rests on a single input, the result begins by choosing it.
    """
    chosen = Columns(column, column + 1)
    match predictor:
        case Chain(parts=(*earlier, last)):
            before = chain(*earlier)
            own = column_of(last, column, before.width_after(width))
            if isinstance(first := own.parts[0], Columns) and first.stop - first.start == 1:
                return chain(column_of(before, first.start, width), *own.parts[1:])
            return chain(before, own)
        case Join(parts=parts):
            for part in parts:
                if column < (outputs := part.width_after(width)):
                    return chain(part) if outputs == 1 else column_of(part, column, width)
                column -= outputs
        case Sum(parts=parts):
            terms = [column_of(part, column, width) for part in parts]
            return chain(Sum(tuple(term for term in terms if not _is_zero(term)) or (terms[0],)))
        case Linear():
            weights = predictor.weights[:, [column]]
            bias = None if predictor.bias is None else predictor.bias[[column]]
            if len(used := np.flatnonzero(weights).tolist()) == 1:
                return chain(Columns(used[0], used[0] + 1), Linear(weights[used], bias))
            return chain(Linear(weights, bias))
        case Activation() | Float64():  # These treat each column by itself.
            return chain(chosen, predictor)
    return chain(predictor, chosen)


def _is_zero(term: Chain) -> bool:
    last = term.parts[-1]
    return isinstance(last, Linear) and not (last.weights.any() or np.any(last.bias))
