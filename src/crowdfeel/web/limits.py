"""What the server takes on. Anything beyond is refused at once, with the reason."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The defaults suit a laptop, and let any phone's photos through.

    Attributes:
        upload_bytes: The size of a request.
        files: The files in a request.
        image_pixels: The size of an image once it is decoded.
        video_pixels: The size of a video's frames.
        video_seconds: The length of the videos in a request, together.
        frames: The frames that are sampled for a request.
        requests: How many may be under way or waiting at once.
        waiting_seconds: How long a request may wait for its turn.
        upload_seconds: How long a request may take to arrive.
    """

    upload_bytes: int = 64_000_000
    files: int = 32
    image_pixels: int = 70_000_000
    video_pixels: int = 9_000_000
    video_seconds: float = 120
    frames: int = 240
    requests: int = 16
    waiting_seconds: float = 15
    upload_seconds: float = 30
