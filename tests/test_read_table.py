"""Reading a user's table: each kind of file gives the clean result, or a message whose remedy does."""

import ast
import re

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

from gmlvq.datasets import read_table

X = pd.DataFrame(
    {
        "age": [41.5, 43.5, 67, 52.25, 38, 71.5, 59, 48.5, 64, 55.5],
        "platelets": [1201.0, 913, 1350, 788, 1024, 655, 1490, 870, 1105, 932],
        "Größe": [-0.5, 1.25, np.nan, -2.75, 0.125, 3.5, -1, 0.75, 2.5, -0.25],
    }
)
y = pd.Series(["case"] * 5 + ["control"] * 5, name="diagnosis")
TABLE = X.assign(diagnosis=y).astype({"platelets": int})
CLEAN = TABLE.to_csv(index=False, lineterminator="\n")
HEADER, BODY = CLEAN.split("\n", 1)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
NAMES = [f"S{i}" for i in range(10)]
GENOTYPES = ["AA", "Aa", "aa", None, "AA", "Aa ", "None", "AA", "NA", "aa"]


def grouped(text, mark):
    return re.sub(r"\b1(\d{3})\b", rf"1{mark}\1", text)


def with_row(*cells, table=TABLE):
    return pd.concat([table, pd.DataFrame([cells], columns=table.columns)])


@pytest.fixture
def read(tmp_path):
    def read(content, suffix=".csv", **options):
        path = tmp_path / f"table{suffix}"
        if suffix == ".xlsx":
            content.to_excel(path, index=False)
        else:
            content = content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **{"label": "diagnosis"} | options)

    return read


def assert_clean(result, X=X, y=y):
    assert_frame_equal(result[0], X, check_exact=True)
    assert_series_equal(result[1], y)


def refusal(read, content, *args, **options):
    with pytest.raises(ValueError) as error:
        read(content, *args, **options)
    return str(error.value)


def options_in(remedy):
    return {word.arg: ast.literal_eval(word.value) for word in ast.parse(f"f({remedy})").body[0].value.keywords}


READ = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "all quoted": TABLE.to_csv(index=False, quoting=1),
    "empty lines": CLEAN.replace("\n38", "\n\n,,,\n  \n38") + "\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separator in the header": f"{HEADER},\n{BODY}",
    "empty column": TABLE.assign(notes=None),
    "index": TABLE.to_csv(),
    "index saved twice": TABLE.reset_index(names="Unnamed: 0").to_csv(),
    "index saved thrice": TABLE.reset_index(names="Unnamed: 0").reset_index(names="Unnamed: 0.1").to_csv(),
    "R's write.csv": TABLE.set_axis(list(map(str, range(1, 11)))).to_csv(quoting=2, na_rep="NA"),
    "unicode minus": CLEAN.replace("-", "−"),
    "decomposed header": CLEAN.replace("ö", "o\u0308"),
    "spellings of a label": CLEAN.replace("case", " ｃase\u00a0\u200b", 1).replace("control", "con trol", 1),
}


@pytest.mark.parametrize("kind", READ)
def test_it_is_read_as_the_clean_file(read, kind):
    assert_clean(read(READ[kind]))


