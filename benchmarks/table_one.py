"""Table I of the SAMNet paper: its 14 baselines and SAMNet, on the same folds.

    python -m benchmarks.table_one DATA_FOLDER

With ``--votes twitter_ldl`` it is Table II.
"""

from benchmarks import datasets, standings

CLASSIC = ("pt-bayes", "pt-svm", "aa-knn", "aa-bp", "sa-iis", "sa-bfgs", "sa-cpnn")
DEEP = ("cnnr", "dldl", "acpnn", "jcdl", "ssdl", "e-gcn", "csr")
METHODS = {name: (name, {}) for name in (*CLASSIC, *DEEP, "linear")} | {
    "samnet, printed form": ("samnet", {"memory": "printed", "text_prior": False, "bias": False}),
    "samnet, no text prior": ("samnet", {"text_prior": False}),
    "samnet": ("samnet", {}),
}


def main():
    found = standings.compared(standings.arguments(__doc__.splitlines()[0]).parse_args(), METHODS)
    ranks = found.table["average_rank"]
    datasets.print_table(
        ["Method", "KL", "Gap to samnet", *standings.MEASURES.values(), "Average rank"],
        [
            [title, *standings.cells(entry, found.entries["samnet"]), f"{ranks[title]:.1f}"]
            for title, entry in found.entries.items()
        ],
    )


if __name__ == "__main__":
    main()
