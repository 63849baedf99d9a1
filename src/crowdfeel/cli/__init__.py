"""The command line: parse, call the library, show. Commands import what they need when run."""

import logging
import sys
from typing import Annotated

import typer

import crowdfeel
from crowdfeel.cli import collecting, learning, predicting
from crowdfeel.cli.options import with_option_groups
from crowdfeel.cli.parsing import Command
from crowdfeel.errors import InputError

app = typer.Typer(
    help="Learn from people's judgements: how a crowd will feel, and what ranks higher.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _show_version(is_wanted: bool) -> None:
    if is_wanted:
        print(f"crowdfeel {crowdfeel.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    pass


for command in (
    predicting.demo,
    predicting.predict,
    collecting.collect,
    learning.inspect,
    learning.train,
    learning.evaluate,
    learning.compare,
    predicting.explain,
    predicting.embed,
    predicting.suggest,
    learning.adapt,
    predicting.export,
    predicting.serve,
):
    app.command(cls=Command)(with_option_groups(command))


def main() -> None:
    """Run a command. Bad input ends in one message and the exit code 2."""
    log, notes = logging.getLogger("crowdfeel"), logging.StreamHandler()
    log.setLevel(logging.INFO)
    log.addHandler(notes)
    try:
        # Typer would expand every word on Windows, even a pattern that is meant for columns.
        app(prog_name="crowdfeel", windows_expand_args=False)
    except (InputError, OSError, MemoryError) as error:
        if isinstance(error, OSError) and error.filename:
            log.error(f"Error: {error.filename}: {error.strerror}.")
        else:
            log.error(f"Error: {error}")
        sys.exit(2)
    finally:
        log.removeHandler(notes)
