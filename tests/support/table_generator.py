"""Seeded tables as people write them, queries about them, and right and wrong outputs.

The records come first, and every answer is worked out from them, never from the file. A careful
person could tell the records from each file, or would see that it can be read in two ways.
"""

from __future__ import annotations

import json
import math
import operator
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from random import Random
from typing import Any

import openpyxl

from harness import Json
from table_files import Rows, delimited, workbook

# A number is a Fraction, or an int if it is whole by nature. A blank is None.
Record = dict[str, Any]
Records = list[Record]

FIRMS = [
    *("Shell", "Esso", "Aral", "Repsol", "Eni", "Orlen", "Neste", "Galp", "Cepsa", "Avia"),
    *("Tamoil", "Sinopec", "Petrobras", "Equinor", "Müller & Söhne", "Smith, Jones", "中石油"),
    *("Sumitomo", "Allianz", "TotalEnergies", "Summit Oil", "O'Neill", "Circle K", "Gulf"),
]
REGIONS = ["North", "South", "East", "West"]
TOTALS = [
    *(("Total", "Subtotal"), ("Grand Total", "{} Total"), ("TOTAL", "Subtotal {}")),
    *(("Gesamtergebnis", "{} Ergebnis"), ("Summe", "Zwischensumme"), ("合计", "小计")),
    *(("Total général", "Sous-total"), ("Total general", "Total {}"), ("総計", "{} 集計")),
    *(("Totale complessivo", "{} Totale"), ("Eindtotaal", "Totaal {}"), ("Общий итог", "{} Итог")),
    *(("총합계", "소계"), ("Suma końcowa", "{} Suma")),
]
TITLES = ["Deliveries by supplier", "Sales report, 2025", "Exported on 2025-07-01", "销售明细"]
NOTES = ["Source: accounts department", "* Provisional figures", "Note: returns are not included."]
CODES = [
    ["007", "7", "012", "120", "0450", "450"],
    ["1.1", "1.10", "1.2", "2.1", "1.20", "2.3"],
    ["10.1.11.1", "10.11.1.1", "192.168.100.200", "172.116.254.101", "10.0.0.1"],
]
# The decimal mark, the thousands separator, and the currencies that go with them.
MARKS = [
    (".", "", ["{}", "{}", "${}"]),
    (".", "", ["{}", "{}元"]),
    (".", ",", ["{}", "${}", "£{}"]),
    (".", "'", ["{}", "CHF {}"]),
    (",", "", ["{}", "{} €"]),
    (",", ".", ["{}", "{}", "{} €"]),
    (",", " ", ["{}", "{} €"]),
]
DAYS = ["%Y-%m-%d", "%Y-%m-%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%B %d, %Y"]
SHORT_DAYS = ["%d/%m/%y", "%m/%d/%y", "%d.%m.%y"]
PLACES = {"amount": 2, "litres": 0, "weight": 3, "faults": 0, "made": 0}
MEASURES = ["amount", "amount", "litres", "litres", "weight"]


@dataclass
class Table:
    columns: list[str]
    records: Records
    extension: str
    header: bool
    timed: bool
    # All rows in the file's order, totals among them.
    lines: Records = field(default_factory=list)

    def sql(self, statement: str) -> str:
        """Fills in the columns, which the statement has in braces."""
        names = {c: c if self.header else f"column{n}" for n, c in enumerate(self.columns, 1)}
        return statement.format(**names)


@dataclass
class Question:
    sql: str
    header: list[str]
    # Given floats, it works as ordinary code does; given fractions, it is exact.
    answer: Callable[[Records], Rows]
    summed: Sequence[str] = ()
    # The decimals to which right code may round. None leaves a number as it comes.
    places: Sequence[int | None] = (None,)
    grouped: bool = False
    # The figures of a totals row that right code might add.
    overall: Callable[[Records], Sequence[Any]] | None = None
    # What the query says if taken to the letter, where that is not what it means.
    literally: Callable[[Records], Rows] | None = None


@dataclass
class Case:
    name: str
    content: str | bytes
    shown: str
    query: Json
    output: str
    # None for a right output.
    mistake: str | None


