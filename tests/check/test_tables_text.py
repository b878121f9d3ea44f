"""Delimited text and JSON, as people and programs save them."""

from __future__ import annotations

import json
from decimal import Decimal as D

import pytest

from harness import Json, Service
from table_files import Case, assert_read, check, delimited, details, refusal

ORDERS = [
    ["id", "day", "item", "amount"],
    ["007", "2025-03-14", "Café crème", D("1234.50")],
    ["012", "2025-04-02", "tea, green", D("80.00")],
    ["103", "2025-11-23", "two\nlines", D("-5.25")],
]
CLEAN = delimited(ORDERS)
BODY = delimited(ORDERS[1:])
HEAD = "id,day,item,amount\n"
PAIRS = [["item", "amount"], ["a", 10], ["b", 25]]
TWO = delimited(PAIRS)


def column(
    cells: list[str], values: list[object], delimiter: str = ",", **settings: object
) -> Case:
    written = [["key", "v"], *([f"k{i}", cell] for i, cell in enumerate(cells))]
    table = [["v"], *([value] for value in values)]
    return Case(delimited(written, delimiter=delimiter), table, settings=settings)


def short(word: str, encoding: str) -> Case:
    table = [["name", "n"], [word, 1]]
    return Case(delimited(table).encode(encoding), table, settings={"encoding": encoding})


