"""Input past a limit is refused before it can fill the memory."""

import gzip
import json
import struct
import subprocess
import sys
import zlib

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on memory")

UNDER_A_CAP = """
import json, pathlib, resource, sys
import psutil
from crowdfeel import InputError, read_votes
from crowdfeel.media.images import open_image

read_votes(sys.argv[1])  # Libraries and their threads take their memory first.
room = psutil.Process().memory_info().data + 400_000_000
resource.setrlimit(resource.RLIMIT_DATA, (room, room))
refusals = {}
for path in map(pathlib.Path, sys.argv[2:]):
    try:
        (open_image if path.suffix == ".png" else read_votes)(path)
    except InputError as error:
        refusals[path.name] = str(error)
print(json.dumps(refusals))
"""


def write_packed(path, start, block, times):
    """Members of a gzip file follow one another, so a huge one is quick to write."""
    path.write_bytes(gzip.compress(start) + gzip.compress(block, 1) * times)


def write_png(path, side):
    def chunk(content):
        return (
            struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))
        )

    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    chunks = map(chunk, [header, b"IDAT" + zlib.compress(bytes(1000)), b"IEND"])
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunks))


def write_rows(path, millions):
    part = pa.table({name: np.zeros(1_000_000, np.int8) for name in ("image", "awe", "fear")})
    with pyarrow.parquet.ParquetWriter(path, part.schema) as writer:
        for _ in range(millions):
            writer.write_table(part)


def write_labels(path, count):
    answers = {
        "image": [f"{k}.jpg" for k in range(count)],
        "label": [f"x{k}" for k in range(count)],
    }
    pd.DataFrame(answers).to_csv(path, index=False)


TOO_LARGE = {
    "rows.csv.gz": (
        lambda path: write_packed(path, b"image,awe,fear\n", b"a.jpg,1,2\n" * 1_000_000, 100),
        "20,000,000 rows",
    ),
    "bytes.csv.gz": (lambda path: write_packed(path, b"", b"x" * 2**25, 70), "000,000,000 bytes"),
    "columns.csv": (
        lambda path: path.write_text(("image" + ",a" * 60_000 + "\n") * 3),
        "50,000 columns",
    ),
    "rows.parquet": (lambda path: write_rows(path, 21), "20,000,000 rows"),
    "labels.csv": (lambda path: write_labels(path, 50_000), "1,000 labels"),
    "pixels.png": (lambda path: write_png(path, 20_000), "120 megapixels"),
}


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    write_labels(folder / "small.csv", 3)
    for name, (write, _) in TOO_LARGE.items():
        write(folder / name)
    command = [sys.executable, "-c", UNDER_A_CAP, "small.csv", *TOO_LARGE]
    return json.loads(subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout)


@pytest.mark.parametrize("name", TOO_LARGE)
def test_the_refusal_names_the_limit_and_takes_little_memory(refusals, name):
    assert TOO_LARGE[name][1] in refusals[name]
