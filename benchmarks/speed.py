"""Every speed benchmark, one after another. Run it on an otherwise idle computer."""

import subprocess
import sys

from benchmarks.datasets import arguments

WITH_DATA = ("encoder_speed", "first_use", "video", "ranking_scale")
WITHOUT_DATA = ("samnet_step", "commands", "inspect_scale")


def main():
    data = arguments(__doc__).parse_args().data
    for name in WITH_DATA + WITHOUT_DATA:
        print(f"## {name}\n", flush=True)
        command = [sys.executable, "-m", f"benchmarks.{name}"]
        subprocess.run(command + [data] * (name in WITH_DATA), check=True)


if __name__ == "__main__":
    main()
