"""Reading a user's dataset: each kind of file gives the clean result, or a message that names the cause."""

import ast
import io
import re
import zipfile
from types import SimpleNamespace

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

from gmlvq import GMLVQ, validate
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
            path.write_bytes(content.encode("utf-8") if isinstance(content, str) else content)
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


# The file, the cause that the message must name, and options that settle it, which it must name too.
REMEDIED = {
    "Windows": (CLEAN.encode("cp1252"), "encoding", "encoding='cp1252'"),
    "Unicode text": (CLEAN.replace(",", "\t").encode("utf-16"), "encoding", "encoding='utf-16'"),
    "decimal comma": (GERMAN, "'41,5' under 'age'", "decimal=','"),
    "thousands points": (grouped(GERMAN, "."), "'41,5'", "decimal=',', thousands='.'"),
    "thousands spaces": (grouped(GERMAN, "\u202f"), "'41,5'", "decimal=',', thousands=' '"),
    "thousands commas": (grouped(CLEAN.replace(",", ";"), ","), "'1,201'", "decimal='.', thousands=','"),
    "padded title": (f"Study,,,\n,,,\n{CLEAN}", "'Study'", "skiprows=2"),
    "two headers": (f"Blood,,Body,\n{CLEAN}", "'Blood'", "skiprows=1"),
    "units": (f"{HEADER}\nyears,10^9/L,cm,\n{BODY}", "Sample 1, ['years'", "skiprows=[1]"),
    "units with a label": (f"{HEADER}\nyears,10^9/L,cm,-\n{BODY}", "Sample 1, ['years'", "skiprows=[1]"),
    "header again": (CLEAN.replace("\n38", f"\n{HEADER}\n38"), "Sample 5, ['age'", "skiprows=[5]"),
    "totals": (with_row(*X.sum(), None), "Sample 11", "skipfooter=1"),
    "totals as a class": (with_row(*X.sum(), "Yhteensä"), "'Yhteensä'], seems to hold totals", "skipfooter=1"),
    "means as a class": (with_row(*X.mean().round(2), "Ø"), "'Ø'], seems to hold totals", "skipfooter=1"),
    "statistics": (f"{CLEAN}\n1,2,3,Median\n4,5,6,SD (all)\n\n", "'Median'], seems to hold totals", "skipfooter=3"),
    "footnote": (f"{CLEAN}\nSource: the clinic\n", "too few fields", "skipfooter=1"),
    "short line": (CLEAN.replace("\n38", "\n50,0.5,case\n38"), "['50', '0.5', 'case'", "skiprows=[5]"),
    "empty label": (CLEAN.replace("\n38", "\n\n50,900,0.5, \n38"), "'0.5', ''], has no label", "skiprows=[6]"),
    "R's write.table": (TABLE.set_axis(range(1, 11)).to_csv(index_label=False), "row names", "index_col=0"),
    "separators after the data": (f"{HEADER}\n" + BODY.replace("\n", ",\n"), "ends in a separator", "index_col=False"),
    "no header": (TABLE.assign(**{"": 1.5}), "no header", "drop=['Unnamed: 4']"),
    "text": (TABLE.assign(name=NAMES, genotype=GENOTYPES), "'S0' under 'name'", "drop=['name', 'genotype']"),
    "count": (TABLE.assign(n=range(101, 111)), "identify", "drop=['n']"),
    "shuffled count": (TABLE.assign(n=[3, 1, 4, 0, 5, 9, 2, 6, 8, 7]), "identify", "drop=['n']"),
    "count in each class": (TABLE.assign(n=[1, 2, 3, 4, 5] * 2), "identify", "drop=['n']"),
    "count with holes": (TABLE.assign(n=np.arange(10) ** 2), "identify", "drop=['n']"),
    "identifier": (TABLE.assign(PatientID=TABLE.platelets * 7), "identify", "drop=['PatientID']"),
    "samples in columns": (TABLE.iloc[:, [3, 0, 1, 2]].T.to_csv(header=False), "in columns", "transpose=True"),
}