def known(records: Records, column: str) -> list[Any]:
    return [record[column] for record in records if record[column] is not None]


def make_record(rng: Random, early: bool, timed: bool) -> Record:
    day = datetime(
        rng.choice([2024, 2025]), rng.randint(1, 12), rng.randint(1, 12 if early else 28)
    )
    return {
        "amount": Fraction(rng.randint(-2000, 10 ** rng.randint(4, 7)), 100),
        "litres": rng.randint(1, 10 ** rng.randint(2, 5)),
        "weight": Fraction(rng.randint(1001, 99999), 1000),
        "rate": Fraction(rng.randint(1, 400), 1000),
        "faults": rng.randint(1, 9),
        "made": rng.randint(1000, 9000),
        "day": day + timedelta(minutes=rng.randrange(1, 1440) if timed else 0),
        "born": datetime(rng.randint(1945, 2004), rng.randint(1, 12), rng.randint(1, 28)),
        "remark": rng.choice([None, None, "late", "paid in cash"]),
    }


def make_records(rng: Random, timed: bool) -> Records:
    regions = rng.sample(REGIONS, rng.randint(2, 4))
    # Each region has two rows that are whole. Only the rows after those get blanks.
    whole = regions * 2
    early, codes, gaps = rng.random() < 0.15, rng.choice(CODES), rng.choice([0, 0.3, 0.5])
    firms = rng.sample(FIRMS, len(whole) + rng.randint(1, 12))
    records = []
    for n, firm in enumerate(firms):
        record = make_record(rng, early, timed)
        record["code"] = codes[n] if n < 3 else rng.choice(codes)
        for column in ("amount", "litres", "weight", "rate", "day", "code"):
            if n >= len(whole) and rng.random() < gaps:
                record[column] = None
        region = whole[n] if n < len(whole) else rng.choice(regions)
        records.append({**record, "firm": firm, "region": region})

    # 12.500 beside 750 shows that the separator may be one of thousands, as 12.537 alone does not.
    for column in ("litres", "made"):
        records[0][column], records[1][column] = rng.randint(11, 300) * 100, rng.randint(500, 999)
    rng.shuffle(records)
    return records


def call_a_firm_total(rng: Random, records: Records) -> None:
    """Not if a figure of it happens to be a sum of rows above, since then nobody could tell."""
    n = rng.choice([len(records) - 1, rng.randrange(len(records))])
    runs = [records[start:n] for start in range(n)]
    figures = [column for column in PLACES if records[n][column] is not None]
    if len(figures) == len(PLACES) and not any(
        records[n][column] == sum(known(run, column)) for column in figures for run in runs
    ):
        records[n]["firm"] = rng.choice(["Total", "Total", "TOTAL"])


def totals_row(label: str, records: Records) -> Record:
    sums = {column: sum(known(records, column)) for column in PLACES}
    return {**dict.fromkeys(records[0]), **sums, "firm": label, "is_total": True}


def make_table(rng: Random, needed: Sequence[str]) -> Table:
    extras = rng.sample(["region", "code", "day", "amount", "litres", "rate"], rng.randint(0, 3))
    columns = list(dict.fromkeys([*needed, *extras]))
    if not set(columns) & set(PLACES):
        columns.append("amount")
    rng.shuffle(columns)
    columns.insert(rng.choice([0, 0, 0, 1]), "firm")
    if rng.random() < 0.2:
        columns.append("remark")

    timed = rng.random() < 0.25
    extension = rng.choices(["csv", "xlsx", "json"], [84, 8, 8])[0]
    table = Table(columns, make_records(rng, timed), extension, header=True, timed=timed)
    records = table.records
    totals = extension != "json" and rng.random() < 0.35
    subtotals = totals and "region" in columns and rng.random() < 0.5
    if subtotals:
        records.sort(key=operator.itemgetter("region"))
    if rng.random() < 0.15:
        call_a_firm_total(rng, records)
    # Only a first row that is plainly data shows that there is no header.
    if extension == "csv" and all(records[0][column] is not None for column in columns):
        table.header = rng.random() > 0.1

    total, subtotal = rng.choice(TOTALS)
    if subtotals:
        for region, group in groups(records, operator.itemgetter("region")).items():
            table.lines += [*group, totals_row(subtotal.format(region), group)]
    else:
        table.lines += records
    if totals:
        table.lines.append(totals_row(total, records))
    return table


