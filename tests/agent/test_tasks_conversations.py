"""What a model may ask of the user, what a reply settles, and the documents that it may read."""

import base64
import io
import json
import zipfile
from collections.abc import Iterator

import pytest

from fake_model import (
    EXPECT,
    ORDERS,
    PROPOSAL,
    RIGHT,
    WORDING,
    TaskService,
    fenced,
    open_task_service,
    request,
    tool_call,
)
from harness import text_inputs

RULE = "Vouchers are no revenue, zebra."
DAYS = "day,n\n03/04/2025,1\n05/06/2025,2\n"
BEFORE_APRIL = "SELECT count(*) FROM input.a WHERE day < '2025-04-01'"


@pytest.fixture(scope="module")
def task_service(tmp_path_factory: pytest.TempPathFactory) -> Iterator[TaskService]:
    with open_task_service(tmp_path_factory.mktemp("conversations") / "state") as task_service:
        yield task_service


def file(name, data):
    return {"name": name, "base64": base64.b64encode(data).decode()}


def checks(expected, **entry):
    query = {"actual": "SELECT n FROM output.r", "expected": expected}
    inputs = {"inputs": [{"name": "a.csv", **entry}]} if entry else {}
    return {"artifacts": [{"name": "r.csv", "columns": ["n"]}], "queries": [query], **inputs}


def giving(n):
    return fenced(f"open('input/a.csv', 'rb')\nopen('output/r.csv', 'w').write('n\\n{n}\\n')")


def after(task, question, **fields):
    return {
        "parent_task_id": task["task_id"],
        "question": question,
        "inputs": None,
        "expect": None,
        **fields,
    }


DOUBTS = {
    "date": (DAYS.encode(), checks(BEFORE_APRIL), 1, {"date_order": "mdy"}),
    "encoding": (
        "city\nKöln\nUlm\n".encode("cp1252"),
        checks("SELECT count(*) FROM input.a WHERE city = 'Köln'"),
        1,
        {"encoding": "cp1252"},
    ),
    "column": (
        b"id,price\n1,2\n2,5\n",
        checks("SELECT sum(amount) FROM input.a", columns=["id", "amount"]),
        7,
        {"rename": {"price": "amount"}},
    ),
    "blank": (
        b"id,amount\n1,2\n2,\n3,5\n",
        checks("SELECT sum(amount) FROM input.a", not_empty=["amount"]),
        7,
        {"skip_blanks": True},
    ),
}


@pytest.mark.parametrize(
    ("doubt", "reply", "needs_model"),
    [
        ("date", "The dates have the month first.", False),
        ("date", "They are not day first.", True),
        ("date", "Day first is wrong.", True),
        ("encoding", "It is windows-1252.", False),
        ("encoding", "It is from a German Excel.", True),
        ("column", "It is called price now.", False),
        ("column", "It is the second one.", True),
        ("blank", "Leave the blanks out.", False),
        ("blank", "Count what is there.", True),
    ],
)
def test_a_reply_settles_it_for_the_callers_checks_and_for_good(
    task_service, doubt, reply, needs_model
):
    data, expect, n, settings = DOUBTS[doubt]
    task = task_service.ask(inputs=[file("a.csv", data)], expect=expect)
    assert task["status"] == "needs_input"

    reading = [json.dumps({"inputs": [{"name": "a.csv", **settings}]})] * needs_model
    task = task_service.ask(*reading, giving(n), "{{A1}}", **after(task, reply))
    assert (task["answer"], task["verified_by"]) == (str(n), "caller")
    assert task["expect"]["queries"] == expect["queries"]

    task = task_service.ask(giving(n), "{{A1}}", **after(task, "Once more?", expect=expect))
    assert (task["verified_by"], task["settled"][0]["reply"]) == ("caller", reply)
    task = task_service.ask(
        json.dumps({**expect, "inputs": []}), giving(n), "{{A1}}", **after(task, "Again?")
    )
    assert task["verified_by"] == "model"
    assert (
        f"The user replied: {reply}\nEarlier question: Once more?"
        in task_service.model.calls[0].last
    )


def test_a_reply_that_settles_nothing_is_asked_again(task_service):
    task = task_service.ask(inputs=text_inputs({"a.csv": DAYS}), expect=checks(BEFORE_APRIL))
    again = task_service.ask("{}", **after(task, "Day first, or month first."))

    assert (again["status"], again["answer"]) == ("needs_input", task["answer"])
    assert task_service.ask(giving(0), "{{A1}}", **after(again, "dmy"))["verified_by"] == "caller"