# The file, the cause that the message must name, and the remedy that it must name.
REMEDIED = {
    "Windows": (CLEAN.encode("cp1252"), "encoding", "encoding='cp1252'"),
    "Unicode text": (CLEAN.replace(",", "\t").encode("utf-16"), "encoding", "encoding='utf-16'"),
    "decimal comma": (GERMAN, "'41,5' in row 2", "decimal=','"),
    "thousands points": (grouped(GERMAN, "."), "'41,5' in row 2", "decimal=',', thousands='.'"),
    "thousands spaces": (grouped(GERMAN, "\u202f"), "'41,5' in row 2", "decimal=',', thousands=' '"),
    "thousands commas": (grouped(CLEAN.replace(",", ";"), ","), "'1,201' in row 2", "decimal='.', thousands=','"),
    "padded title": (f"Study,,,\n,,,\n{CLEAN}", "in row 3", "skiprows=2"),
    "two headers": (f"Blood,,Body,\n{CLEAN}", "in row 2", "skiprows=1"),
    "units": (f"{HEADER}\nyears,10^9/L,cm,\n{BODY}", "Row 2 holds no numbers", "skiprows=[1]"),
    "units with a label": (f"{HEADER}\nyears,10^9/L,cm,-\n{BODY}", "Row 2 holds no numbers", "skiprows=[1]"),
    "header again": (CLEAN.replace("\n38", f"\n{HEADER}\n38"), "Row 6 holds no numbers", "skiprows=[5]"),
    "totals": (with_row(*X.sum(), None), "Row 12", "skipfooter=1"),
    "totals as a class": (with_row(*X.sum(), "Yhteensä"), "Row 12 seems to hold totals", "skipfooter=1"),
    "means as a class": (with_row(*X.mean().round(2), "Ø"), "Row 12 seems to hold totals", "skipfooter=1"),
    "statistics": (f"{CLEAN}\n1,2,3,Median\n4,5,6,SD (all)\n\n", "Row 13 seems to hold totals", "skipfooter=3"),
    "footnote": (f"{CLEAN}\nSource: the clinic\n", "Line 13 has 1 of", "skipfooter=1"),
    "short line": (CLEAN.replace("\n38", "\n50,0.5,case\n38"), "Line 6 has 3 of the table's 4", "skiprows=[5]"),
    "empty label": (CLEAN.replace("\n38", "\n\n50,900,0.5, \n38"), "Row 7 has no label", "skiprows=[6]"),
    "R's write.table": (TABLE.set_axis(range(1, 11)).to_csv(index_label=False), "row names", "index_col=0"),
    "separators after the data": (f"{HEADER}\n" + BODY.replace("\n", ",\n"), "ends in a separator", "index_col=False"),
    "no header": (TABLE.assign(**{"": 1.5}), "no header", "drop=['Unnamed: 4']"),
    "repeated header": (pd.concat([TABLE, *[X.age.rename("b")] * 2], axis=1), "repeated", "drop=['b']"),
    "text": (TABLE.assign(name=NAMES, genotype=GENOTYPES), "'AA' in row 2", "drop=['name', 'genotype']"),
    "count": (TABLE.assign(n=range(101, 111)), "identify", "drop=['n']"),
    "shuffled count": (TABLE.assign(n=[3, 1, 4, 0, 5, 9, 2, 6, 8, 7]), "identify", "drop=['n']"),
    "count in each class": (TABLE.assign(n=[1, 2, 3, 4, 5] * 2), "identify", "drop=['n']"),
    "count with holes": (TABLE.assign(n=np.arange(10) ** 2), "identify", "drop=['n']"),
    "identifier": (TABLE.assign(PatientID=TABLE.platelets * 7), "identify", "drop=['PatientID']"),
    "samples in columns": (TABLE.iloc[:, [3, 0, 1, 2]].T.to_csv(header=False), "in columns", "transpose=True"),
}


@pytest.mark.parametrize("kind", REMEDIED)
def test_the_message_names_the_cause_and_a_remedy_that_works(read, kind):
    content, cause, remedy = REMEDIED[kind]
    message = refusal(read, content)
    assert cause in message and remedy in message
    assert_clean(read(content, **options_in(remedy)))


@pytest.mark.parametrize("kind", [kind for kind in REMEDIED if isinstance(REMEDIED[kind][0], pd.DataFrame)])
def test_a_workbook_has_the_same_remedies(read, kind):
    content, cause, remedy = REMEDIED[kind]
    message = refusal(read, content, ".xlsx")
    assert cause in message and remedy in message
    assert_clean(read(content, ".xlsx", **options_in(remedy)))


@pytest.mark.parametrize("above", ["sep=,\n", "Study\n", "The study of 2024\n\n", "\n", "# From: a\n# To: b\n"])
def test_lines_above_the_header_name_skiprows(read, above):
    assert "skiprows=" in refusal(read, above + CLEAN)
    assert_clean(read(above + CLEAN, skiprows=above.count("\n")))


def test_a_remedy_includes_the_lines_already_skipped(read):
    content = f"Study\n\n{HEADER}\nyears,10^9/L,cm,\n{BODY}1,2,3,Total\nSource: the clinic\n"
    assert "skiprows=[0, 1, 3, 14]" in refusal(read, content, skiprows=2, skipfooter=1)
    assert "skipfooter=2" in refusal(read, content, skiprows=[0, 1, 3], skipfooter=1)
    assert_clean(read(content, skiprows=[0, 1, 3], skipfooter=2))


def test_a_mistaken_separator_names_sep(read):
    content = CLEAN.replace(",", ";").replace("age", "age, years")
    assert "sep=" in refusal(read, content)
    assert_clean(read(content, sep=";"), X.rename(columns={"age": "age, years"}))


