"""Small videos whose frames tell their own number, and an encoder that reads it."""

from fractions import Fraction

import av
import numpy as np
from PIL import Image

from crowdfeel.encoders.preprocessing import Preprocessing
from crowdfeel.encoders.runtime import Runtime
from crowdfeel.encoders.spec import EncoderSpec

SPEC = EncoderSpec(
    name="colours",
    revision="1",
    preprocessing=Preprocessing(
        size=(8, 8), resize=(8, 8), resample=Image.Resampling.BOX, mean=(0, 0, 0), std=(1, 1, 1)
    ),
    width=4,
    has_text=True,
)


class ColourRuntime(Runtime):
    """Its vector is the picture's mean colour and a one, scaled to unit length."""

    streams = 3

    def __init__(self):
        self.seen = []

    def views(self, pixels):
        return [self.vector(pixels)]

    def vector(self, pixels):
        self.seen.append(pixels)
        vector = np.append(pixels.mean(axis=(0, 1)), 1).astype(np.float32)
        return vector / np.linalg.norm(vector)


def colour_of(row):
    return tuple(np.round(row.vector[:3] / row.vector[3]).astype(int))


def numbered(number):
    """A frame of eight stripes that spell a number in binary, above a grey half."""
    pixels = np.full((32, 64, 3), 128, np.uint8)
    pixels[:16] = 255 * np.unpackbits(np.uint8(number)).repeat(8)[:, np.newaxis]
    return pixels


def number_on(image):
    stripes = np.asarray(image.convert("L").resize((8, 2), Image.Resampling.BOX))[0]
    return int(np.packbits(stripes > 128)[0])


def write_video(path, times, frames=None, codec="libx264", turn=None, sound=None, options=None):
    """Write a frame at each of ``times``, and silence over the span ``sound``, in seconds."""
    with av.open(path, "w", options=options) as container:
        steady = {"sc_threshold": "0"} if codec != "libvpx" else {}
        stream = container.add_stream(codec, rate=10, options={"g": "10", **steady})
        frames = frames or [numbered(number) for number in range(len(times))]
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        tick = Fraction(1, 10 if path.suffix == ".avi" else 1000)
        stream.codec_context.time_base = tick
        if turn:
            stream.set_display_rotation(turn[0], hflip=turn[1])
        if sound:
            track = container.add_stream("aac", rate=8000, layout="mono")
            samples = np.zeros((1, round(8000 * (sound[1] - sound[0]))), np.float32)
            silence = av.AudioFrame.from_ndarray(samples, "fltp", "mono")
            silence.sample_rate, silence.pts = 8000, round(8000 * sound[0])
            container.mux([*track.encode(silence), *track.encode()])
        for time, pixels in zip(times, frames, strict=True):
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts, frame.time_base = round(time / tick), tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
