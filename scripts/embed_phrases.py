"""Write the vectors of the built-in phrases, which spare a first `train` the text tower.

Run it after changing a phrase or the default encoder's revision.
"""

from crowdfeel.encoders.spec import SIGLIP_2
from crowdfeel.encoders.text import ship_vectors
from crowdfeel.methods.prior import built_in_phrases
from crowdfeel.model.calibration import KINDS

PHRASES = [*built_in_phrases(), *KINDS]

if __name__ == "__main__":
    ship_vectors([SIGLIP_2], PHRASES)