def assert_remedied(read, kind, suffix):
    content, cause, remedy = REMEDIED[kind]
    message = refusal(read, content, suffix)
    assert cause in message
    assert all(f"{option}=" in message for option in options_in(remedy))
    assert_clean(read(content, suffix, **options_in(remedy)))


@pytest.mark.parametrize("kind", REMEDIED)
def test_the_message_names_the_cause_and_a_remedy_that_works(read, kind):
    assert_remedied(read, kind, ".csv")


@pytest.mark.parametrize("kind", [kind for kind in REMEDIED if isinstance(REMEDIED[kind][0], pd.DataFrame)])
def test_a_workbook_has_the_same_remedies(read, kind):
    assert_remedied(read, kind, ".xlsx")


@pytest.mark.parametrize("above", ["sep=,\n", "Study\n", "The study of 2024\n\n", "# From: a\n# To: b\n"])
def test_lines_above_the_header_name_skiprows(read, above):
    assert "skiprows=" in refusal(read, above + CLEAN)
    assert_clean(read(above + CLEAN, skiprows=above.count("\n")))


def test_lines_are_skipped_above_within_and_below(read):
    content = f"Study\n\n{HEADER}\nyears,10^9/L,cm,\n{BODY}1,2,3,Total\nSource: the clinic\n"
    assert "'years'" in refusal(read, content, skiprows=2, skipfooter=1)
    assert "totals" in refusal(read, content, skiprows=[0, 1, 3], skipfooter=1)
    assert_clean(read(content, skiprows=[0, 1, 3], skipfooter=2))
    assert_clean(read(f"\n{CLEAN}", skiprows=1))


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
def test_a_stray_entry_is_named_with_its_sample(read, entry):
    content = CLEAN.replace(",,", f",{entry},")
    message = refusal(read, content)
    assert "Sample 3" in message and f"{entry.strip()!r} under 'Größe'" in message
    assert_clean(read(content, na_values=[entry.strip()]))


def test_a_column_mostly_below_the_limit_can_have_missing_values(read):
    content = TABLE.assign(crp=["<LOD"] * 8 + [0.5, 1.5])
    assert "na_values=['<LOD']" in refusal(read, content)
    assert_clean(read(content, na_values=["<LOD"]), X.assign(crp=[np.nan] * 8 + [0.5, 1.5]))


@pytest.mark.parametrize("codes", [-999, [-999], ["-999"], {-999}, {"Größe": [-999]}])
def test_a_code_for_missing_values_is_known_by_its_value(read, codes):
    assert_clean(read(GERMAN.replace(";;", ";-999,00;"), decimal=",", na_values=codes))


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize("codes", [[-9999], [-999], [-99], [999], [888], [9999], [99999], [-999, -99], [-999, 9999]])
def test_an_undeclared_code_for_missing_values_is_refused(read, codes, suffix):
    crp = pd.Series([*codes, *codes, 0.5, 2.5, 1.25, 3, 0.75, 1.5, 2, 1][:10])
    content = TABLE.assign(crp=crp)
    message = refusal(read, content, suffix)
    assert f"na_values={ {'crp': list(map(float, codes))} }" in message and "keep=['crp']" in message
    assert_clean(read(content, suffix, na_values=codes), X.assign(crp=crp.mask(crp.isin(codes))))
    assert_clean(read(content, suffix, keep=["crp"]), X.assign(crp=crp))


def test_a_code_for_missing_values_is_repeated_and_twenty_standard_deviations_away(read):
    others = np.array([0, 4, 2, 2, 4, 0, 3, 1.0])  # their standard deviation is 1.604, and twenty of those are 32.07
    far = [-99, -99, *(others - 99 + 32.25)]
    near = [-99, -99, *(others - 99 + 32)]
    once = [-999, 1, *others]
    assert "[-99.0]" in refusal(read, TABLE.assign(crp=far))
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
    assert "'NA'], has no label" in refusal(read, content)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize("spelling", ["NA", "N/A", "n/a", "NULL"])