@pytest.mark.parametrize("options", [{}, {"header": 0}])
@pytest.mark.parametrize("end", ["\n", ",\n"])
@pytest.mark.parametrize("wrong", [("41.5", "41,5"), ("52.25", "52,25"), ("41.5,", ""), ("52.25,", "")])
def test_a_line_of_another_length_is_refused(read, wrong, end, options):
    content = TABLE.iloc[:, [3, 0, 1, 2]].to_csv(index=False, lineterminator="\n").replace("\n", end)
    assert re.search("[Ll]ine", refusal(read, content.replace(*wrong), **options))


def test_a_point_is_never_misread(read):
    assert "thousands='.'" in refusal(read, grouped(GERMAN, "."), decimal=",")
    assert "alike" in refusal(read, GERMAN.replace("41,5", "41.5"), decimal=",", thousands=".")
    whole = "platelets;diagnosis\n1.201;a\n913;b\n"
    assert "1.201 beside 913" in refusal(read, whole)
    assert read(whole, decimal=",", thousands=".")[0].platelets.tolist() == [1201, 913]
    assert read(whole, decimal=".")[0].platelets.tolist() == [1.201, 913]


@pytest.mark.parametrize("entry", ["<0.1", "n.d. ", "10²", "12%", "inf", "#DIV/0!", "1_000"])
def test_a_stray_entry_is_named_with_its_row(read, entry):
    content = CLEAN.replace(",,", f",{entry},")
    message = refusal(read, content)
    assert f"{entry.strip()!r} in row 4" in message and f"na_values={[entry.strip()]}" in message
    assert_clean(read(content, na_values=[entry.strip()]))


def test_a_column_mostly_below_the_limit_can_have_gaps(read):
    content = TABLE.assign(crp=["<LOD"] * 8 + [0.5, 1.5])
    assert "na_values=['<LOD']" in refusal(read, content)
    assert_clean(read(content, na_values=["<LOD"]), X.assign(crp=[np.nan] * 8 + [0.5, 1.5]))


@pytest.mark.parametrize("codes", [-999, [-999], ["-999"], {-999}, {"Größe": [-999]}])
def test_a_code_for_gaps_is_known_by_its_value(read, codes):
    assert_clean(read(GERMAN.replace(";;", ";-999,00;"), decimal=",", na_values=codes))


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize("codes", [[-9999], [-999], [-99], [9999], [99999], [-999, -99], [-999, 9999]])
def test_an_undeclared_code_for_gaps_is_refused(read, codes, suffix):
    crp = pd.Series([*codes, *codes, 0.5, 2.5, 1.25, 3, 0.75, 1.5, 2, 1][:10])
    content = TABLE.assign(crp=crp)
    message = refusal(read, content, suffix)
    assert f"na_values={codes}" in message and "keep=['crp']" in message
    assert_clean(read(content, suffix, na_values=codes), X.assign(crp=crp.mask(crp.isin(codes))))
    assert_clean(read(content, suffix, keep=["crp"]), X.assign(crp=crp))


def test_a_code_for_gaps_is_repeated_and_twenty_standard_deviations_away(read):
    others = np.array([0, 4, 2, 2, 4, 0, 3, 1.0])  # their standard deviation is 1.604, and twenty of those are 32.07
    far = [-99, -99, *(others - 99 + 32.25)]
    near = [-99, -99, *(others - 99 + 32)]
    once = [-999, 1, *others]
    assert "na_values=[-99]" in refusal(read, TABLE.assign(crp=far))
    assert_clean(read(TABLE.assign(crp=near)), X.assign(crp=near))
    assert_clean(read(TABLE.assign(crp=once)), X.assign(crp=once))


def test_a_column_of_three_decimals_holds_fractions(read):
    assert read("density;diagnosis\n1.201;a\n1.034;b\n")[0].density.tolist() == [1.201, 1.034]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize("classes", [("None", "NA"), ("null", "Total"), ("ER+", "ER-"), (0, 1), (True, False)])
def test_classes_keep_their_names_and_types(read, classes, suffix):
    labels = y.map(dict(zip(["case", "control"], classes, strict=True)))
    assert_clean(read(pd.concat([labels, X], axis=1), suffix), y=labels)


def test_among_numbers_na_is_no_class(read):
    content = CLEAN.replace("case", "NA", 1).replace("case", "1").replace("control", "0")
    assert "Row 2 has no label" in refusal(read, content)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize("spelling", ["NA", "N/A", "n/a", "NULL"])
