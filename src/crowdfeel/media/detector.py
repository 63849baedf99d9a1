"""The face detector."""

import numpy as np
from PIL import Image

from crowdfeel.extras import require
from crowdfeel.media.picture import Box


def detect_faces(image: Image.Image, near: Box | None = None) -> list[Box]:
    detector = require("dlib", "faces").get_frontal_face_detector()
    return [(f.left(), f.top(), f.right(), f.bottom()) for f in detector(np.asarray(image))]
