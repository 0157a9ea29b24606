"""The workbook and the data frames hold the summary's figures, in the table's own units."""

import subprocess

import numpy as np
import openpyxl
import pandas as pd
import pytest
from explained import command

import klump

pytestmark = pytest.mark.filterwarnings("ignore::klump.TableWarning")

FORMULA = '=HYPERLINK("x")'


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    segment = np.repeat([0, 1], [120, 80])
    days = pd.to_timedelta(random.integers(30, size=200) + 400 * segment, "D")
    columns = {
        "age": random.normal(30 + 30 * segment, 3).round(1),
        "plan": np.where(random.random(200) < 0.1 + 0.8 * segment, "Pro", FORMULA),
        "churn": (random.random(200) < 0.4 - 0.3 * segment).astype(int),
        "joined": pd.Timestamp("2020-01-01") + days,
    }
    return pd.DataFrame(columns)


def test_the_profile_is_what_pandas_would_work_out(table):
    result = klump.fit(table, 2, profile=["churn", "joined"])
    frame, groups = result.profile_frame(), table.groupby(result.labels)
    assert frame.index.name == "cluster" and frame["rows"].tolist() == [*result.sizes, 200]
    for title, expected in {
        "churn=1": groups["churn"].mean(),
        "age mean": groups["age"].mean(),
        "plan=Pro": groups["plan"].agg(lambda plans: (plans == "Pro").mean()),
    }.items():
        np.testing.assert_allclose(frame.loc[[0, 1], title], expected)
    assert frame.loc[[0, 1], "joined median"].tolist() == groups["joined"].median().tolist()
    assert frame["age mean"].iloc[-1] == pytest.approx(table["age"].mean())


def test_centres_are_in_the_units_of_the_table(table, tmp_path):
    result = klump.fit(table, 2, columns=["age", "joined"], method="kmeans")
    result.save(tmp_path / "m.klump")
    means = table.groupby(result.labels)[["age", "joined"]].mean()
    for frame in result.centers_frame(), klump.load(tmp_path / "m.klump").centers_frame():
        assert frame["name"].tolist() == result.names
        np.testing.assert_allclose(frame["age"], means["age"])
        assert (frame["joined"] - means["joined"]).abs().max() < pd.Timedelta("1s")
    with pytest.raises(ValueError, match="hdbscan has no centres"):
        klump.fit(table[["age"]], method="hdbscan").centers_frame()


def test_the_workbook_has_typed_cells_and_no_formula(table, tmp_path):
    result = klump.fit(table, 2, profile=["churn", "joined"]).rename([FORMULA, "Loyal"])
    result.workbook(tmp_path / "out.xlsx")
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert book.sheetnames == ["profile", "sizes", "columns", "rules"]
    cells = [cell for sheet in book for line in sheet for cell in line]
    assert {cell.data_type for cell in cells} == {"s", "n", "d"}

    lines = {line[0].value: line[1:] for line in book["profile"]}
    assert [cell.value for cell in lines["figure"]] == [FORMULA, "Loyal", "all rows"]
    assert lines["churn=1"][2].value == pytest.approx(table["churn"].mean())
    assert lines["churn=1"][2].number_format == "0.0%"
    assert lines["joined mean"][2].value == table["joined"].mean().floor("D")
    assert list(book["sizes"].values)[2][:3] == (1, "Loyal", result.sizes[1])
    assert [line[0] for line in book["columns"].values][1:] == list(table)
    *rules, total = list(book["rules"].values)[1:]
    assert [line[4] for line in rules] == [rule["text"] for rule in result.rules]
    assert total[1:4] == ("all rules", 200, pytest.approx(result.rules_accuracy))


def test_tables_leave_out_what_identifies_a_person(table, tmp_path):
    people = table[["age"]].assign(manager=np.where(table["age"] < 45, "Ann Lee", "Bo Marsh"))
    result = klump.fit(people, 2)
    result.workbook(tmp_path / "out.xlsx")
    sheets = pd.read_excel(tmp_path / "out.xlsx", sheet_name=None).values()
    result.save(tmp_path / "m.klump")
    centers = [model.centers_frame() for model in (result, klump.load(tmp_path / "m.klump"))]
    text = "".join(one.to_csv() for one in [*sheets, result.profile_frame(), *centers])
    assert "age" in text and "Ann Lee" not in text and "Bo Marsh" not in text


@pytest.mark.parametrize("words", [["fit"], ["compare", "--methods", "kmeans"]])
def test_the_command_writes_it(words, table, tmp_path):
    table.to_csv(tmp_path / "in.csv", index=False)
    command(*words, tmp_path / "in.csv", "-k2", "--summary", tmp_path / "out.xlsx")
    assert pd.read_excel(tmp_path / "out.xlsx", "sizes")["rows"].iloc[-1] == 200


def test_it_replaces_no_input_and_is_no_other_format(table, tmp_path):
    table.drop(columns="plan").to_excel(data := tmp_path / "in.xlsx", index=False)
    for path, problem in (data, "this is an input"), (tmp_path / "out.csv", "ends in .xlsx"):
        with pytest.raises(ValueError, match=problem):
            klump.fit(data, 2).workbook(path)
        with pytest.raises(subprocess.CalledProcessError) as failure:
            command("fit", data, "--summary", path)
        assert problem in failure.value.stderr
    assert list(tmp_path.iterdir()) == [data]
