"""Writes a man page for each command, from what its --help says."""

import argparse
import re
import subprocess
from pathlib import Path

OPTION = re.compile(r"  (-[a-z-]+) ([A-Z]\S*)? +(.+)")


def ask_help(binary: str, *command: str) -> str:
    return subprocess.check_output([binary, *command, "--help"], text=True)


def escape(text: str) -> str:
    """Left alone, troff would typeset dashes and quotes that a shell then can't take."""
    for plain, escaped in {"\\": r"\e", "-": r"\-", "'": r"\(aq", "~": r"\(ti"}.items():
        text = text.replace(plain, escaped)
    text = re.sub(r"`([^`]+)`", r"\\fB\1\\fR", text)
    return rf"\&{text}" if text.startswith(".") else text


def verbatim(lines: list[str]) -> list[str]:
    return [".EX", *map(escape, lines), ".EE"]


def describe_option(line: str) -> list[str]:
    match = OPTION.fullmatch(line)
    if not match:
        raise ValueError(f"not an option: {line!r}")
    flag, placeholder, about = match.groups()
    value = rf" \fI{placeholder}\fR" if placeholder else ""
    return [".TP", rf"\fB{escape(flag)}\fR{value}", escape(about)]


def describe_block(block: str) -> list[str]:
    heading, *rest = lines = block.splitlines()
    options = (part for line in rest for part in describe_option(line))
    if heading == "Options:":
        return [".SH OPTIONS", *options]
    if heading.startswith("Limits"):
        return [f".SS {escape(heading.rstrip(':'))}", *options]
    return [".PP", *(verbatim(lines) if heading.startswith(" ") else map(escape, lines))]


def make_page(command: str, summary: str, help_text: str) -> str:
    usage, opening, *blocks = help_text.split("\n\n")
    lines = [
        rf".\" Made from `cloche {command} --help` by `./dev manual`.",
        f'.TH CLOCHE\\-{command.upper()} 1 "" Cloche',
        ".SH NAME",
        rf"cloche\-{command} \- {escape(summary)}",
        ".SH SYNOPSIS",
        *verbatim([line.removeprefix("Usage:").strip() for line in usage.splitlines()]),
        ".SH DESCRIPTION",
        *map(escape, opening.splitlines()),
        *(line for block in blocks for line in describe_block(block)),
        ".SH SEE ALSO",
        ".BR cloche (1),",
        ".BR cloche.conf (5)",
    ]
    return "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()

    for command, summary in re.findall(r"(?m)^  ([a-z]+)  +(.+)$", ask_help(args.binary)):
        page = make_page(command, summary, ask_help(args.binary, command))
        (args.folder / f"cloche-{command}.1").write_text(page)


if __name__ == "__main__":
    main()
