"""TIFFs of the depths that Pillow lacks, such as the 10, 12 and 14 bits of laboratory cameras."""

import struct
from io import BytesIO
from itertools import starmap

import numpy as np
from PIL import Image, ImageFile
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import ImageFileDirectory_v2

WHITE_IS_ZERO, BLACK_IS_ZERO, RGB = 0, 1, 2
MODES = {(WHITE_IS_ZERO, 1): "L", (BLACK_IS_ZERO, 1): "L", (RGB, 3): "RGB", (RGB, 4): "RGBA"}
"""By photometric interpretation and samples to a pixel."""

LONG, ENTRY_BYTES = 4, 12


class PackedTiff(ImageFile.ImageFile):
    """Pillow decompresses the rows as if each byte were a grey pixel, and we cut out samples."""

    format = "PACKED_TIFF"

    def _open(self) -> None:
        assert self.fp is not None
        self._tags = tags = ImageFileDirectory_v2(self.fp.read(8))
        self._directory = tags.next
        self.fp.seek(self._directory)
        tags.load(self.fp)
        self._bits = tags[Tag.BitsPerSample][0]
        samples = tags.get(Tag.SamplesPerPixel, 1)
        is_plain = (
            set(tags[Tag.BitsPerSample]) == {self._bits}
            and set(tags.get(Tag.SampleFormat, [1])) == {1}
            and tags.get(Tag.Predictor, 1) == 1
            and (samples == 1 or tags.get(Tag.PlanarConfiguration, 1) == 1)
        )
        if self._bits % 8 == 0 or not is_plain:
            raise SyntaxError("not packed samples")
        self._mode = MODES[tags[Tag.PhotometricInterpretation], samples]
        self._size = tags[Tag.ImageWidth], tags[Tag.ImageLength]
        self.info["icc_profile"] = tags.get(Tag.InterColorProfile)
        self.getexif()[Tag.Orientation] = tags.get(Tag.Orientation, 1)

    def load(self) -> "Image.core.PixelAccess | None":
        if self._im is None:
            grey = np.asarray(Image.open(self._as_bytes_of_grey(), formats=["TIFF"]))
            rows = np.pad(grey, [(0, 0), (0, 1)])
            place, shift = divmod(np.arange(self.width * len(self.mode)) * self._bits, 8)
            pairs = rows[:, place].astype(np.uint16) << 8 | rows[:, place + 1]
            kept = min(self._bits, 8)
            top = (pairs << shift.astype(np.uint16) >> 16 - kept) * 255 // (2**kept - 1)
            if self._tags[Tag.PhotometricInterpretation] == WHITE_IS_ZERO:
                top = 255 - top
            self.im = Image.frombytes(self.mode, self.size, top.astype(np.uint8).tobytes()).im
        return Image.Image.load(self)

    def _as_bytes_of_grey(self) -> BytesIO:
        """Return the file with a new first directory, which points at the same strips or tiles."""
        assert self.fp is not None
        self.fp.seek(0)
        file = bytearray(self.fp.read())
        order = "<" if file.startswith(b"II") else ">"
        (count,) = struct.unpack_from(order + "H", file, self._directory)
        entry = struct.Struct(order + "HHII")
        stored = entry.iter_unpack(file[self._directory + 2 :][: count * ENTRY_BYTES])
        entries = {fields[0]: fields for fields in stored if fields[0] != Tag.ExtraSamples}
        changed = {Tag.BitsPerSample: 8, Tag.PhotometricInterpretation: BLACK_IS_ZERO}
        changed |= dict.fromkeys([Tag.SamplesPerPixel, Tag.SampleFormat, Tag.Orientation], 1)
        for width in {Tag.ImageWidth, Tag.TileWidth} & set(entries):
            changed[width] = -(-self._tags[width] * len(self.mode) * self._bits // 8)
        entries |= {tag: (tag, LONG, 1, value) for tag, value in changed.items()}
        struct.pack_into(order + "I", file, 4, len(file))
        listed = b"".join(starmap(entry.pack, sorted(entries.values())))
        return BytesIO(file + struct.pack(order + "H", len(entries)) + listed + bytes(4))


Image.register_open(PackedTiff.format, PackedTiff, lambda start: start[:4] in (b"II*\0", b"MM\0*"))
