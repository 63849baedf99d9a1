from .affranknet import AffRankNetPlus as AffRankNetPlus
from .affranknet import RankNet as RankNet
from .auto import AutoRanker as AutoRanker
from .mean import MeanScore as MeanScore
from .rankboost import RankBoost as RankBoost
from .ranksvm import RankSVM as RankSVM
from .ridge import RidgeRanker as RidgeRanker