def test_a_label_that_is_spelled_as_the_missing_values_is_refused(read, spelling, suffix):
    is_doubtful = y.index.isin([1, 6])
    content = TABLE.astype(object).fillna({"Größe": spelling}).assign(diagnosis=y.mask(is_doubtful, spelling))
    message = refusal(read, content, suffix)
    assert "Sample 2" in message and f"{spelling!r}], has no label" in message
    assert "rename it in the file" in message

    labelled = [part[~is_doubtful].reset_index(drop=True) for part in (X, y)]
    assert_clean(read(content, suffix, skiprows=[2, 7]), *labelled)
    renamed = y.mask(is_doubtful, "North America")
    assert_clean(read(content.assign(diagnosis=renamed), suffix), y=renamed)


def test_na_stays_a_class_unless_the_missing_values_of_x_are_spelled_so(read):
    labels = y.replace("case", "NA")
    content = TABLE.assign(diagnosis=labels)
    assert_clean(read(content.to_csv(index=False, na_rep="n/a")), y=labels)
    assert_clean(read(content.assign(genotype=GENOTYPES), drop=["genotype"]), y=labels)
    assert "marks missing values" in refusal(read, content.assign(genotype=GENOTYPES), encode=["genotype"])


def test_unlabelled_samples_at_the_end_can_be_skipped(read):
    content = CLEAN.replace(",,", ",NA,") + "50,900,1,NA\n" * 12
    message = refusal(read, content)
    assert "Sample 11" in message and "skipfooter=" in message
    assert_clean(read(content, skipfooter=12))


def test_a_class_of_one_sample_is_read(read):
    assert read(CLEAN.replace("case", "rare", 1))[1].tolist() == ["rare", *y[1:]]


@pytest.mark.parametrize("spelling", ["Case", "case."])
def test_labels_that_are_nearly_alike_are_reported(read, spelling):
    assert f"{sorted([spelling, 'case'])} differ only" in refusal(read, CLEAN.replace("case", spelling, 1))


def test_the_means_of_a_class_are_known_by_their_name(read):
    content = with_row("Mean", 50, 900, 1, "control", table=TABLE.set_axis(NAMES).reset_index(names="id"))
    assert "seems to hold totals" in refusal(read, content, drop=["id"])


def test_headers_match_whatever_their_case_and_spaces(read):
    content = TABLE.rename(columns={"diagnosis": " DIAGNOSIS "}).assign(**{"Id ": NAMES, "notes": None})
    assert_clean(read(content, drop=["id", " Notes"]), y=y.rename("DIAGNOSIS"))
    assert_clean(read(TABLE.assign(AGE=NAMES), drop="AGE"))
    assert "'platelets'" in refusal(read, CLEAN, drop=["platelet"])
    assert "'class'" in refusal(read, CLEAN, label="class")
    assert "no label" in refusal(read, TABLE.assign(diagnosis=None))
    assert "'diagnosis' is repeated" in refusal(read, pd.concat([TABLE, y], axis=1))


def test_headers_that_only_look_repeated_are_read(read):
    names = {"age": "CD45", "platelets": "CD45.1"}
    assert_clean(read(TABLE.rename(columns=names)), X.rename(columns=names))


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_categories_are_encoded_and_missing_values_stay_missing(read, suffix):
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
    assert "transpose=" in refusal(read, in_columns)
    assert_clean(read(in_columns, transpose=True), *expected)
    assert "transpose=" in refusal(read, table.to_csv(), transpose=True)


def test_options_that_refer_to_the_header_work(read):
    assert "names=" in refusal(read, BODY)
    assert_clean(read(BODY, names=list(TABLE)))
    assert_clean(read(f"Study,,,\n{CLEAN}", header=1))
    assert_clean(read(TABLE.assign(id=NAMES), usecols=list(TABLE)))
    assert_clean(read(CLEAN.replace("case", "CASE", 1), converters={"diagnosis": str.lower}))
    assert_clean(read(GERMAN, decimal=",", dtype={"diagnosis": str}))
    assert "Sample 3" in refusal(read, "Study,,,\n" + CLEAN.replace(",,case", ",,"), header=1)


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
    with pytest.warns(UserWarning, match="'csae'"):
        read(CLEAN.replace("case", "csae", 1))


