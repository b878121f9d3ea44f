"""Writes questions.jsonl, and the files that it asks about. It needs XlsxWriter.

Each answer is worked out from the values that went into a file, never by reading the file back.

Each line's `trap` says what it tests. o1 to o11 are on workbooks, and o12 to o21 on CSV exports.
o22 to o26 need more than their tables, and o27 to o30 are statistics of samples.
"""

import argparse
import json
from dataclasses import asdict
from pathlib import Path
from random import Random

import dialogues
import exports
import inference
import workbooks
from office import Question


def to_line(number: int, question: Question) -> str:
    fields = {name: value for name, value in asdict(question).items() if value is not None}
    for name in fields.keys() & {"inputs", "documents"}:
        fields[name] = [f"files/{file}" for file in fields[name]]
    return json.dumps({"id": f"o{number}", **fields}, ensure_ascii=False) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    (folder / "files").mkdir(parents=True, exist_ok=True)

    # Each has a seed of its own, so that a change to one leaves the others' files as they are.
    questions = [
        question
        for make in (*workbooks.MAKERS, *exports.MAKERS, *dialogues.MAKERS, *inference.MAKERS)
        for question in make(Random(make.__name__), folder / "files")
    ]
    lines = (to_line(number, question) for number, question in enumerate(questions, 1))
    (folder / "questions.jsonl").write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
