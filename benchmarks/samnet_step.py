"""A SAMNet training step at the paper's size, beside a literal transcription of its equations.

    python -m benchmarks.samnet_step

A step is the forward pass, the matching, the three losses, the backward pass and Adam's update,
for a batch of object features. Both sides start from the same weights, and their losses and
gradients are compared before anything is timed.
"""

import argparse
import time

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import nn

from benchmarks.datasets import print_table
from crowdfeel.distribution import SAMNet
from crowdfeel.training.head import Head

BATCH, INPUTS, HIDDEN, SLOTS, VOTERS, LABELS = 64, 2048, 1024, 1000, 11, 8
AS_PRINTED = {"memory": "printed", "input_dropout": 0, "dropout": 0, "bias": False, "averaging": 0}


class LiteralBranch(nn.Module):
    """Eq. 1 to 4, with the weights of branch ``n``."""

    def __init__(self, weights, n):
        super().__init__()
        hidden = weights["classifier"].shape[2]
        units = slice(n * hidden, (n + 1) * hidden)
        self.E = nn.Parameter(torch.tensor(weights["embedding"][:, units]).contiguous())
        self.b = nn.Parameter(torch.tensor(weights["embedding_bias"][units]))
        self.M = nn.Parameter(torch.tensor(weights["memory"][n]))
        self.W = nn.Parameter(torch.tensor(weights["classifier"][n].T).contiguous())

    def forward(self, objects):
        f = torch.relu(objects @ self.E + self.b)
        a = torch.softmax(f @ self.M, dim=1)
        read_out = a @ self.M.T
        return torch.softmax(read_out @ self.W, dim=1)


class LiteralSAMNet(nn.Module):
    """Eq. 5 to 13, branch by branch and item by item."""

    def __init__(self, weights):
        super().__init__()
        count = len(weights["classifier"])
        self.branches = nn.ModuleList(LiteralBranch(weights, n) for n in range(count))

    def forward(self, objects, counts):
        p = torch.stack([branch(objects) for branch in self.branches], dim=1)
        phi = [(b.M - b.M.min()) / (b.M.max() - b.M.min()) for b in self.branches]
        mean = sum(phi) / len(phi)
        norm = (mean**2).sum()
        subjectivity = sum(1 - ((each - mean) ** 2).sum() / norm for each in phi) / len(phi)
        matching = 0
        for i, row in enumerate(counts.astype(int)):
            labels = np.repeat(np.arange(len(row)), row)
            sigma, n = linear_sum_assignment(-p[i, :, labels].detach().numpy())
            matching = matching - p[i, sigma, labels[n]].log().mean() / len(counts)
        d = torch.tensor(counts / counts.sum(axis=1, keepdims=True), dtype=p.dtype)
        return subjectivity + matching - (d * p.mean(dim=1).log()).sum(dim=1).mean()

    def gradients(self):
        """Return the gradients in the layout of crowdfeel's weights."""
        return {
            "embedding": torch.hstack([branch.E.grad for branch in self.branches]),
            "embedding_bias": torch.cat([branch.b.grad for branch in self.branches]),
            "memory": torch.stack([branch.M.grad for branch in self.branches]),
            "classifier": torch.stack([branch.W.grad.T for branch in self.branches]),
        }


def both_sides(X, counts, **size):
    """Return crowdfeel's head and the literal network, each with a function that gives its loss."""
    estimator = SAMNet(**AS_PRINTED, **size, epochs=1, validation_share=0).fit(X, counts)
    rng = np.random.default_rng(0)
    head, literal = Head(estimator, estimator.weights_, rng), LiteralSAMNet(estimator.weights_)
    objects = torch.from_numpy(estimator._inputs()(X))
    return (
        (head, lambda: estimator._loss(head.weights, head(objects), counts, rng)),
        (literal, lambda: literal(objects, counts)),
    )


def disagreement(ours, theirs):
    """Return the relative gap between the losses, and the largest between the gradients."""
    (head, our_loss), (literal, their_loss) = ours, theirs
    losses = our_loss(), their_loss()
    sum(losses).backward()
    gaps = [
        (head.weights[name].grad - expected).norm() / expected.norm()
        for name, expected in literal.gradients().items()
    ]
    head.zero_grad()
    literal.zero_grad()
    return abs(losses[0].item() / losses[1].item() - 1), max(gaps).item()


def timed_step(loss, optimizer, clock):
    """Return the seconds until the gradients are known, and until the step is over."""
    start = clock()
    loss().backward()
    gradients_known = clock()
    optimizer.step()
    optimizer.zero_grad()
    return gradients_known - start, clock() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=7, help="how many steps the median is of")
    steps = parser.parse_args().steps
    rng = np.random.default_rng(0)
    X = rng.standard_normal((BATCH, INPUTS), dtype=np.float32)
    counts = rng.multinomial(VOTERS, rng.dirichlet(np.ones(LABELS), BATCH)).astype(float)
    ours, theirs = both_sides(X, counts, hidden=HIDDEN, slots=SLOTS)
    loss_gap, gradient_gap = disagreement(ours, theirs)

    runs = {
        "crowdfeel": (ours, True),
        "literal, with Adam as it comes": (theirs, None),
        "literal, with fused Adam": (theirs, True),
    }
    optimizers = {
        title: torch.optim.Adam(network.parameters(), 1e-5, weight_decay=5e-5, fused=fused)
        for title, ((network, _), fused) in runs.items()
    }
    # On one thread, CPU time is the same measure, and other programs cannot inflate it.
    threads = torch.get_num_threads()
    clock = time.process_time if threads == 1 else time.perf_counter
    seconds = [
        [timed_step(loss, optimizers[title], clock) for title, ((_, loss), _) in runs.items()]
        for _ in range(1 + steps)
    ]
    medians = np.median(seconds[1:], axis=0)
    print_table(
        ["Step", "Loss and gradients, s", "Whole step, s", "Times crowdfeel's"],
        [
            [title, *times, f"{times[1] / medians[0, 1]:.1f}"]
            for title, times in zip(runs, medians, strict=True)
        ],
    )
    print(f"Threads: {threads}. Relative gaps: loss {loss_gap:.0e}, gradients {gradient_gap:.0e}.")


if __name__ == "__main__":
    main()