def decimal_of(number: Fraction | int) -> Decimal:
    return Decimal(number.numerator) / number.denominator


def speller(rng: Random, table: Table, delimiter: str) -> Callable[[str, Any], str]:
    point, thousands, currencies = rng.choice(MARKS)
    # With nothing else to go by, anyone would take "48,137" in a file of commas for thousands.
    if point == "," and delimiter != ";" and "weight" in table.columns:
        point, thousands, currencies = MARKS[0]
    marks = str.maketrans({".": point, ",": thousands})
    currency, negative = rng.choice(currencies), rng.choice(["-{}", "-{}", "({})"])
    percent = rng.choice(["{}%", "{} %"] if point == "," else ["{}%"])
    short = rng.random() < (0.6 if "born" in table.columns else 0.15)
    day = rng.choice(SHORT_DAYS if short else DAYS)
    time = rng.choice([" %H:%M", " %H:%M:%S"]) if table.timed else ""

    def spell(column: str, value: Any) -> str:
        if isinstance(value, str):
            return value
        if isinstance(value, datetime):
            return value.strftime(day + time if column == "day" else day)
        if column == "rate":
            return percent.format(f"{decimal_of(value * 100):.1f}".translate(marks))
        digits = f"{decimal_of(abs(value)):,.{PLACES[column]}f}".translate(marks)
        text = currency.format(digits) if column == "amount" else digits
        return negative.format(text) if value < 0 else text

    return spell


def native(_: str, value: Any) -> Any:
    return float(value) if isinstance(value, Fraction) else value


def cells_of(rng: Random, table: Table, spell: Callable[[str, Any], Any]) -> list[list[Any]]:
    marks = rng.choice([[None], [None], ["N/A"], [None, "N/A"], ["n/a"], ["NA"], ["-"]])

    def cell(line: Record, column: str) -> Any:
        if line[column] is not None:
            return spell(column, line[column])
        return None if "is_total" in line or column in ("code", "remark") else rng.choice(marks)

    rows = [[cell(line, column) for column in table.columns] for line in table.lines]
    # The label of a total often stands in the first column, whatever that holds.
    if table.columns[0] in ("region", "code", "day") and rng.random() < 0.5:
        for line, row in zip(table.lines, rows, strict=True):
            if "is_total" in line:
                row[:2] = row[1], None
    return rows


def framed(rng: Random, table: Table, rows: list[list[Any]]) -> list[list[Any]]:
    """Adds the header, and perhaps a title and a note."""
    if table.header:
        rows = [list(table.columns), *rows]
        if rng.random() < 0.2:
            rows = [[rng.choice(TITLES)], *[[]] * rng.randint(0, 1), *rows]
    if rng.random() < 0.15:
        rows = [*rows, *[[]] * rng.randint(0, 1), [rng.choice(NOTES)]]
    return rows


def write_csv(rng: Random, table: Table) -> tuple[str, str]:
    delimiter = rng.choice(",,,,;;;\t|")
    rows = framed(rng, table, cells_of(rng, table, speller(rng, table, delimiter)))
    shape = rng.choices(["as is", "padded", "short"], [5, 3, 2])[0]
    for row in rows:
        if shape == "padded":
            row += [None] * (len(table.columns) - len(row))
        while shape == "short" and row and row[-1] is None:
            row.pop()
    text = delimited(rows, delimiter=delimiter, lineterminator=rng.choice(["\n", "\r\n"]))
    return rng.choice(["", "", "\ufeff"]) + text, text