def test_nuisances_are_set_apart_and_checked_like_any_column(tmp_path):
    sites = ["north", "south", None, "north ", "south"] * 2
    path = tmp_path / "table.csv"
    TABLE.assign(Site=sites, batch=["1", "2", "2b", "1", "2"] * 2).to_csv(path, index=False)
    with pytest.raises(ValueError, match="'2b' under 'batch'"):
        read_table(path, "diagnosis", nuisance=["site", "batch"])
    with pytest.raises(ValueError, match="named 'sight'"):
        read_table(path, "diagnosis", nuisance="sight")

    features, _, nuisance = read_table(path, "diagnosis", nuisance=["site", "AGE", "batch"], encode="batch")
    assert_frame_equal(features, X.drop(columns="age"))
    assert nuisance["Site"].fillna("?").tolist() == ["north", "south", "?", "north", "south"] * 2
    assert nuisance["age"].equals(X["age"]) and nuisance["batch"].tolist() == ["1", "2", "2b", "1", "2"] * 2
    assert read_table(path, "diagnosis", ["site", "batch"], nuisance=[])[2] is None

    for site, message in ((["North", "north."] * 5, "'North', 'north.'"), (None, "is empty")):
        TABLE.assign(site=site).to_csv(path, index=False)
        with pytest.raises(ValueError, match=message):
            read_table(path, "diagnosis", nuisance="site")


@pytest.mark.parametrize("options", [{"label": "outcome"}, {"nuisance": ["laboratory"]}])
def test_a_name_that_is_not_there_is_answered_with_the_columns_at_both_ends(read, options):
    wide = pd.DataFrame(np.ones((10, 100))).add_prefix("m").assign(clinic="A", diagnosis=y)
    with pytest.raises(ValueError, match=r"columns are \['m0', .*'m5', \.\.\., .*'clinic', 'diagnosis'\]"):
        read(wide, **options)


def model_of(names, importances=None):
    importances = np.ones(len(names)) if importances is None else np.array(importances)
    return SimpleNamespace(feature_names_in_=np.array(names, dtype=object), feature_importances_=importances)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_samples_without_labels(read, suffix):
    assert_frame_equal(read(X, suffix, label=None), X)
    assert_frame_equal(read(X[:1], suffix, label=None), X[:1])
    assert "totals" in refusal(read, with_row(*X.sum(), table=X), suffix, label=None)


@pytest.mark.parametrize("header", ["age", "mean radius", "age_2"])
def test_a_single_column(read, header):
    expected = pd.DataFrame({header: [41.5, 63]})
    assert_frame_equal(read(expected, label=None), expected)
    assert_frame_equal(read(f"{header}\n41,5\n63\n", label=None, decimal=",", model=model_of([header])), expected)
    assert "decimal comma" in refusal(read, f"{header}\n41,5\n63,5\n", label=None, sep=",")


@pytest.mark.parametrize("patients", [[7, 7, 3, 3, 12, 12, 5, 5, 9, 9], list("aabbccddee")])
def test_repeated_identifiers_become_groups(read, patients):
    content = TABLE.assign(patient=patients)
    assert "groups='patient'" in refusal(read, content)
    for groups in ("Patient", ["patient"]):
        result = read(content, groups=groups, nuisance=[])
        assert_clean(result)
        assert result[2] is None
        assert_series_equal(result[3], content.patient)
    assert read(content, drop="patient", groups=[])[2] is None
    assert "one header" in refusal(read, content, groups=["patient", "age"])
    assert "no group" in refusal(read, TABLE.assign(patient=[None, *patients[1:]]), groups="patient")