def test_a_label_that_is_spelled_as_the_gaps_is_refused(read, spelling, suffix):
    is_doubtful = y.index.isin([1, 6])
    content = TABLE.astype(object).fillna({"Größe": spelling}).assign(diagnosis=y.mask(is_doubtful, spelling))
    message = refusal(read, content, suffix)
    assert f"{spelling!r} in row 3, row 8," in message
    assert "skiprows=[2, 7]" in message and "rename it in the file" in message

    labelled = [part[~is_doubtful].reset_index(drop=True) for part in (X, y)]
    assert_clean(read(content, suffix, skiprows=[2, 7]), *labelled)
    renamed = y.mask(is_doubtful, "North America")
    assert_clean(read(content.assign(diagnosis=renamed), suffix), y=renamed)


def test_na_stays_a_class_unless_the_gaps_of_x_are_spelled_so(read):
    labels = y.replace("case", "NA")
    content = TABLE.assign(diagnosis=labels)
    assert_clean(read(content.to_csv(index=False, na_rep="n/a")), y=labels)
    assert_clean(read(content.assign(genotype=GENOTYPES), drop=["genotype"]), y=labels)
    assert "also marks gaps" in refusal(read, content.assign(genotype=GENOTYPES), encode=["genotype"])


def test_many_labels_like_gaps_are_counted_and_all_skipped(read):
    content = CLEAN.replace(",,", ",NA,") + "50,900,1,NA\n" * 12
    message = refusal(read, content)
    assert "row 21 and 2 more" in message and "skipfooter=12" in message
    assert_clean(read(content, skipfooter=12))


def test_a_class_of_one_row_is_read(read):
    assert read(CLEAN.replace("case", "rare", 1))[1].tolist() == ["rare", *y[1:]]


@pytest.mark.parametrize("spelling", ["Case", "case."])
def test_labels_that_are_nearly_alike_are_reported(read, spelling):
    assert f"{spelling!r} in row 2 and 'case' in row 3" in refusal(read, CLEAN.replace("case", spelling, 1))


def test_the_means_of_a_class_are_known_by_their_name(read):
    content = with_row("Mean", 50, 900, 1, "control", table=TABLE.set_axis(NAMES).reset_index(names="id"))
    assert "Row 12 seems to hold totals" in refusal(read, content, drop=["id"])


def test_headers_match_whatever_their_case_and_spaces(read):
    content = TABLE.rename(columns={"diagnosis": " DIAGNOSIS "}).assign(**{"Id ": NAMES, "notes": None})
    assert_clean(read(content, drop=["id", " Notes"]), y=y.rename("DIAGNOSIS"))
    assert_clean(read(TABLE.assign(AGE=NAMES), drop="AGE"))
    assert "'platelets'" in refusal(read, CLEAN, drop=["platelet"])
    assert "label=" in refusal(read, CLEAN, label="class")
    assert "is empty" in refusal(read, TABLE.assign(diagnosis=None))
    assert "More than one" in refusal(read, pd.concat([TABLE, y], axis=1))


def test_headers_that_only_look_repeated_are_read(read):
    names = {"age": "CD45", "platelets": "CD45.1"}
    assert_clean(read(TABLE.rename(columns=names)), X.rename(columns=names))


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_categories_are_encoded_and_gaps_stay_gaps(read, suffix):
    content = TABLE.assign(genotype=GENOTYPES)
    assert "encode=['genotype']" in refusal(read, content, suffix)
    found = pd.Series(["AA", "Aa", "aa", None, "AA", "Aa", "None", "AA", None, "aa"])
    columns = {f"genotype={kind}": (found == kind) * 1.0 for kind in ["AA", "Aa", "None", "aa"]}
    assert_clean(read(content, suffix, encode=["Genotype"]), X.join(pd.DataFrame(columns)[found.notna()]))


def test_encoded_categories_keep_their_case(read):
    content = "genotype,diagnosis\nAA,a\nAa,b\naa,a\nAa,b\n"
    assert "encode=['genotype']" in refusal(read, content)
    found = read(content, encode=["genotype"])[0].to_dict("list")
    assert found == {"genotype=AA": [1, 0, 0, 0], "genotype=Aa": [0, 1, 0, 1], "genotype=aa": [0, 0, 1, 0]}


def test_a_measurement_that_looks_like_a_count_can_be_kept(read):
    assert "keep=['day']" in refusal(read, TABLE.assign(day=range(10)))
    assert_clean(read(TABLE.assign(day=range(10)), keep=["day"]), X.assign(day=np.arange(10.0)))