def test_the_model_may_quote_the_user_but_not_guess(task_service):
    fields = {
        "inputs": text_inputs({"a.csv": DAYS}),
        "expect": None,
        "context": "We write US dates.",
    }
    made_up = json.dumps(checks(BEFORE_APRIL, date_order="mdy", user_said="the month is first"))
    assert task_service.ask(made_up, **fields)["status"] == "needs_input"

    quoted = json.dumps(checks(BEFORE_APRIL, date_order="mdy", user_said="US dates"))
    task = task_service.ask(quoted, giving(1), "{{A1}}", **fields)
    assert task["assumptions"][0]["text"] == 'the model set date_order to "mdy"'
    assert "date order mdy" in task_service.model.calls[1].last


def test_the_model_settles_a_layout_and_a_follow_up_starts_afresh(task_service):
    shops = "SELECT count(*) FROM input.a"
    inputs = text_inputs({"a.csv": "shop,n\nA,2\nB,5\nTotal,9\n"})
    lines = [json.dumps(checks(shops)), json.dumps(checks(shops, skip_lines=[4]))]
    task = task_service.ask(*lines, giving(2), "{{A1}}", inputs=inputs, expect=None)
    assert (task["verified_by"], task["model_settings"]) == (
        "model",
        [{"name": "a.csv", "skip_lines": [4]}],
    )
    assert "skip_lines" in task_service.model.calls[1].last

    assert task_service.ask(lines[0], lines[0], **after(task, "Again?"))["status"] == "needs_input"


def test_the_model_finds_an_encoding_only_by_looking(task_service):
    data, expect, _, _ = DOUBTS["encoding"]
    guess = json.dumps({**expect, "inputs": [{"name": "a.csv", "encoding": "cp1252"}]})
    fields = {"inputs": [file("a.csv", data)], "expect": None}
    assert "encoding" in task_service.ask(guess, guess, **fields)["answer"]
    assert "encoding" in task_service.ask("{}", **fields)["answer"]

    look = tool_call("header", file="a.csv", encoding="cp1252")
    assert task_service.ask(look, guess, giving(1), "{{A1}}", **fields)["verified_by"] == "model"


def test_a_mean_passes_over_blanks_and_so_does_a_sum_if_the_user_says(task_service):
    fields = {"inputs": [file("a.csv", DOUBTS["blank"][0])], "expect": None}
    mean = json.dumps(checks("SELECT avg(amount) FROM input.a"))
    task = task_service.ask(mean, giving(3.5), "{{A1}}", **fields)
    assert (task["verified_by"], "blank" in task["assumptions"][0]["text"]) == ("model", True)

    total = checks("SELECT sum(amount) FROM input.a")
    lenient = {**total, "queries": [{**total["queries"][0], "skip_blanks": True}]}
    lines = [json.dumps(total), json.dumps(lenient), giving(7), "{{A1}}"]
    assert task_service.ask(*lines, question="The sum, without nulls?", **fields)["answer"] == "7"


def test_a_follow_up_drops_an_input_and_the_context(task_service):
    inputs = text_inputs({"orders.csv": ORDERS, "old.csv": "n\n1\n"})
    task = task_service.ask(RIGHT, WORDING, inputs=inputs, context=RULE)
    assert (task["unread"], task["answer"]) == (["old.csv"], WORDING + "\nNot read: old.csv.")

    for dropping in ({"drop_inputs": ["old.csv"], "context": ""}, {}):
        task = task_service.ask(RIGHT, WORDING, **after(task, "Now?", expect=EXPECT, **dropping))
        assert [entry["name"] for entry in task["inputs"]] == ["orders.csv"]
        assert "zebra" not in task_service.model.sent

    for fields in (
        after(task, "Now?", drop_inputs=["old.csv"]),
        {"drop_inputs": ["old.csv"]},
        {"documents": ["old.csv"]},
    ):
        assert task_service.service.request("POST", "/v1/tasks", request(**fields)).status == 400


def stored(task, *names):
    kept = {entry["name"]: entry["file_id"] for entry in task["inputs"]}
    return [{"name": name, "file_id": kept[name]} for name in names]


