"""Write the vectors of the phrases in which reasons are given, which spare users the text tower.

Run it after changing a phrase or the default encoder's revision.
"""

from crowdfeel.encoders.encoder import Encoder
from crowdfeel.encoders.spec import SIGLIP_2
from crowdfeel.encoders.vocabulary import ship_vectors

if __name__ == "__main__":
    ship_vectors(Encoder(SIGLIP_2))
