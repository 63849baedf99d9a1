from .bases import Landmarks as Landmarks
from .bases import Lines as Lines
from .bases import Ramps as Ramps
from .blend import Blend as Blend
from .spaces import ColumnSpace as ColumnSpace
from .spaces import VectorSpace as VectorSpace