def test_a_follow_up_can_inherit_the_conversation_alone(task_service):
    parent = task_service.ask(
        inputs=text_inputs({"a.csv": DAYS, "old.csv": "n\n1\n", "rules.md": RULE}),
        expect={**checks(BEFORE_APRIL), "inputs": [{"name": "a.csv", "delimiter": ","}]},
        context=RULE,
        documents=["rules.md"],
        samples="none",
    )
    assert parent["status"] == "needs_input"

    fields = after(
        parent, "dmy", inherit="conversation", inputs=stored(parent, "a.csv", "rules.md")
    )
    for given, samples in [({}, "none"), ({"samples": "masked"}, "masked")]:
        task = task_service.ask("{}", giving(0), "{{A1}}", **fields, **given)
        assert [entry["name"] for entry in task["inputs"]] == ["a.csv", "rules.md"]
        assert (task["samples"], task["context"], task["documents"]) == (samples, None, [])
        assert task["expect"] == {"inputs": [{"name": "a.csv", "date_order": "dmy"}]}
        assert parent["question"] in task_service.model.sent
        assert "zebra" not in task_service.model.sent

    assert task_service.service.request("POST", "/v1/tasks", request(inherit="some")).status == 400


def test_with_the_conversation_alone_a_permission_holds_for_the_same_stored_file(task_service):
    asking = tool_call("ask_permission", file="orders.csv", column="status", reason="To be sure.")
    parent = task_service.ask(asking)

    for inputs, states in [
        (stored(parent, "orders.csv"), ["granted"]),
        (text_inputs({"orders.csv": ORDERS}), []),
    ]:
        fields = after(parent, "Yes", inherit="conversation", inputs=inputs, expect=EXPECT)
        task = task_service.ask(RIGHT, WORDING, **fields)
        assert [one["state"] for one in task["permissions"]] == states


def pdf(text):
    from matplotlib.figure import Figure

    figure = Figure()
    figure.text(0.1, 0.5, text)
    figure.savefig(saved := io.BytesIO(), format="pdf")
    return saved.getvalue()


def docx(text):
    names = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    runs = "".join(f"<w:r><w:t>{part}</w:t></w:r>" for part in (text[:4], text[4:]))
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as archive:
        archive.writestr(
            "word/document.xml",
            f"<w:document {names}><w:body><w:p>{runs}</w:p></w:body></w:document>",
        )
    return saved.getvalue()


def with_manual(name, data):
    return [*text_inputs({"orders.csv": ORDERS}), file(name, data)]


@pytest.mark.unsanitized
def test_documents_are_read_in_any_mode(task_service):
    files = {
        "a.md": RULE.encode("utf-8-sig"),
        "b.txt": RULE.encode("utf-16"),
        "c.PDF": pdf(RULE),
        "d.docx": docx(RULE),
    }
    inputs = text_inputs({"orders.csv": ORDERS}) + [file(*item) for item in files.items()]
    task = task_service.ask(
        PROPOSAL, RIGHT, WORDING, inputs=inputs, documents=list(files), samples="none", expect=None
    )

    assert (task["unread"], task["answer"]) == ([], WORDING)
    for call in task_service.model.calls[:2]:
        assert call.last.count(f">\n{RULE}\n<") == len(files)


@pytest.mark.parametrize(
    ("name", "data", "named"),
    [
        ("a.txt", "Gebühr".encode("cp1252"), "set encoding"),
        ("a.txt", b"x" * 300_000, "256 KiB"),
        ("a.bin", b"\0\1", "not text"),
        ("a.docx", b"PK", "damaged"),
        ("a.txt", b" \n", "no text"),
    ],
    ids=["encoding", "long", "binary", "damaged", "empty"],
)
def test_a_document_that_cannot_be_read_is_explained(task_service, name, data, named):
    task = task_service.ask(inputs=with_manual(name, data), documents=[name])

    assert (task["status"], named in task["answer"]) == ("needs_input", True)