@pytest.mark.parametrize("names", [NAMES, [7, 3, 12, 5, 40, 1, 9, 2, 30, 8]])
def test_row_names_become_the_index(read, names):
    table, expected = TABLE.set_axis(names), (X.set_axis(names), y.set_axis(names))
    assert_clean(read(table.to_csv()), *expected)
    assert_clean(read(table.to_csv(index_label="id"), index_col="id"), *expected)
    in_columns = table.iloc[:, [3, 0, 1, 2]].T.to_csv(index_label="Sample")
    assert "transpose=True" in refusal(read, in_columns)
    assert_clean(read(in_columns, transpose=True), *expected)
    assert "leave out transpose=" in refusal(read, table.to_csv(), transpose=True)


def test_options_that_refer_to_the_header_work(read):
    assert "names=" in refusal(read, BODY)
    assert_clean(read(BODY, names=list(TABLE)))
    assert_clean(read(f"Study,,,\n{CLEAN}", header=1))
    assert_clean(read(TABLE.assign(id=NAMES), usecols=list(TABLE)))
    assert_clean(read(CLEAN.replace("case", "CASE", 1), converters={"diagnosis": str.lower}))
    assert "Leave out dtype=" in refusal(read, GERMAN, decimal=",", dtype={"diagnosis": str})
    assert "Row 5 has no label" in refusal(read, "Study,,,\n" + CLEAN.replace(",,case", ",,"), header=1)


def test_a_workbook_with_a_cover_and_a_margin(tmp_path):
    path = tmp_path / "study.XLSX"
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        pd.DataFrame({"About": ["The study"]}).to_excel(book, sheet_name="cover")
        TABLE.to_excel(book, sheet_name="data", startrow=2, startcol=1)
    with pytest.raises(ValueError, match="sheet_name="):
        read_table(path, "diagnosis")
    with pytest.raises(ValueError, match="one value each"):
        read_table(path, "diagnosis", sheet_name=None)
    assert_clean(read_table(path, "diagnosis", sheet_name="data"))
    assert_clean(read_table(path, "diagnosis", sheet_name="data", decimal=",", thousands="."))


@pytest.mark.parametrize("content", ["", HEADER])
def test_a_file_without_data_is_refused(read, content):
    assert re.search("no data|do not make a table", refusal(read, content))


@pytest.mark.parametrize("codes", [["250.1", "250.10"], ["01", "1"]])
def test_codes_that_are_equal_as_numbers_stay_two_classes(read, codes):
    _, labels = read(CLEAN.replace("case", codes[0]).replace("control", codes[1]))
    assert labels.tolist() == [codes[0]] * 5 + [codes[1]] * 5


def test_a_misspelt_label_gets_a_warning(read):
    with pytest.warns(UserWarning, match="'csae' in row 2"):
        read(CLEAN.replace("case", "csae", 1))


def test_nuisances_are_set_apart_and_checked_like_any_column(tmp_path):
    sites = ["north", "south", None, "north ", "south"] * 2
    path = tmp_path / "table.csv"
    TABLE.assign(Site=sites, batch=["1", "2", "2b", "1", "2"] * 2).to_csv(path, index=False)
    with pytest.raises(ValueError, match="'batch' holds text"):
        read_table(path, "diagnosis", nuisance=["site", "batch"])
    with pytest.raises(ValueError, match="nuisance= names 'sight'"):
        read_table(path, "diagnosis", nuisance="sight")

    features, _, nuisance = read_table(path, "diagnosis", nuisance=["site", "AGE", "batch"], encode="batch")
    assert_frame_equal(features, X.drop(columns="age"))
    assert nuisance["Site"].fillna("gap").tolist() == ["north", "south", "gap", "north", "south"] * 2
    assert nuisance["age"].equals(X["age"]) and nuisance["batch"].tolist() == ["1", "2", "2b", "1", "2"] * 2
    assert read_table(path, "diagnosis", ["site", "batch"], nuisance=[])[2] is None

    for site, message in ((["North", "north."] * 5, "'North' in row 2 and 'north.' in row 3"), (None, "is empty")):
        TABLE.assign(site=site).to_csv(path, index=False)
        with pytest.raises(ValueError, match=message):
            read_table(path, "diagnosis", nuisance="site")


@pytest.mark.parametrize("options", [{"label": "outcome"}, {"nuisance": ["laboratory"]}])
def test_a_name_that_is_not_there_is_answered_with_the_columns_at_both_ends(read, options):
    wide = pd.DataFrame(np.ones((10, 100))).add_prefix("m").assign(clinic="A", diagnosis=y)
    with pytest.raises(ValueError, match=r"columns are \['m0', .*'m11', \.\.\., .*'clinic', 'diagnosis'\]"):
        read(wide, **options)