def test_a_model_gets_its_features_in_its_order(read):
    model = model_of(["sex=f", "Größe", "unused", "sex=m", "age"], [1, 1, 0, 1, 1])
    sex = pd.Series(["f"] * 9 + [None])
    content = TABLE.assign(sex=sex, id=range(10), notes="text").set_axis(NAMES).to_csv()
    is_f = sex.map({"f": 1.0})
    expected = X.assign(**{"sex=f": is_f, "sex=m": 1 - is_f, "unused": np.nan})[model.feature_names_in_]
    assert_clean(read(content, model=model), expected.set_axis(NAMES), y.set_axis(NAMES))
    assert_frame_equal(read(X[:1].assign(sex="f"), label=None, model=model), expected[:1])
    assert read(X.assign(sex=None, age=None), label=None, model=model).count().tolist() == [0, 9, 0, 0, 0]

    assert "never seen ['sex=x']" in refusal(read, TABLE.assign(sex="x"), model=model)
    assert "needs ['sex=f', 'sex=m']" in refusal(read, TABLE, model=model)
    assert "'age' is repeated" in refusal(read, pd.concat([TABLE.assign(sex="f"), X.age], axis=1), model=model)
    assert_clean(read(pd.concat([TABLE, X.age], axis=1), model=model_of(["Größe"])), X[["Größe"]])


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize("options", [{}, {"index_col": 0}, {"header": 0}, {"drop": "age"}])
@pytest.mark.parametrize("name", ["diagnosis", "age"])
def test_a_repeated_header_is_refused(read, name, options, suffix):
    content = pd.concat([X.platelets.rename("id") + 0.5, TABLE, TABLE[name]], axis=1)
    assert f"{name!r} is repeated" in refusal(read, content, suffix, **options)


def test_a_repeated_header_below_a_title_or_left_out(read):
    content = pd.concat([TABLE, X.age], axis=1).to_csv(index=False)
    assert "'age' is repeated" in refusal(read, f"Study\n{content}", header=1, sep=",")
    assert_clean(read(content, usecols=range(4)))


def test_comments_do_not_disturb_the_position_of_a_sample(read):
    comments = "# From: a\n# To: b\n"
    assert_clean(read(comments + CLEAN, comment="#"))
    message = refusal(read, comments + CLEAN.replace(",,case", ",,"), comment="#")
    assert "Sample 3, ['67.0', '1350', '', ''], has no label" in message


@pytest.mark.parametrize("entry", ["(1.5)", "0.52-", "<0.1", "TRUE", "inf"])
def test_an_entry_with_a_value_is_not_to_be_erased(read, entry):
    message = refusal(read, CLEAN.replace(",,", f",{entry},"))
    assert repr(entry) in message and "na_values" not in message and "drop=" not in message


def test_none_among_numbers_is_missing_only_if_declared(read):
    content = CLEAN.replace(",,", ",None,")
    assert "na_values=['None']" in refusal(read, content)
    assert_clean(read(content, na_values=["None"]))


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_truth_values_are_numbers_only_among_themselves(read, suffix):
    truths = [True, False, None, True, False] * 2
    assert_clean(read(TABLE.assign(smokes=truths), suffix), X.assign(smokes=np.array(truths, dtype=float)))
    assert "'True'" in refusal(read, TABLE.assign(smokes=[1, 0, True, 2, 5] * 2), suffix)


def test_999_among_ages_is_a_code(read):
    ages = [*range(69, 19, -1), 999, 999, 999]
    content = pd.DataFrame({"age": ages})
    assert "na_values={'age': [999.0]}" in refusal(read, content, label=None)
    assert read(content, label=None, na_values={"age": [999.0]}, keep="age").age.max() == 69


@pytest.mark.parametrize(
    "options",
    [
        {"nrows": 3},
        {"delimiter": ","},
        {"na_values": {"b": [-1]}},
        {"na_values": [-1]},
        {"usecols": ["b", "c", "diagnosis"]},
        {"skiprows": [2]},
        {"converters": {"a": lambda text: 2 * float(text)}},
    ],
)
def test_options_mean_what_they_do_in_pandas(read, options):
    content = "a,b,c,diagnosis\n-1,2.5,yes,u\n3,-1,no,v\n5,7,no,u\n4,1,yes,v\n"
    options = options | {"true_values": ["yes"], "false_values": ["no"]}
    expected = pd.read_csv(io.StringIO(content), **options)
    assert_clean(read(content, **options), expected.drop(columns="diagnosis").astype(float), expected.diagnosis)


