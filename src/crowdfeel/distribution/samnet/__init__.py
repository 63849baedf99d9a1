"""SAMNet: Yang et al., "Seeking Subjectivity in Visual Emotion Distribution Learning"."""

from crowdfeel.distribution.samnet.estimator import SAMNet

__all__ = ["SAMNet"]
