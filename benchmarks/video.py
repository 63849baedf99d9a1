"""Video: time and memory against length, and face video against the usual script.

    python -m benchmarks.video DATA_FOLDER

The second table needs the faces extra and opencv-python-headless.
"""

import os
import tempfile
import time
from itertools import count
from pathlib import Path

import av
import numpy as np
from PIL import Image

from benchmarks.datasets import arguments, print_table
from benchmarks.processes import apart, peak_megabytes
from crowdfeel.encoders.encoder import Encoder
from crowdfeel.encoders.pinning import describe_encoder
from crowdfeel.media.faces import crop_face
from crowdfeel.media.finding import find_media
from crowdfeel.media.picture import Picture
from crowdfeel.media.reading import read_picture

FRAME_RATE = 25
FACE_FPS = 5
FACE_VIDEOS = ("again.mkv", "bird.mkv", "expressions.mp4")
PEER_BATCH = 16


def write_video(file, minutes):
    """Write H.264 of 320 x 180 by encoding ten seconds of a moving texture and repeating them."""
    colours = np.random.default_rng(0).integers(256, size=(18, 32, 3), dtype=np.uint8)
    texture = np.asarray(Image.fromarray(colours).resize((320, 180)))
    frames = 10 * FRAME_RATE
    with av.open(file, "w") as container:
        stream = container.add_stream("libx264", FRAME_RATE, width=320, height=180)
        encoded = []
        for shift in range(frames):
            encoded += stream.encode(av.VideoFrame.from_ndarray(np.roll(texture, shift, axis=1)))
        encoded += stream.encode()
        for offset in range(0, 60 * minutes * FRAME_RATE, frames):
            for original in encoded:
                packet = av.Packet(bytes(original))
                packet.stream, packet.time_base = stream, original.time_base
                packet.pts, packet.dts = original.pts + offset, original.dts + offset
                packet.is_keyframe = original.is_keyframe
                container.mux(packet)


def small_encoder(folder):
    """Save and prepare an untrained network so small that reading the video is the work."""
    from transformers import ConvNextImageProcessorPil, ResNetConfig, ResNetModel

    config = ResNetConfig(embedding_size=8, hidden_sizes=[16, 64], depths=[1, 1])
    ResNetModel(config).save_pretrained(folder)
    ConvNextImageProcessorPil(size={"shortest_edge": 64}, crop_pct=1.0).save_pretrained(folder)
    os.environ["CROWDFEEL_CACHE"] = str(folder.with_name("cache"))
    spec = describe_encoder(folder, "float32")
    Encoder(spec).start()
    return spec


def timed_embedding(encoder, files, fps):
    began = time.perf_counter()
    vectors = sum(row.status == "ok" for row in encoder.embed(find_media(files), fps))
    return vectors, time.perf_counter() - began


def embed_long_video(spec, file):
    os.environ["CROWDFEEL_CACHE"] = str(file.with_name("cache"))
    encoder = Encoder(spec)
    encoder.start()
    rows, first = timed_embedding(encoder, [file], fps=1)
    _, second = timed_embedding(encoder, [file], fps=1)
    return rows, first, second, round(peak_megabytes())


def our_faces(files, empty_cache):
    encoder = Encoder(describe_encoder(), faces=True)
    encoder.start().vector(encoder.spec.preprocessing.pixels(Image.new("RGB", (8, 8))))
    read_picture(Picture("warm-up", files[0]), faces=True)
    os.environ["CROWDFEEL_CACHE"] = str(empty_cache)
    return f"crowdfeel ({encoder.spec.precision})", *timed_embedding(encoder, files, FACE_FPS)


def peer_crops(file, detector):
    """Read as OpenCV's documentation does, converting only the frames that are sampled."""
    import cv2

    capture = cv2.VideoCapture(str(file))
    rate, sampled = capture.get(cv2.CAP_PROP_FPS), 0
    for number in count():
        if not capture.grab():
            return
        if number + 1 > sampled * rate / FACE_FPS:
            sampled += 1
            frame = capture.retrieve()[1]
            if faces := detector(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)):
                face = max(faces, key=lambda face: face.area())
                image = Image.fromarray(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB))
                yield crop_face(image, (face.left(), face.top(), face.right(), face.bottom()))


def peer_faces(files):
    import dlib

    from benchmarks.transformers_peer import peers

    peer, detector = peers()[-1], dlib.get_frontal_face_detector()
    began = time.perf_counter()
    crops = [crop for file in files for crop in peer_crops(file, detector)]
    for start in range(0, len(crops), PEER_BATCH):
        peer.embed(crops[start : start + PEER_BATCH])
    return (
        f"OpenCV, dlib and transformers ({peer.precision})",
        len(crops),
        time.perf_counter() - began,
    )


def lengths(folder):
    spec, rows = apart(small_encoder, folder / "encoder"), []
    for minutes in (6, 60):
        file = folder / f"{minutes}.mp4"
        apart(write_video, file, minutes)
        samples, first, second, peak = apart(embed_long_video, spec, file)
        rows.append([f"{minutes} minutes", samples, first, 1000 * first / samples, second, peak])
    print_table(["Video", "Rows", "Seconds", "ms a row", "Cached, seconds", "Peak MB"], rows)


def faces(data, folder):
    files = [data / "videos" / name for name in FACE_VIDEOS]
    runs = [apart(peer_faces, files), apart(our_faces, files, folder / "empty-cache")]
    peer_speed = runs[0][1] / runs[0][2]
    rows = [[name, n, took, n / took, n / took / peer_speed] for name, n, took in runs]
    print_table(["Pipeline", "Faces", "Seconds", "Faces a second", "Speed-up"], rows)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=["lengths", "faces"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.only != "faces":
            lengths(Path(folder))
        if options.only != "lengths":
            faces(options.data, Path(folder))


if __name__ == "__main__":
    main()