def write_xlsx(rng: Random, table: Table) -> tuple[bytes, str]:
    rows = framed(rng, table, cells_of(rng, table, native))
    formats = {
        "amount": rng.choice(["General", "#,##0.00", '#,##0.00 "€"']),
        "rate": "0.0%",
        "day": "yyyy-mm-dd hh:mm" if table.timed else "mm-dd-yy",
        "born": "dd/mm/yy",
    }

    def set_formats(book: openpyxl.Workbook) -> None:
        for column, cells in zip(table.columns, book.worksheets[0].columns, strict=True):
            for cell in cells:
                if cell.value is not None:
                    cell.number_format = formats.get(column, "General")

    return workbook(rows, adjust=set_formats), "\n".join(map(repr, rows))


def write_json(rng: Random, table: Table) -> tuple[str, str]:
    def iso(day: datetime) -> str:
        return day.isoformat().removesuffix("T00:00:00")

    rows = [dict(zip(table.columns, row, strict=True)) for row in cells_of(rng, table, native)]
    text = "[" + ",\n".join(json.dumps(row, default=iso) for row in rows) + "]"
    return text, text


WRITERS = {"csv": write_csv, "xlsx": write_xlsx, "json": write_json}


def groups(records: Records, key: Callable[[Record], Any]) -> dict[Any, Records]:
    found: dict[Any, Records] = {}
    for record in records:
        found.setdefault(key(record), []).append(record)
    return found


def mean(values: Sequence[Any]) -> Any:
    return sum(values) / Fraction(len(values))


def percentile(values: Sequence[Any], percent: int) -> Any:
    ordered, place = sorted(values), Fraction(percent * (len(values) - 1), 100)
    below, above = ordered[math.floor(place)], ordered[math.ceil(place)]
    return below + (above - below) * (place % 1)


def aggregate(
    selected: str,
    header: list[str],
    figures: Callable[[Records], Sequence[Any]],
    by: str | None = None,
    **rest: Any,
) -> Question:
    """One row of figures, or one for each value of a column."""
    if by is None:
        return Question(f"SELECT {selected} FROM input.t", header, lambda r: [figures(r)], **rest)

    def answer(records: Records) -> Rows:
        found = groups(records, operator.itemgetter(by))
        return [[key, *figures(group)] for key, group in found.items() if key is not None]

    where = " WHERE {code} != ''" if by == "code" else ""
    sql = f"SELECT {{{by}}}, {selected} FROM input.t{where} GROUP BY {{{by}}}"
    return Question(sql, [by, *header], answer, grouped=True, overall=figures, **rest)


def ask_sum(rng: Random) -> tuple[Table, Question]:
    column, by = rng.choice(MEASURES), rng.choice([None, None, "region"])
    table = make_table(rng, [column, by or column])
    if rng.random() < 0.5:
        selected, header = f"sum({{{column}}})", [rng.choice([column, "total"])]
        return table, aggregate(
            selected, header, lambda r: [sum(known(r, column))], by, summed=[column]
        )
    return table, aggregate(
        f"count(*), sum({{{column}}})",
        ["orders", column],
        lambda r: [len(r), sum(known(r, column))],
        by,
        summed=[column],
    )


def ask_count(rng: Random) -> tuple[Table, Question]:
    column = rng.choice([*MEASURES, "rate"])
    table = make_table(rng, [column])
    if rng.random() < 0.2:
        return table, aggregate(f"count({{{column}}})", ["n"], lambda r: [len(known(r, column))])
    sign, holds = rng.choice([(">", operator.gt), (">=", operator.ge), ("<", operator.lt)])
    limit = rng.choice(
        {"rate": ["0.10", "0.25"], "weight": ["20", "50"]}.get(column, ["100", "1000"])
    )

    def answer(records: Records) -> Rows:
        values = [Fraction(str(value)) for value in known(records, column)]
        return [[sum(holds(value, Fraction(limit)) for value in values)]]

    sql = f"SELECT count(*) FROM input.t WHERE {{{column}}} {sign} {limit}"
    return table, Question(sql, ["n"], answer)


def ask_extremes(rng: Random) -> tuple[Table, Question]:
    column = rng.choice([*MEASURES, "rate", "day"])
    return make_table(rng, [column]), aggregate(
        f"min({{{column}}}), max({{{column}}})",
        ["lowest", "highest"],
        lambda r: [min(known(r, column)), max(known(r, column))],
    )


