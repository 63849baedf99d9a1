"""The command line as a process of its own."""

import gc


def run() -> None:
    # Imports make millions of lasting objects. Looking for garbage among them, as they are made
    # and again at exit, takes a fifth of a short command's time.
    gc.set_threshold(200_000)
    try:
        from crowdfeel.cli import main

        main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
