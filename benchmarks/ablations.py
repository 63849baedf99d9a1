"""Tables III and V of the SAMNet paper: each part taken away, and the size of the memory.

    python -m benchmarks.ablations DATA_FOLDER

With ``--votes twitter_ldl`` they are Tables IV and VI. No row has the text prior, which the paper
has not either.
"""

from benchmarks import datasets, standings

VOTE_LOSSES = {
    "": {"vote_weight": 0},
    " + CE": {"votes": "sorted"},
    " + matching": {"votes": "matched"},
}
SUBJECTIVITY = {"": {"subjectivity_weight": 0}, " + subjectivity": {"subjectivity_weight": 1}}
MEMORIES = ("printed", "residual")
SLOTS = (10, 100, 200, 500, 1000, 2000, 5000)

PLAIN = "branches, KL"
NO_SLOTS = "branches, KL + matching"

PARTS = (
    {"one branch, KL": {"branches": 1, "slots": 0, "vote_weight": 0}}
    | {PLAIN + title: {"slots": 0} | loss for title, loss in VOTE_LOSSES.items()}
    | {
        f"{memory} memory, KL{first}{second}": {"memory": memory} | subjectivity | loss
        for memory in MEMORIES
        for first, subjectivity in SUBJECTIVITY.items()
        for second, loss in VOTE_LOSSES.items()
    }
)
SIZES = {f"K = {slots}": {"memory": "printed", "slots": slots} for slots in SLOTS}


def print_rows(entries, reference):
    datasets.print_table(
        ["SAMNet with", "KL", "Paired gap", *standings.MEASURES.values()],
        [[title, *standings.cells(entry, reference)] for title, entry in entries.items()],
    )


def main():
    options = standings.arguments(__doc__.splitlines()[0]).parse_args()
    methods = {
        title: ("samnet", {"text_prior": False} | own) for title, own in (PARTS | SIZES).items()
    }
    entries = standings.compared(options, methods).entries
    print_rows({title: entries[title] for title in PARTS}, entries[PLAIN])
    without = entries[NO_SLOTS]
    print_rows({"K = 0": without} | {title: entries[title] for title in SIZES}, without)


if __name__ == "__main__":
    main()