def ask_top(rng: Random) -> tuple[Table, Question]:
    column = rng.choice([*MEASURES, "born", "born"])
    table = make_table(rng, [column])
    while len(set(known(table.records, column))) < len(known(table.records, column)):
        table = make_table(rng, [column])
    count, falling = rng.randint(1, 3), rng.random() < 0.7
    shown = ["firm"] if column == "born" or rng.random() < 0.3 else ["firm", column]

    def answer(records: Records) -> Rows:
        ranked = [record for record in records if record[column] is not None]
        ranked.sort(key=operator.itemgetter(column), reverse=falling)
        return [[record[name] for name in shown] for record in ranked[:count]]

    selected, order = ", ".join(f"{{{name}}}" for name in shown), " DESC" if falling else ""
    sql = f"SELECT {selected} FROM input.t ORDER BY {{{column}}}{order} LIMIT {count}"
    return table, Question(sql, shown, answer)


def ask_listing(rng: Random) -> tuple[Table, Question]:
    column = rng.choice(MEASURES)
    return make_table(rng, [column]), Question(
        f"SELECT {{firm}}, {{{column}}} FROM input.t WHERE {{{column}}} > 0",
        ["firm", column],
        lambda records: [[r["firm"], r[column]] for r in records if (r[column] or 0) > 0],
        grouped=True,
    )


def ask_averages(rng: Random) -> tuple[Table, Question]:
    columns = rng.sample(["amount", "litres", "weight", "rate"], rng.randint(1, 2))
    by = "region" if len(columns) == 2 else None
    return make_table(rng, [*columns, by or columns[0]]), aggregate(
        ", ".join(f"avg({{{column}}})" for column in columns),
        [f"avg_{column}" for column in columns],
        lambda r: [mean(known(r, column)) for column in columns],
        by,
        summed=columns,
        places=(None, 2, 4),
    )


def ask_ratio(rng: Random) -> tuple[Table, Question]:
    part, by = rng.choice(["faults", "faults", "litres"]), rng.choice([None, "region"])
    return make_table(rng, [part, "made", by or part]), aggregate(
        f"1.0 * sum({{{part}}}) / sum({{made}})",
        ["rate"],
        lambda r: [sum(known(r, part)) / Fraction(sum(known(r, "made")))],
        by,
        summed=[part],
        places=(None, 2, 4),
    )


def ask_codes(rng: Random) -> tuple[Table, Question]:
    table = make_table(rng, ["code", "region"] if rng.random() < 0.4 else ["code"])
    code = rng.choice(known(table.records, "code"))
    distinct = aggregate(
        "count(DISTINCT {code})",
        ["codes"],
        lambda r: [len(set(known(r, "code")))],
        "region" if "region" in table.columns else None,
    )
    matching = Question(
        f"SELECT count(*) FROM input.t WHERE {{code}} = '{code}'",
        ["n"],
        lambda r: [[known(r, "code").count(code)]],
    )
    each = aggregate("count(*)", ["n"], lambda r: [len(r)], "code")
    each.overall = lambda r: [len(known(r, "code"))]
    return table, rng.choice([distinct, matching, each])


def ask_statistic(rng: Random) -> tuple[Table, Question]:
    column, by = rng.choice(MEASURES), rng.choice([None, None, "region"])
    percent = rng.choice([25, 75, 90])
    name, call, function = rng.choice(
        [
            ("median", "median({})", lambda values: percentile(values, 50)),
            ("stddev", "stddev_samp({})", statistics.stdev),
            (f"p{percent}", f"percentile({{}}, {percent})", lambda v: percentile(v, percent)),
        ]
    )
    question = aggregate(
        call.format(f"{{{column}}}"),
        [name],
        lambda r: [function(known(r, column))],
        by,
        summed=[column],
        places=(None, 2, 4),
    )
    question.overall = None
    return make_table(rng, [column, by or column]), question


