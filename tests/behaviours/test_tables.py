import csv
import io

import built_agents as built
import numpy as np
import pytest
from markdown_it import MarkdownIt
from scipy.stats import binomtest

import simulate
import statediag as sd
from simulate.behaviours.classes import CLASSES, OPTIMAL
from simulate.tables import Table, share_interval

TEXTS = ["A | _", "*a* _b_ `c`", "<b>x</b> &amp;", "[a](b)", r"a\|b", "$x$ ~~y~~", "snake_case"]


@pytest.mark.parametrize(("count", "total"), [(0, 20), (8, 20), (20, 20), (1, 1000), (1, 1)])
def test_intervals_are_wilsons(count, total):
    expected = binomtest(count, total).proportion_ci(method="wilson")
    assert share_interval(count, total) == pytest.approx(tuple(expected), abs=1e-4)


def test_markdown_shows_text_as_it_is():
    text = Table(["name"], [[each] for each in TEXTS]).to_markdown()
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(text)
    cells = [[(c.type, c.content) for c in t.children] for t in tokens if t.type == "inline"]
    assert cells == [[("text", each)] for each in ["name", *TEXTS]]


def test_latex_shows_text_as_it_is():
    table = Table(["a_b", "n"], [[r"[1] \x{&} 5% #$^~|<", 1200], ["two\nlines", None]])
    assert table.to_latex().splitlines() == [
        r"{\small\setlength{\tabcolsep}{4pt}",
        r"\noindent\begin{tabular}{lr}",
        r"\hline",
        r"a\_b & n \\",
        r"\hline",
        r"{[}1] \textbackslash{}x\{\&\} 5\% \#\$\textasciicircum{}\textasciitilde{}\textbar{}"
        r"\textless{} & 1,200 \\",
        r"\begin{tabular}[t]{@{}l@{}}two\\lines\end{tabular} &  \\",
        r"\hline",
        r"\end{tabular}\par}",
    ]


def test_a_wide_table_is_split_with_its_keys_repeated_and_no_cell_lost():
    counts = {name: 10 + place for place, name in enumerate(CLASSES)}
    blocks = simulate.behaviour_table({"first": counts}).to_latex().split(r"\medskip")
    assert len(blocks) > 3
    assert all("first &" in block for block in blocks[:-1])
    assert all("".join(blocks).count(f"}}{count} (") == 1 for count in counts.values())
    assert "interval" in blocks[-1]


def test_csv_keeps_numbers_and_disarms_formulas():
    cells = ["=1+1", " +a", "-x", "@y", 'a,"b"\nc', -0.1, 1 / 3, np.nan, np.int64(3)]
    rows = list(csv.reader(io.StringIO(Table(["=h"], [[cell] for cell in cells]).to_csv())))
    expected = ["'=h", "'=1+1", "' +a", "'-x", "'@y", 'a,"b"\nc', "-0.1", repr(1 / 3), "", "3"]
    assert rows == [[cell] for cell in expected]


def test_html_shows_text_as_it_is():
    assert "<b>" not in Table(["<b>"], [["<b>"]])._repr_html_()


def test_a_table_across_conditions(tmp_path):
    gated = built.classified("tmaze", "gated", built.STORES, built.OMITS, built.SPINS, built.SPINS)
    conditions = {"gated": gated, "bit": {"optimal": 1, "thrashing": 9}}
    table = simulate.behaviour_table(conditions, by="memory", merge={"optimal": OPTIMAL})
    frame = table.to_frame()
    assert list(frame.columns) == ["memory", "behaviour", "count", "agents", "share", "low", "high"]
    assert list(frame["share"]) == [0.5, 0, 0.5, 0.1, 0.9, 0]
    assert table.save(tmp_path / "t.md").read_text().splitlines() == [
        "| memory | agents | optimal | thrashing | looping |",
        "| --- | ---: | --- | --- | --- |",
        "| gated | 4 | 2 (50%) \\[15–85\\] | – | 2 (50%) \\[15–85\\] |",
        "| bit | 10 | 1 (10%) \\[2–40\\] | 9 (90%) \\[60–98\\] | – |",
        "",
        r"Agents (share) \[95% interval of the share\]. A dash is none.",
    ]
    assert r"2 (50\%)\\{[}15--85]" in table.save(tmp_path / "t.tex").read_text()
    assert len(table.save(tmp_path / "t.csv").read_text().splitlines()) == 7


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: simulate.behaviour_table({"a": {}}), "no classified agents"),
        (lambda: simulate.behaviour_table([1]), "as a dict"),
        (lambda: simulate.behaviour_table({"a": {"x": 1}}, merge={"y": "optiml"}), "'optimal'"),
        (lambda: simulate.behaviour_table({"a": {"x": 1}}, merge={"y": "x", "z": "x"}), "in two"),
        (lambda: Table(["a"], [[1, 2]]), "every row"),
        (lambda: Table(["a"], [[1]]).save("t.xlsx"), "table format"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(sd.InputError, match=message):
        call()