def test_a_manual_that_is_only_attached_is_sent_once_the_user_agrees(task_service):
    inputs = with_manual("manual.md", RULE.encode())
    task = task_service.ask(RIGHT, WORDING, inputs=inputs)
    assert (task["unread"], task["answer"]) == (["manual.md"], WORDING + "\nNot read: manual.md.")

    asking = tool_call(
        "ask_permission", file="input/manual.md", column="", reason="It may define revenue."
    )
    parent = task_service.ask(asking, inputs=inputs)
    assert parent["answer"].startswith("May the model see all of manual.md? It says: It may define")
    assert "zebra" not in task_service.model.sent

    for refusal in ("No.", "Yes, but only the title.", "Okay, do it without that."):
        task = task_service.ask(asking, RIGHT, WORDING, **after(parent, refusal))
        assert (task["unread"], task["permissions"][0]["state"]) == (["manual.md"], "refused")
        assert "has refused" in task_service.model.calls[1].last
        assert "zebra" not in task_service.model.sent

    for unclear in ("Why?", "And by month?", "Go on to the rest."):
        assert task_service.ask(asking, **after(parent, unclear))["answer"] == parent["answer"]
    for consent in ("Of course", "OK, no problem"):
        assert task_service.ask(RIGHT, WORDING, **after(parent, consent))["unread"] == []

    task = task_service.ask(RIGHT, WORDING, **after(parent, "Yes, go ahead."))
    assert (task["unread"], task["verified_by"], RULE in task_service.model.sent) == (
        [],
        "caller",
        True,
    )
    task_service.ask(RIGHT, WORDING, **after(task, "Again?", expect=EXPECT))
    assert RULE in task_service.model.sent
    task_service.ask(RIGHT, WORDING, **after(task, "And this?", expect=EXPECT, inputs=inputs))
    assert "zebra" not in task_service.model.sent, "the permission was for the old file"


def test_a_permission_opens_one_column(task_service):
    inputs = text_inputs({"a.csv": "who,dish\nQuillon,roast zebu\nVexley,nut loaf\n"})
    asking = tool_call("ask_permission", file="a.csv", column="Dish", reason="To group them.")
    parent = task_service.ask(asking, inputs=inputs, expect=None)
    assert 'the column "dish" of a.csv' in parent["answer"]
    assert "zebu" not in task_service.model.sent

    task_service.ask("{}", giving(2), "{{A1}}", **after(parent, "yes"))
    assert "roast zebu" in task_service.model.calls[0].last
    assert "Quillon" not in task_service.model.sent


def tools_of(call):
    return {tool["function"]["name"] for tool in call.body.get("tools", [])}


def test_looks_are_counted_recorded_and_shared(task_service):
    column = tool_call("column", file="orders.csv", column="status")
    count = tool_call("count", sql="SELECT * FROM input.orders WHERE amount > 60")
    task = task_service.ask(
        column, count, PROPOSAL, column, RIGHT, WORDING, expect=None, max_looks=2
    )

    assert [(look["purpose"], look["name"]) for look in task["looks"]] == [
        ("expectations", "column"),
        ("expectations", "count"),
    ]
    calls = task_service.model.calls
    assert task["looks"][0]["result"] == calls[1].last
    assert calls[1].last in calls[3].last
    assert "amount > 60" not in calls[3].text
    assert "no looks left" in calls[4].last
    assert "run_code" not in tools_of(calls[0])


def test_a_model_that_only_looks_is_stopped(task_service):
    look = tool_call("column", file="orders.csv", column="status")
    task = task_service.ask(*[look] * 3, max_looks=1, max_repairs=0)
    assert (task["status"], len(task["looks"])) == ("gave_up", 1)

    task_service.ask(RIGHT, WORDING, max_looks=0)
    assert tools_of(task_service.model.calls[0]) == set()


def test_only_with_full_samples_may_it_run_code(task_service):
    look = tool_call("run_code", code="print(open('input/manual.md').read())")
    inputs = with_manual("manual.md", RULE.encode())
    task_service.ask(look, RIGHT, WORDING, inputs=inputs)
    assert "zebra" not in task_service.model.sent

    task = task_service.ask(look, RIGHT, WORDING, inputs=inputs, samples="full")
    assert (task_service.model.calls[1].last, task["unread"]) == (RULE, [])
    assert "zebra" not in task_service.model.calls[0].text
    assert (
        task_service.ask(RIGHT, WORDING, **after(task, "Again?", expect=EXPECT))["samples"]
        == "full"
    )
    with_new_file = after(task, "And this?", expect=EXPECT, inputs=inputs)
    assert task_service.ask(RIGHT, WORDING, **with_new_file)["samples"] == "masked"