def ask_period(rng: Random) -> tuple[Table, Question]:
    table = make_table(rng, ["day"])
    first, last = sorted(day.date() for day in rng.sample(known(table.records, "day"), 2))
    day = "date({day})" if table.timed and rng.random() < 0.7 else "{day}"
    condition = f"BETWEEN '{first}' AND '{last}'"
    if rng.random() < 0.4:
        first, condition = date.min, f"<= '{last}'"

    def until(end: date) -> Callable[[Records], Rows]:
        return lambda r: [[sum(first <= day.date() <= end for day in known(r, "day"))]]

    question = Question(f"SELECT count(*) FROM input.t WHERE {day} {condition}", ["n"], until(last))
    if table.timed and day == "{day}":
        question.literally = until(last - timedelta(1))
    return table, question


def ask_months(rng: Random) -> tuple[Table, Question]:
    def answer(records: Records) -> Rows:
        months = [f"{day:%Y-%m}" for day in known(records, "day")]
        return [[month, months.count(month)] for month in dict.fromkeys(months)]

    sql = "SELECT strftime('%Y-%m', {day}), count(*) FROM input.t WHERE {day} != '' GROUP BY 1"
    return make_table(rng, ["day"]), Question(sql, ["month", "n"], answer, grouped=True)


QUESTIONS = [
    *(ask_sum, ask_sum, ask_sum, ask_count, ask_count, ask_extremes, ask_top, ask_top, ask_listing),
    *(ask_averages, ask_averages, ask_ratio, ask_codes, ask_codes, ask_statistic, ask_statistic),
    *(ask_period, ask_months),
]


def changed(records: Records, columns: Sequence[str], change: Callable[[Any], Any]) -> Records:
    return [
        {**record, **{c: change(record[c]) for c in columns if record[c] is not None}}
        for record in records
    ]


def filled(records: Records, number: int, day: datetime) -> Records:
    blanks = {**dict.fromkeys([*MEASURES, "rate"], number), "day": day}
    return [{**r, **{c: v for c, v in blanks.items() if r[c] is None}} for r in records]


def merge_code(code: str) -> str:
    return code.replace(".", "") if code.count(".") > 1 else f"{float(code):g}"


def swap_day_and_month(day: datetime) -> datetime:
    return day.replace(month=day.day, day=day.month) if day.day <= 12 else day


def misreadings(table: Table, question: Question) -> Iterator[tuple[str, Records]]:
    records = table.records
    yield "blanks as 0", filled(records, 0, datetime(1970, 1, 1))
    # Such code counts a blank or ranks it first, but has no figure to show for it.
    if question.header in (["n"], ["firm"]):
        yield "blanks as large", filled(records, 10**9, datetime(9999, 1, 1))
    yield "a blank as a code", [{**record, "code": record["code"] or ""} for record in records]
    # Among groups it would only add a row labelled as a total, which is no mistake.
    if not question.grouped:
        yield "totals counted in", table.lines
    yield "a firm called Total dropped", [r for r in records if r["firm"].lower() != "total"]
    yield (
        "thousands as decimals",
        changed(records, ["litres", "made"], lambda n: Fraction(n, 1000) if n >= 1000 else n),
    )
    yield "decimals as thousands", changed(records, ["weight"], lambda n: n * 1000)
    yield "day and month swapped", changed(records, ["day", "born"], swap_day_and_month)
    yield (
        "the wrong century",
        changed(records, ["born"], lambda d: d.replace(d.year + 100) if d.year < 1969 else d),
    )
    yield "codes merged", changed(records, ["code"], merge_code)
    if not table.header:
        yield "the first row as a header", records[1:]


def is_number(cell: object) -> bool:
    return isinstance(cell, (int, float, Fraction))


def slips(rng: Random, truth: Rows) -> Iterator[tuple[str, Rows]]:
    """Mistakes that are made after the file was read rightly."""
    first, *others = rng.sample(list(truth), len(truth))
    if is_number(first[-1]):
        name, step = ("one off", 1) if type(first[-1]) is int else ("a cent off", Fraction(1, 100))
        yield name, [[*first[:-1], first[-1] + rng.choice([-step, step])], *others]
        if 0 < first[-1] < 0.005:
            yield "0 for a tiny rate", [[*row[:-1], rng.choice([0, 0.0])] for row in truth]
    yield "a row doubled", [first, *others, first]
    if others:
        yield "a row missing", others
        second, *rest = others
        yield "labels swapped", [[first[0], *second[1:]], [second[0], *first[1:]], *rest]