SAME_AS_CLEAN: dict[str, str | bytes] = {
    "clean": CLEAN,
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-32")},
    "utf-16-be": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "cr-cr-lf": delimited(ORDERS, lineterminator="\r\r\n"),
    "no-final-newline": CLEAN.rstrip(),
    "dos-end": CLEAN + "\x1a",
    "semicolons": delimited(ORDERS, delimiter=";"),
    "tabs": delimited(ORDERS, delimiter="\t"),
    "bars": delimited(ORDERS, delimiter="|"),
    "unicode-text": delimited(ORDERS, delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "sep-line": "\ufeffsep=^\r\n" + delimited(ORDERS, delimiter="^"),
    "all-quoted": delimited(ORDERS, quoting=1),
    "trailing-delimiters": delimited([[*row, ""] for row in ORDERS]),
    "margin": delimited([["", *row] for row in ORDERS]),
    "title": "Orders\n" + CLEAN,
    "padded-title": "Orders 2025,,,\n,,,\n" + CLEAN,
    "title-with-commas": "Orders, north, 2025\n\n" + delimited(ORDERS, delimiter=";"),
    "title-as-wide-as-the-table": "Orders, north, south, east\n\n" + CLEAN,
    "labelled-preamble": "Account:,12345\nFrom:,2025-01-01\n\n" + CLEAN,
    "comments": "# exported, by hand\n# twice\n" + CLEAN,
    "empty-rows": "\n\n" + HEAD + "\n,,,\n" + BODY + ",,,\n\n \n",
    "header-spelling": " ID ,Day\u00a0,\u3000ITEM,Amount\t\n" + BODY,
    "header-again": delimited([*ORDERS[:2], ORDERS[0], *ORDERS[2:]]),
    "total": CLEAN + "Total,,,1309.25\n",
    "total-in-chinese": CLEAN + "合  计：,,,1309.25\n",
    "total-beside-its-figure": CLEAN + ",,TOTAL,1309.25\n",
    "total-with-no-label": CLEAN + ",,,1309.25\n",
    "total-with-a-count": CLEAN + "Total,,3 items,1309.25\n",
    "total-with-a-currency": CLEAN + "Total,,EUR,1309.25\n",
    "total-and-note": CLEAN + "\nGrand Total,,,1309.25\n\nSource: the till\n",
    "total-in-a-phrase": CLEAN + "合计金额,,,1309.25\n",
    "total-as-a-name": CLEAN + "TOTAL_PAID,,,1309.25\n",
    "total-of-a-spreadsheet": CLEAN + "Γενικό Άθροισμα,,,1309.25\n",
    "total-in-capitals": CLEAN + "ОБЩИЙ ИТОГ,,,1309.25\n",
    "total-with-no-figure": CLEAN + "Yhteensä,,,\n",
    "total-on-top": HEAD + "Total,,,1309.25\n" + BODY,
    "total-of-rounded-rows": CLEAN + "Total,,,1309.26\n",
    "footnotes": CLEAN + "\n* provisional\nAll amounts are net of tax and of returns\n",
    "fenced": f"```csv\n{CLEAN}```\n",
    "short-total": CLEAN + "Total,1309.25\n",
    "subtotals": delimited(
        [*ORDERS[:3], ["Subtotal", "", "", "1314.50"], ORDERS[3], ["Total", "", "", "1309.25"]]
    ),
}

MONEY = [D("1234.5"), D("-0.75")]
DAYS = ["2025-03-04", "2025-12-31"]
READABLE: dict[str, Case] = {
    **{name: Case(content, ORDERS) for name, content in SAME_AS_CLEAN.items()},
    "a-mark-overrules-the-setting": Case(
        CLEAN.encode("utf-16"), ORDERS, settings={"encoding": "gbk"}
    ),
    "decimal-commas": column(["1234,5", "-0,75"], MONEY, ";"),
    "quoted-decimal-commas": column(["1234,5", "-0,75"], MONEY),
    "one-column-of-decimal-commas": Case("v\n1234,5\n-0,75\n", [["v"], *zip(MONEY, strict=True)]),
    "thousands": column(["1,234.50", "-0.75"], MONEY),
    "german-thousands": column(["1.234,50 €", "-0,75 €"], MONEY, ";"),
    "french-thousands": column(["1\u202f234,50", "\u22120,75"], MONEY, ";"),
    "swiss-thousands": column(["CHF 1'234.50", "CHF -0.75"], MONEY),
    "indian-thousands": column(["₹12,34,567"], [1234567]),
    "accounting": column([" $ 1,234.50 ", " $ (0.75)"], MONEY),
    "accounting-zero": column([" $ 1,234.50 ", " $ -   "], [MONEY[0], 0]),
    "yuan": column(["¥1,234.5", "-0.75元"], MONEY),
    "trailing-minus": column(["1234.50", "0.75-"], MONEY),
    "percentages": column(["12.5%", "3 %"], [D("0.125"), D("0.03")]),
    "exponents": column(["1.2345E+3", "-7.5e-01"], MONEY),
    "a-later-cell-tells-the-mark": column(["1,234", "1,5"], [D("1.234"), D("1.5")], ";"),
    "another-column-tells-the-mark": Case("a;b\n1.234;2,5\n750;1\n", [["a"], [1234], [750]]),
    "three-decimals": column(["1.234", "2.500"], [D("1.234"), D("2.5")]),
    "a-point-and-no-decimals": column(["3504.", "12.5"], [3504, D("12.5")]),
    "whole-amounts": column(["1.200,- €", "80,50 €"], [1200, D("80.5")], ";"),
    "rupiah": column(["Rp 900", "Rp 1.250"], [900, 1250]),
    "crowns": column(["1 234,50 Kč", "-0,75 Kč"], MONEY, ";"),
    "rand": column(["R 1,234.50", "-R0.75"], MONEY),
    "dollars-two-ways": column(["US$1,234.50", "-$0.75"], MONEY),
    "arabic-digits": column(["١٬٢٣٤٫٥", "-٠٫٧٥"], MONEY),
    "wide-digits": column(["１２３４．５"], MONEY[:1]),
    "quarters-are-no-quetzals": column(["Q1", "Q2"], ["Q1", "Q2"]),
    "addresses": column(
        ["192.168.100.200", "172.116.254.101"], ["192.168.100.200", "172.116.254.101"]
    ),
    "avogadro": column(["6.02E+53", "1e-7"], [6.02e53, 1e-7]),
    "short-rows": Case(
        "a,b,c\nx,1,2\ny,3\nz,4\nw,5", [["b", "c"], [1, 2], [3, ""], [4, ""], [5, ""]]
    ),
    "short-rows-with-decimal-commas": Case(
        "a;b;c\nx;1,5\ny;3,5\n", [["b"], [D("1.5")], [D("3.5")]]
    ),
    "commas-in-the-title-and-in-numbers": Case(
        "Sales, May\na|b\nx|1,5 €\ny|3,5 €\n", [["b"], [D("1.5")], [D("3.5")]]
    ),
    "lists-in-each-column": Case("a,b\n1;2,3;4\nx;y,z;w\n", [["a"], ["1;2"], ["x;y"]]),
    "a-skipped-line-above-the-header": Case("x,y\n" + TWO, PAIRS, settings={"skip_lines": [1]}),
    "bars-in-a-column": Case("n,tags\n1,a|b\n2,c|d\n", [["n", "tags"], [1, "a|b"], [2, "c|d"]]),
    "sparse-rows-are-no-header": Case(
        "a,n,c\nx,1,\ny,,\nz,,late\nw,2,7\n", [["a"], ["x"], ["y"], ["z"], ["w"]]
    ),
    "a-shop-called-total": Case("a,n\nAldi,30\nTotal Wine,52\nLidl,4\n", [["n"], [30], [52], [4]]),
    "labels-with-colons": Case("q,a\nName:,Bob\nCity:,Rome\n", [["a"], ["Bob"], ["Rome"]]),
    "units-in-a-header": Case(
        ",2024,2024,2025,2025\n,H1,H2,H1,H2\nland,EUR,EUR,EUR,EUR\nN,1,2,3,4\n",
        [["land", "2025 H1 EUR"], ["N", 3]],
    ),
    "marks-are-no-names": Case(
        "a,b,c\nx,1,p\ny,n/a,q\nz,2,r\n", [["a", "b"], ["x", 1], ["y", ""], ["z", 2]]
    ),
    "total-before-its-label": Case("n,firm\n10,a\n25,b\n35,Total\n", [["n"], [10], [25]]),
    "row-names-of-r": Case('"item","amount"\n"1","a",10\n"2","b",25\n', PAIRS),
    "unnamed-column": Case(
        "n,v,\nAnn,ill,late\nBo,7,\n", [["n", "column3"], ["Ann", "late"], ["Bo", ""]]
    ),
    "one-column-with-commas": Case("name\nCher\nLee, Ann\n", [["name"], ["Cher"], ["Lee, Ann"]]),
    "three-row-header": Case(
        "item,2024,,,,2025,,,\n,H1,,H2,,H1,,H2,\n,n,v,n,v,n,v,n,v\na,1,2,3,4,5,6,7,8\n",
        [["item", "2024 H1 n", "2024 H2 v", "2025 H1 v"], ["a", 1, 4, 6]],
    ),
    "columns-of-pandas": Case(
        ",n,n,v,v\n,min,max,min,max\nitem,,,,\na,1,2,3,4\n",
        [["item", "n max", "v min"], ["a", 2, 3]],
    ),
    "a-total-with-an-unknown-label": Case(
        "land,n\nAy,12003\nBe,80\nCe,45\nWorld,12128\n", [["n"], [12003], [80], [45]]
    ),
    "a-series-is-no-total": Case(
        "name,n\nAnn,100\nBob,200\nCyd,300\n", [["n"], [100], [200], [300]]
    ),
    "a-total-that-counts-a-firm": Case(
        "firm,n\nShell,10\nTotal,7\nEsso,25\nTotal,42\n", [["n"], [10], [7], [25]]
    ),
    "json-with-nan": Case(
        '[{"a": "NaN \\" NaN", "n": NaN}, {"a": "b", "n": 1}]',
        [["a", "n"], ['NaN " NaN', ""], ["b", 1]],
        "json",
    ),
    "blank-and-absent": column(["1", "", "N/A"], [1, "", "N/A"]),
    **{
        f"dates-{cells[0]}": column(cells, DAYS)
        for cells in (
            ["2025/3/4", "2025/12/31"],
            ["04/03/2025", "31/12/2025"],
            ["3/4/25", "12/31/25"],
            ["04.03.2025", "31.12.2025"],
            ["4-Mar-25", "31-Dec-25"],
            ["March 4th, 2025", "Wed, 31 Dec 2025"],
            ["4. März 2025", "31. Dezember 2025"],
            ["4 mars 2025", "mer. 31 déc. 2025"],
            ["4 de marzo de 2025", "31 de diciembre de 2025"],
            ["4 марта 2025 г.", "31 декабря 2025 г."],
            ["2025. március 4.", "2025. 12. 31."],
            ["2025년 3월 4일", "2025년 12월 31일"],
            ["2025年3月4日", "2025年12月31日"],
            ["2025-03-04 00:00:00", "2025-12-31T00:00"],
        )
    },
    "november-in-poland": column(
        ["4 listopada 2025", "4 marca 2025"], ["2025-11-04", "2025-03-04"]
    ),
    "october-in-croatia": column(
        ["4. listopada 2025.", "4. ožujka 2025."], ["2025-10-04", "2025-03-04"]
    ),
    "short-years-that-stay": column(["13/01/25", "28/01/25"], ["2025-01-13", "2025-01-28"]),
    "packed-dates": Case("date,n\n20250304,1\n", [["date"], ["2025-03-04"]]),
    "times": column(["3/14/2025 9:30 PM"], ["2025-03-14 21:30:00"]),
    "versions": column(["1.2.10", "1.10.11"], ["1.2.10", "1.10.11"]),
    "leading-zeros": column(["10", "007"], ["10", "007"]),
    "19-digits": column(["9876543210987654321"], ["9876543210987654321"]),
    "19-digits-among-few": column(["9876543210987654321", "5"], ["9876543210987654321", "5"]),
    "ids-padded-with-a-tab": column(["\t007", "012\t"], ["007", "012"]),
    "ids-as-formulas": Case('v,n\n="007",1\n"=""12""",2\n', [["v"], ["007"], ["12"]]),
    "phone-numbers": column(["+4915112345678"], ["+4915112345678"]),
    "codes": column(["1.10", "1.1", "2a", "2b", "x"], ["1.10", "1.1", "2a", "2b", "x"]),
    "inches": Case('item,n\n5" pipe,1\n', [["item", "n"], ['5" pipe', 1]]),
    "years-as-names": Case("item,2024,2025\na,1,2\n", [["item", "2024", "2025"], ["a", 1, 2]]),
    "no-header": Case("a,10\nb,25\n", [["column1", "column2"], *PAIRS[1:]]),
    "index-of-pandas": Case(",item,amount\n0,a,10\n1,b,25\n", PAIRS),
    "few-names": Case("a,,,d\n1,2,3,4\n5,6,7,8\n", [["a", "column2", "d"], [1, 2, 4], [5, 6, 8]]),
    "cr-cr-lf-is-no-gap": Case("a,n\r\r\nx,1\r\r\ny,\r\r\n", [["a", "n"], ["x", 1], ["y", ""]]),
    "note-after-a-gap": Case("item,amount\r\na,10\r\nb,25\r\n\r\nDraft only.,\r\n", PAIRS),
    "json-values-like-their-keys": Case('[{"a": "a", "b": "b"}]', [["a", "b"]] * 2, "json"),
    "same-name-twice": Case("n,N\n1,2\n", [["n", "N_2"], [1, 2]]),
    "title-above-one-column": Case("Sales report\n\namount\n10\n25\n", [["amount"], [10], [25]]),
    "title-above-words": Case(
        "Staff\n\nname,city\nAnn,Oslo\n", [["name", "city"], ["Ann", "Oslo"]]
    ),
    "a-firm-named-total-at-the-foot": Case(
        "firm,land,n\nShell,UK,5\nTotal,FR,7\n", [["firm", "n"], ["Shell", 5], ["Total", 7]]
    ),
    "a-last-row-named-max": Case(
        "name,n\nAnn,1\n,4\nMax,2\n", [["name", "n"], ["Ann", 1], ["", 4], ["Max", 2]]
    ),
    "a-last-row-with-only-a-name": Case(
        "name,n\nAnn,1\n,4\nBob,\n", [["name", "n"], ["Ann", 1], ["", 4], ["Bob", ""]]
    ),
    "an-unnamed-last-row": Case(
        "item,qty,amount\na,1,10\nb,1,25\n,2,8\n", [["amount"], [10], [25], [8]]
    ),
    "total-among-metrics": Case("metric,v\nrows,2\ntotal,35\n", [["v"], [2], [35]]),
    "total-of-one-column": Case("amount\n10\n25\n35\n", [["amount"], [10], [25], [35]]),
    "json": Case('[{"item": "a", "amount": 10},\n{"amount": 25, "item": "b"}]', PAIRS, "json"),
    "json-wrapped": Case(
        '{"count": 2, "data": [{"item": "a", "amount": 10}, {"item": "b", "amount": 25}]}',
        PAIRS,
        "json",
    ),
    "json-of-lists": Case(json.dumps(PAIRS), PAIRS, "json"),
    "json-in-utf-16": Case(json.dumps(PAIRS).encode("utf-16"), PAIRS, "json"),
    "json-nested": Case(
        '[{"to": {"city": "Oslo"}, "n": null}, {"late": true, "n": 1.234}]',
        [["to.city", "n", "late"], ["Oslo", "", ""], ["", D("1.234"), "true"]],
        "json",
    ),
    "json-ids": Case(
        '[{"a": 9876543210987654321, "b": "007"}]',
        [["a", "b"], ["9876543210987654321", "007"]],
        "json",
    ),
    "json-last-record-is-sparse": Case(
        '[{"a": "x", "b": 1}, {"a": null, "b": null}, {"a": "y"}]',
        [["a", "b"], ["x", 1], ["", ""], ["y", ""]],
        "json",
    ),
    "jsonl": Case(
        '\ufeff{"item": "a", "amount": 10}\r\n\r\n{"item": "b", "amount": 25}', PAIRS, "jsonl"
    ),
    "jsonl-of-one-list": Case('{"n": 1, "of": [{"a": 2}]}\n', [["n"], [1]], "jsonl"),
}


@pytest.mark.parametrize("name", READABLE)
def test_the_table_is_read(warm: Service, name: str) -> None:
    assert_read(warm, READABLE[name])


@pytest.mark.parametrize(
    "table",
    [PAIRS[:2], [PAIRS[0], *PAIRS[:0:-1]], [*PAIRS[:2], ["b", "25"]], [["gone"], ["a"], ["b"]]],
)
def test_another_table_does_not_pass(warm: Service, table: list[list[object]]) -> None:
    with pytest.raises(AssertionError):
        assert_read(warm, Case(TWO, table))


@pytest.mark.parametrize(("word", "encoding"), [("Müller", "cp1252"), ("北京", "gbk")])
def test_text_is_utf8_to_its_last_line(warm: Service, word: str, encoding: str) -> None:
    text = "name,n\n" + f"{'x' * 100},1\n" * 11000 + f"{word},2\n"
    query = {
        "name": "last",
        "actual": "SELECT name FROM input.t WHERE n = 2",
        "expected": f"SELECT '{word}'",
    }
    content = text.encode(encoding)
    assert "line 11002 is not valid utf-8" in refusal(warm, Case(content))
    result = check(warm, Case(content, settings={"encoding": encoding}), {"queries": [query]})
    assert result["outcome"] == "ok", details(result)


# Each is refused with these words, until it has its settings.
SETTLED: dict[str, tuple[Case, list[str]]] = {
    "thousands": (column(["5", "1,234"], [5, 1234], decimal_mark="."), ['"1,234" on line 3']),
    "fraction": (column(["1,234"], [D("1.234")], decimal_mark=","), ["ambiguous", "line 2"]),
    "point-among-semicolons": (column(["1.234"], [1234], ";", decimal_mark=","), ["line 2"]),
    "day-first": (column(["03/04/2025"], ["2025-04-03"], date_order="dmy"), ["line 2", "month"]),
    "month-first": (column(["03/04/2025"], ["2025-03-04"], date_order="mdy"), ['"03/04/2025"']),
    "year-first": (column(["11/03/04"], ["2011-03-04"], date_order="ymd"), ["line 2"]),
    "thousands-beside-units": (
        column(["12.500", "750"], [12500, 750], decimal_mark=","),
        ['"12.500" on line 2'],
    ),
    "degrees-beside-commas": (
        Case("a;b\n48.137;2,5\n", [["a"], [D("48.137")]], settings={"decimal_mark": "."}),
        ['"48.137" on line 2'],
    ),
    "codes": (column(["1.1", "1.10"], ["1.1", "1.10"], text_columns=["V"]), ['"1.10" on line 3']),
    "prices-like-codes": (column(["1.5", "1.50"], [1.5, 1.5], decimal_mark="."), ["line 3"]),
    "century": (column(["31/12/65"], ["1965-12-31"], pivot_year=1930), ['"31/12/65" on line 2']),
    "year-or-day-first": (column(["25/03/14"], ["2025-03-14"], date_order="ymd"), ["line 2"]),
    "a-firm-named-total": (
        Case(TWO + "Total,7\n", [*PAIRS, ["Total", 7]], settings={"keep_totals": True}),
        ["line 4 is labelled as a total"],
    ),
    "a-total-that-is-no-sum": (
        Case(TWO + "Total,30\n", PAIRS, settings={"skip_lines": [4]}),
        ["line 4"],
    ),
    "a-total-among-categories": (
        Case(
            "town,sex,n\nA,f,1\nA,m,2\nA,Total,3\nB,f,4\n",
            [["n"], [1], [2], [4]],
            settings={"skip_lines": [4]},
        ),
        ["line 4"],
    ),
    "a-sum-on-top": (
        Case(
            "land,n\nWorld,245\nAy,120\nBe,125\n",
            [["n"], [120], [125]],
            settings={"skip_lines": [2]},
        ),
        ["line 2 may be a total"],
    ),
    "units": (
        Case("item,amount\n,EUR\na,10\nb,25\n", PAIRS, settings={"skip_lines": [2]}),
        ["line 2"],
    ),
    "a-note-or-a-row": (
        Case(TWO + "\nAnn Lee,\n", [*PAIRS, ["Ann Lee", ""]], settings={"keep_lines": [5]}),
        ["line 5 may be a note"],
    ),
    "a-header-of-numbers": (
        Case("1,2,3\n7,5,9\n", [["column2"], [2], [5]], settings={"header_line": 0}),
        ["line 1 may be the header"],
    ),
    "cut-off": (
        Case('a,b,c\r\n"x\r\ny",1,2\r\nz,3', [["b"], [1], [3]], settings={"pad_rows": True}),
        ["line 4 has 2 cells"],
    ),
    "rare-delimiter": (
        Case("a,z:b\nx,y:1\nw,v,u:2\n", [["b"], [1], [2]], settings={"delimiter": ":"}),
        ["line 3 has 3 cells"],
    ),
    **{
        encoding: (short(word, encoding), ["line 2 is not valid utf-8", "windows-1252", "gbk"])
        for encoding, word in (
            ("cp1252", "Größe"),
            ("cp1250", "Žďár"),
            ("cp866", "Привет"),
            ("gb18030", "北京𠮷野家"),
            ("shift_jis", "コーヒー"),
            ("cp949", "서울"),
        )
    },
    "utf-16-with-no-mark": (short("é", "utf-16-le"), ["line 1 has zero bytes"]),
}


@pytest.mark.parametrize("name", SETTLED)
def test_a_doubt_names_the_setting_that_settles_it(warm: Service, name: str) -> None:
    case, words = SETTLED[name]
    message = refusal(warm, Case(case.content))
    for word in (*words, *case.settings):
        assert word in message
    assert_read(warm, case)


OVERRULED = {
    "keep_totals": Case(
        TWO + "Total,35\n", [*PAIRS, ["Total", 35]], settings={"keep_totals": True}
    ),
    "header_line": Case("x,y\n" + TWO, PAIRS, settings={"header_line": 2}),
    "no-header": Case("a,b\n", [["column2"], ["b"]], settings={"header_line": 0}),
    "encoding": Case(
        "v\n北京\n".encode("gbk"), [["v"], ["±±¾©"]], settings={"encoding": "latin-1"}
    ),
}


@pytest.mark.smoke
@pytest.mark.parametrize("name", OVERRULED)
def test_a_setting_overrules_the_reader(warm: Service, name: str) -> None:
    assert_read(warm, OVERRULED[name])


BROKEN: dict[str, tuple[Case, list[str]]] = {
    "empty": (Case(""), ["empty"]),
    "only-blanks": (Case(",,\n\n"), ["empty"]),
    "html": (Case("<!DOCTYPE html><p>Sign in"), ["HTML"]),
    "xls": (Case(b"\xd0\xcf\x11\xe0" + bytes(60)), ["python-calamine says"]),
    "open-quote": (Case('a,b\n1,2\n3,"x\n4,y\n'), ["line 3", "quote"]),
    "quote-closed-rows-later": (Case('a,b\n1,"x\n2,y\n3,"z"\n'), ["line 2", "quote"]),
    "long-line": (Case(TWO + "c,1,234\n"), ["line 4 has 3 cells", "quote"]),
    "cut-off": (Case(CLEAN + "104,2025-1"), ["line 6 has 2 cells", "cut off"]),
    "cut-off-after-a-short-row": (Case("a,b,c\n1,500\n2,600,x\n3,7"), ["line 4", "cut off"]),
    "zero-bytes": (Case(CLEAN + "\0\0\0\0"), ["line 6", "zero bytes"]),
    "two-encodings": (Case("a\né\nü\nö\n".encode() + b"\xe9\n"), ["line 5", "encoding"]),
    "wrong-encoding": (
        Case(b"a,b\r1,2\r\xe9,3\r", settings={"encoding": "utf-8"}),
        ["line 3", "not valid utf-8"],
    ),
    "two-marks": (column(["1.5", "2,5"], []), ["line 2", "line 3", "decimal_mark"]),
    "wrong-mark": (column(["1.5"], [], decimal_mark=","), ["line 2", "decimal_mark"]),
    "two-currencies": (column(["$5", "€5"], []), ["currencies", "line 3"]),
    "two-dollars": (column(["US$5", "$5", "HK$5"], []), ["currencies", "line 4"]),
    "a-month-of-two-languages": (column(["4 listopada 2025"], []), ["differs by language"]),
    "two-orders": (column(["13/01/2025", "01/13/2025"], []), ["line 2", "line 3", "date_order"]),
    "wrong-order": (column(["13/01/2025"], [], date_order="mdy"), ["line 2", "date_order"]),
    "not-year-first": (column(["13/01/2025"], [], date_order="ymd"), ["line 2", "date_order"]),
    "no-such-line": (Case(TWO, settings={"header_line": 9}), ["header_line is 9"]),
    "json-cut-off": (Case('[{"a": 1},\n{"a":', extension="json"), ["line 2", "not valid JSON"]),
    "jsonl": (Case('{"a": 1}\n{"a": 2}\n{a: 3}\n', extension="jsonl"), ["line 3", "JSON"]),
    "json-too-deep": (Case("[" * 5000, extension="json"), ["nested too deeply"]),
    "too-wide": (Case("a," * 2500 + "\n"), ["more than 2000 columns"]),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_file_is_refused_with_its_cause(warm: Service, name: str) -> None:
    case, words = BROKEN[name]
    message = refusal(warm, case)
    for word in words:
        assert word in message


@pytest.mark.parametrize(
    ("case", "warning"),
    [
        (READABLE["total"], "line 6 is a totals row, and no data; if it is data, set keep_totals"),
        (READABLE["a-firm-named-total-at-the-foot"], "line 3 is labelled as a total"),
        (READABLE["title"], "line 1 is taken for a title; if the header is there, set header_line"),
        (column(["1.23457E+18"], [1234570000000000000]), "has lost its last digits"),
        (READABLE["short-years-that-stay"], "has a year of two digits"),
        (READABLE["three-decimals"], "is read with a decimal mark"),
        (READABLE["short-rows"], "line 3 is short"),
        (READABLE["row-names-of-r"], "the first is taken for the row's name"),
        (Case('{"a": [1, 2]}', [["a"], ["[1, 2]"]], "json"), "one object, and so one row"),
        (READABLE["no-header"], "set header_line"),
        (column(["1", "2", "ill"], [1, 2, "ill"]), '"ill" on line 4 is not a number'),
    ],
)
def test_a_judgement_is_not_made_in_silence(warm: Service, case: Case, warning: str) -> None:
    assert warning in assert_read(warm, case)


def deliver(service: Service, text: str) -> Json:
    code = f"open('output/sums.csv', 'w', encoding='utf-8').write({text!r})"
    return service.run(code, expect={"artifacts": [{"name": "sums.csv", "type": "csv"}]})


@pytest.mark.parametrize(
    ("rows", "right", "wrong", "true_sum"),
    [
        ("item,n\na,0.10\nb,0.20\n", "Total,0.30", "Total,0.31", "0.30"),
        ("商品;金额\na;1,500\nb;2,25\n", "合计;3,75", "合计;1502,25", "3.750"),
    ],
)
def test_the_total_of_an_artifact_must_be_its_sum(
    warm: Service, rows: str, right: str, wrong: str, true_sum: str
) -> None:
    assert deliver(warm, rows + right)["outcome"] == "ok"
    result = deliver(warm, rows + wrong)
    assert result["outcome"] != "ok"
    assert f"its rows add up to {true_sum}" in details(result)