def test_options_for_missing_values_and_truths_reach_labels_and_categories(read):
    content = "region,diagnosis\nNA,yes\nEU,no\n"
    features, labels = read(content, encode="region", keep_default_na=False, true_values=["yes"], false_values=["no"])
    assert features.to_dict("list") == {"region=EU": [0, 1], "region=NA": [1, 0]}
    assert labels.tolist() == [True, False]
    assert "na_values= names ['AGE']" in refusal(read, CLEAN, na_values={"AGE": [-1]})


def test_categories_that_differ_in_case_get_a_warning(read):
    with pytest.warns(UserWarning, match="'Male', 'male'") as caught:
        read(TABLE.assign(sex=["male", "Male"] * 5), encode="sex")
    assert caught[0].filename == __file__


def test_identifiers_are_not_encoded(read):
    content = pd.DataFrame({"name": [f"S{i}" for i in range(2000)]})
    assert "more than 1000 categories" in refusal(read, content, label=None, encode="name")


def test_a_workbook_beyond_the_limit_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "diagnosis", " "
    book.save(tmp_path / "wide.xlsx")
    with pytest.raises(ValueError, match="A1:XFD1048576, and the limit is 5,000,000 cells"):
        read_table(tmp_path / "wide.xlsx", "diagnosis")


def test_a_damaged_workbook_is_named_so(tmp_path):
    whole, cut, broken = (tmp_path / f"{name}.xlsx" for name in ("whole", "cut", "broken"))
    TABLE.to_excel(whole, index=False)
    cut.write_bytes(whole.read_bytes()[:2000])
    with zipfile.ZipFile(whole) as source, zipfile.ZipFile(broken, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name)[: -100 if "sheet1" in name else None])
    for path in (cut, broken):
        with pytest.raises(ValueError, match="damaged"):
            read_table(path, "diagnosis")


def test_open_files_and_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    TABLE.to_csv(tmp_path / "study.csv", index=False, encoding="utf-8")
    TABLE.to_excel(tmp_path / "study.xlsx", index=False)
    for name in ("study.csv", "study.xlsx"):
        assert_clean(read_table(f"~/{name}", "diagnosis"))
        with open(tmp_path / name, "rb") as file:
            assert_clean(read_table(file, "diagnosis"))
    with open(tmp_path / "study.csv", encoding="utf-8") as file:
        assert_clean(read_table(file, "diagnosis", encoding="utf-8"))
    assert_clean(read_table(io.StringIO(CLEAN), "diagnosis"))

    nameless = io.BytesIO((tmp_path / "study.xlsx").read_bytes())
    with pytest.raises(ValueError, match="sheet_name=0"):
        read_table(nameless, "diagnosis")
    assert_clean(read_table(nameless, "diagnosis", sheet_name=0))


def test_a_declared_code_is_known_by_its_value_in_a_transposed_file(read):
    content = "Sample,p,q,r\ndiagnosis,a,b,a\ncrp,0.000,1.5,2\n"
    expected = pd.DataFrame({"crp": [np.nan, 1.5, 2]}, index=list("pqr"))
    assert_frame_equal(read(content, transpose=True, na_values=0)[0], expected)


def test_a_transposed_file_may_begin_with_a_feature(read):
    assert_clean(read(TABLE.T.to_csv(header=False), transpose=True))


def test_surplus_fields_never_become_row_names_unasked(read):
    assert "Expected 3 fields" in refusal(read, "id,diagnosis,a\n0,1,2,\n1,0,3,\n", drop="id")
    with pytest.warns(pd.errors.ParserWarning):
        assert "Length of header" in refusal(read, BODY, names=list(TABLE)[1:])


def test_a_nuisance_of_whole_numbers_can_be_declared_a_quantity_or_codes(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(100, 30))).add_prefix("m")
    frame.assign(age=rng.integers(60, 80, 100), ill=np.arange(100) % 2).to_csv(tmp_path / "a.csv", index=False)

    def kind(**declared):
        X, y, nuisance = read_table(tmp_path / "a.csv", "ill", nuisance="age", header="infer", **declared)
        return validate(GMLVQ(), X, y, 2, nuisance=nuisance, progress=False).nuisance["kind"].item()

    with pytest.raises(ValueError, match="encode= or in keep="):
        kind()
    assert (kind(keep="age"), kind(encode="age")) == ("covariate", "categories")
