from .affranknet import AffRankNetPlus as AffRankNetPlus
from .auto import AutoRanker as AutoRanker
from .mean import MeanScore as MeanScore
from .rankboost import RankBoost as RankBoost
from .ranknet import RankNet as RankNet
from .ranksvm import RankSVM as RankSVM
from .ridge import RidgeRanker as RidgeRanker