def as_code_sees(records: Records) -> Records:
    return [{column: native(column, value) for column, value in r.items()} for r in records]


def printed(rng: Random, rows: Rows, question: Question) -> list[list[str]]:
    """Rounding leaves each number two significant digits at least."""
    sizes = [abs(cell) for row in rows for cell in row if is_number(cell) and cell]
    smallest = min(sizes, default=1)
    places = rng.choice([p for p in question.places if p is None or smallest * 10**p >= 10])
    padded = rng.random() < 0.5

    def text(cell: Any) -> str:
        if isinstance(cell, datetime):
            return str(cell).removesuffix(" 00:00:00")
        if isinstance(cell, (str, int)):
            return str(cell)
        if places is None:
            return str(float(cell))
        return f"{float(cell):.{places}f}" if padded else str(round(float(cell), places))

    return [[text(cell) for cell in row] for row in rows]


def could_be(text: str, cell: Any) -> bool:
    """Generous, so that what it refuses is wrong beyond dispute."""
    if not is_number(cell):
        return text == str(cell).removesuffix(" 00:00:00")
    number = Decimal(text)
    if not number:
        return not cell
    places = max(2, -int(number.normalize().as_tuple().exponent))
    margin = max(Fraction(6, 10 ** (places + 1)), abs(Fraction(cell)) / 10**9)
    return abs(Fraction(number) - Fraction(cell)) <= margin


def agrees(rows: Rows, truth: Rows) -> bool:
    """Where there are several true rows, each has a label of its own."""
    return len(rows) == len(truth) and all(
        any(all(map(could_be, row, true_row)) for row in rows) for true_row in truth
    )


def right_output(rng: Random, table: Table, question: Question, truth: Rows) -> Rows:
    records = as_code_sees(table.records)
    rows = rng.sample(list(question.answer(records)), len(truth))
    if question.overall and rng.random() < 0.3:
        rows.append(["Total", *question.overall(records)])
    output = printed(rng, rows, question)
    assert agrees(output[: len(truth)], truth), (output, truth)
    return output


def wrong_output(rng: Random, table: Table, question: Question, truth: Rows) -> tuple[str, Rows]:
    """Mostly what a misreading gives, since the reader could share that."""
    arguable = [truth, question.literally(table.records)] if question.literally else [truth]
    misread = []
    for mistake, records in misreadings(table, question):
        try:
            misread.append((mistake, question.answer(records)))
        except statistics.StatisticsError:
            continue
    slipped = list(slips(rng, truth))
    rng.shuffle(misread)
    rng.shuffle(slipped)
    # Few answers are tiny, so those that are get that mistake first.
    slipped.sort(key=lambda slip: slip[0] != "0 for a tiny rate")
    chance = 0.4 if slipped[0][0] == "0 for a tiny rate" else 0.75
    for mistake, rows in misread + slipped if rng.random() < chance else slipped + misread:
        output = printed(rng, rows, question)
        if not any(agrees(output, answer) for answer in arguable):
            return mistake, output
    raise AssertionError("a doubled row is always wrong")


def make_cases(rng: Random) -> list[Case]:
    """One file and one query, with a right output and with a wrong one."""
    table, question = rng.choice(QUESTIONS)(rng)
    content, shown = WRITERS[table.extension](rng, table)
    query: Json = {"actual": "SELECT * FROM output.out", "expected": table.sql(question.sql)}
    if any(record[column] is None for record in table.records for column in question.summed):
        query["skip_blanks"] = True
    truth = question.answer(table.records)
    right = None, right_output(rng, table, question, truth)
    name = f"t.{table.extension}"
    return [
        Case(name, content, shown, query, delimited([question.header, *rows]), mistake)
        for mistake, rows in (right, wrong_output(rng, table, question, truth))
    ]
