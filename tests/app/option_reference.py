"""Generates docs/options.md from the parsers: python -m tests.app.option_reference > docs/options.md"""

import argparse
from collections.abc import Iterator

from irsight.cli import COMMANDS, create_command_parser

_INTRODUCTION = """# Options

`python -m tests.app.option_reference > docs/options.md` generates this page from the parsers. Where a
command takes `--config`, its long options are also keys of the [configuration file](configuration.md).
"""


def _escape_cell(text: str) -> str:
    return text.replace("|", "\\|").replace("<", "&lt;")


def _format_usage(action: argparse.Action) -> str:
    value = "" if action.nargs == 0 else str(action.metavar or action.dest.upper())
    if action.choices and not action.metavar:
        value = "|".join(map(str, action.choices))
    value += " ..." * (action.nargs in ("+", "*"))
    if action.option_strings and action.nargs == "?":
        value = f"[{value}]"
    return f"{', '.join(action.option_strings)} {value}".strip()


def _format_command(
    parser: argparse.ArgumentParser, summary: str, documented: dict[str, str]
) -> Iterator[str]:
    """Yield the lines of a command's section. `documented` maps each table row to the command that has it."""
    name = parser.prog.removeprefix("irsight ")
    yield f"\n## {name}\n\n{summary[0].upper()}{summary[1:].rstrip('.')}."
    repeated_flags: dict[str, list[str]] = {}
    subparsers: list[argparse.ArgumentParser] = []
    # argparse has no public way to list a parser's arguments.
    for group in parser._action_groups:
        rows = []
        for action in group._group_actions:
            if action.nargs == argparse.PARSER and isinstance(action.choices, dict):
                subparsers += action.choices.values()
            elif action.dest != "help" and action.help != argparse.SUPPRESS:
                usage, description = _format_usage(action), (action.help or "") % vars(action)
                row = f"| `{_escape_cell(usage)}` | {_escape_cell(description)} |"
                if documented.setdefault(row, name) == name:
                    rows.append(row)
                else:
                    flag = action.option_strings[-1] if action.option_strings else usage
                    flag = flag.replace("--no-", "--") if len(action.option_strings) > 1 else flag
                    repeated_flags.setdefault(documented[row], []).append(f"`{flag}`")
        if rows:
            title = {"positional arguments": "argument", "options": "option"}.get(
                group.title or "", group.title
            )
            yield from (f"\n| {str(title).capitalize()} | Meaning |", "|---|---|", *rows)
    for other_name, flags in repeated_flags.items():
        yield f"\nAs for [{other_name}](#{other_name.replace(' ', '-')}): {', '.join(flags)}."
    for subparser in subparsers:
        yield from _format_command(
            subparser, (subparser.description or subparser.prog).splitlines()[0], documented
        )


def generate_reference() -> str:
    """Return the option reference as Markdown."""
    documented: dict[str, str] = {}
    lines = [
        line
        for name, (_, summary) in COMMANDS.items()
        for line in _format_command(create_command_parser(name), summary, documented)
    ]
    return _INTRODUCTION + "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(generate_reference(), end="")
