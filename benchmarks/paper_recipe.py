"""The SAMNet paper's recipe at full size on a few images: whole, killed and resumed, and in two.

    python -m benchmarks.paper_recipe DATA_FOLDER

Each run is the command line in a process of its own. All three take about five core-minutes.
"""

import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import crowdfeel
from benchmarks.datasets import VOTE_FILES, arguments, print_table

IMAGES = 8

# Batch normalisation sees two pictures at a time in one process as in two, so the losses compare.
SETTINGS = {"epochs": 4, "batch_size": 4, "pictures_at_once": 2}


def command(table, media, out, launcher=(), checkpoint_seconds=3600):
    settings = SETTINGS | {"checkpoint_seconds": checkpoint_seconds}
    return [
        *(sys.executable, *launcher, "-m", "crowdfeel", "train", table, "--media", media),
        *("--preset", "samnet-paper", "--no-calibrate", "--out", out),
        *(f"--set={key}={value}" for key, value in settings.items()),
    ]


def run_until(note, command, kill=False):
    """Run a command that must give this note, and on request kill it as soon as it does."""
    notes = []
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        for line in process.stderr:
            notes.append(line)
            if kill and note in line:
                process.kill()
    if note not in "".join(notes) or (process.returncode and not kill):
        sys.exit(f"Expected a run that says {note!r}, but got:\n{''.join(notes)}")


def two_processes():
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    os.environ["GLOO_SOCKET_IFNAME"] = socket.if_nameindex()[0][1]  # The loopback interface.
    address = ("--master-addr=127.0.0.1", f"--master-port={port}")
    return "-m", "torch.distributed.run", "--nproc-per-node=2", *address


def row(title, model, reference):
    weights, expected = model.estimator.weights_, reference.estimator.weights_
    gap = max(np.abs(weights[name] - expected[name]).max() for name in expected)
    same_backbone = model.encoder.spec.revision == reference.encoder.spec.revision
    losses = [f"{loss:.5f}" for loss in model.estimator.history_["loss"]]
    return [title, *losses, f"{gap:.1g}", "yes" if same_backbone else "no"]


def main():
    data = arguments(__doc__).parse_args().data / "flickr_ldl"
    lines = (data / VOTE_FILES["flickr_ldl"]).read_text().splitlines()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ |= {"CROWDFEEL_CACHE": str(folder / "cache"), "CUDA_VISIBLE_DEVICES": ""}
        (folder / "votes.txt").write_text("\n".join(lines[: 1 + IMAGES]))
        inputs = folder / "votes.txt", data / "images"

        run_until("Saved", command(*inputs, folder / "whole"))
        run_until("epoch 2", command(*inputs, folder / "resumed", checkpoint_seconds=0), kill=True)
        run_until("Resuming", command(*inputs, folder / "resumed"))
        run_until("Saved", command(*inputs, folder / "two", two_processes()))

        titles = {"whole": "uninterrupted", "resumed": "killed and resumed", "two": "two processes"}
        models = {title: crowdfeel.load(folder / name) for name, title in titles.items()}
    epochs = [f"Loss, epoch {epoch + 1}" for epoch in range(SETTINGS["epochs"])]
    print_table(
        ["Run", *epochs, "Largest change to a head's weight", "The same backbone, bit for bit"],
        [row(title, model, models["uninterrupted"]) for title, model in models.items()],
    )


if __name__ == "__main__":
    main()
