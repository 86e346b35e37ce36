"""Choosing the command, and turning errors into one line and an exit status."""

from __future__ import annotations

import argparse
import sys
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from srcore.errors import OUT_OF_MEMORY, InputError, SettingsError, is_out_of_memory

# Each is a module here with `declare(parser)` and `execute(options) -> int`.
COMMANDS = {
    "run": "make one sharper picture from a burst or a project",
    "batch": "run many bursts with one set of settings",
    "simulate": "make a burst with a known answer from any picture",
    "lab": "the experiments and methods of the two papers",
}


class Parser(argparse.ArgumentParser):
    """Its errors are one line."""

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def run_command_line(arguments: list[str]) -> int:
    """Returns the exit status: 0 done, 1 for bad input, 2 for wrong usage."""
    try:
        if arguments and arguments[0] in COMMANDS:
            name, *rest = arguments
            command = import_module(f"srgui.cli.{name}")
            parser = Parser(f"srgui {name}", description=COMMANDS[name])
            command.declare(parser)
            return command.execute(parser.parse_args(rest))
        return _open_window(arguments)
    except InputError as error:
        print(f"srgui: {error}", file=sys.stderr)
        return 2 if isinstance(error, SettingsError) else 1
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        print(f"srgui: {OUT_OF_MEMORY}", file=sys.stderr)
        return 1


def _open_window(arguments: list[str]) -> int:
    parser = Parser(
        "srgui",
        description="Bayesian super-resolution of bursts and video clips. Without a command, it opens the window.",
        epilog="commands:\n" + "\n".join(f"  {name:10}{text}" for name, text in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("inputs", nargs="*", type=Path, metavar="INPUT", help="frames, a folder, a clip or a project")
    parser.add_argument("--version", action="store_true", help="print the version")
    options = parser.parse_args(arguments)
    if options.version:
        from srcore.reports.estimates import program_version

        print(f"srgui {program_version()}")
        return 0
    from srgui.qt_libraries import require_qt_libraries

    require_qt_libraries()
    from srcore.io.listing import expanded
    from srgui.app import run_window

    return run_window(expanded(options.inputs))
