"""Reading a dataset from a CSV file or a workbook.

pandas reads and converts the file. Conversion hides some faults: afterwards an absent field
looks like an empty one, the label 01 like 1, and 1.200 like 1.2. So pandas also supplies the
cells as they are written, for the labels, the categories and the checks.
"""

import csv
import re
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from os import PathLike
from statistics import mode
from typing import IO, Any
from unicodedata import normalize
from zipfile import BadZipFile

import numpy as np
import pandas as pd
from pandas import DataFrame, Index, Series
from pandas.errors import EmptyDataError, ParserError, ParserWarning

Headers = str | Iterable[str]

_MAX_CELLS = 5_000_000
_MAX_CATEGORIES = 1000
_ABSENT = "<no field>"
_NO_SEPARATOR = "\x1f"  # a control character, which no line contains
# These override the caller's options in the reads that only serve the checks.
_AS_WRITTEN = dict(dtype=object, keep_default_na=False, decimal=".", thousands=None)
_WHOLE_LINES = _AS_WRITTEN | dict(
    usecols=None, index_col=None, names=None, skipfooter=0, parse_dates=False, na_filter=False
)
_LAYOUT = (
    "Look for a stray separator or quotation mark, or an unquoted decimal comma. For a title above the header, "
    "see skiprows=; for a footnote, skipfooter=; for another separator, sep=. If only the header lacks a field, "
    "pass index_col=0 for row names, or index_col=False if each other line ends in a separator."
)
_NO_SAMPLE = "If the row is not a sample, delete it, or see skiprows= and skipfooter=."
_SUMMARY = (
    r"(?i)((grand |sub)?totals?|sum|mean|average|avg|median|sd|sem|std|stdev|min|max|count"
    r"|summe|gesamt|mittelwert|moyenne)[:.]?( \(.*\))?"
)
_IDENTIFIER = (
    r"(?i)(.*[\W_])?id|id[\W_].*"  # id as the last or the first word
    r"|.*(?-i:[a-z]I[Dd])"  # as in PatientID, but not in lipid
    r"|#|nr\.?|no\.|row|index|mrn|pid"
    r"|(patient|subject|participant|sample|record)[\W_]*(id|no|nr|num|number|code)?\.?"
)


def read_table(
    path: str | PathLike | IO,
    label: str | None,
    drop: Headers = (),
    *,
    encode: Headers = (),
    keep: Headers = (),
    nuisance: Headers | None = None,
    groups: Headers | None = None,
    model: Any = None,
    transpose: bool = False,
    **options: Any,
) -> Any:
    """Read a dataset, or new samples to predict, from a CSV file or a workbook.

    pandas reads the file and converts its numbers. Empty rows and columns are left out, and an unnamed first
    column holds the row names. What would be silently wrong is refused, with its cause: a line with too few or
    too many fields, a repeated header, a row of totals, text or ``inf`` among numbers, a dot that may mark
    either decimals or thousands, an identifier, a code for missing values, a missing label, and labels that
    differ only in case. A label that occurs only once gets a warning. Messages count the samples from 1, and
    quote their values.

    Parameters
    ----------
    path : str, path or open file
        A workbook if its suffix says so or ``sheet_name`` is given, and otherwise delimited
        text. An open file is read from its start. A sheet of an ``.xlsx`` or ``.xlsm`` workbook
        may span at most 5,000,000 cells, counted from A1 to the last cell that has a value or a
        format. For ``.xls``, ``.xlsb`` and ``.ods``, pandas names a package to install.
    label : str or None
        The header of the classes, or None if the samples have none. In this and the next five parameters, case
        and surrounding spaces do not matter. In the file, the text "None" is a class like any other. So is
        "NA", unless the other labels are numbers or the features have missing values that are spelled in the
        same way.
    drop : list of str
        Columns to leave out, such as an identifier that does not repeat.
    encode : list of str
        Columns of at most 1000 categories. Each category becomes a feature of zeros and ones,
        named ``column=category``; a missing value is missing in all of them. Categories that
        differ only in case stay apart, as the genotypes ``AA`` and ``Aa`` must, with a warning.
    keep : list of str
        Columns that are measurements, although they look like identifiers or totals, or seem to hold a code for
        missing values. Such a code is a number of one repeated digit, like -99 or 888, that occurs more than
        once and lies over 20 standard deviations from all the other values.
    nuisance : list of str, optional
        Columns such as the site or the age, to be returned apart from X. They are floats, unless they hold only
        text or are also named in `encode`. A model refuses a nuisance of many distinct integers as ambiguous.
        Name that column in `encode` if they are categories, and in `keep` if they are quantities.
    groups : str, optional
        The column that tells which samples belong together, such as the visits of a patient.
    model : fitted estimator, optional
        A model that was fitted to a DataFrame. X then has exactly its features, in its order.
        Categories are encoded as they were for the model, and one that it never saw is refused.
        A feature that the file lacks is NaN if its importance is zero, and is refused otherwise.
        The other columns are left out, unchecked.
    transpose : bool
        Whether the samples are in columns, under their names, as MetaboAnalyst saves them.
    **options
        For :func:`pandas.read_csv` or :func:`pandas.read_excel`, such as ``decimal``,
        ``thousands``, ``na_values``, ``encoding``, ``sep``, ``skiprows``, ``skipfooter``,
        ``index_col`` and ``sheet_name``. They refer to the file before it is transposed, and to
        its exact headers. By default text is UTF-8, and pandas finds the separator, always with
        its Python engine. An empty cell is always a missing value, but ``None`` and ``null``
        only if ``na_values`` names them. A cell that it names counts as empty, so a row of such
        cells is left out. ``dtype`` does not change the types that are returned.

    Returns
    -------
    X : DataFrame
        Floats, with NaN for a missing value. Its index is the file's row names, if it has any.
        If nothing else is returned, X is not in a tuple.
    y : Series
        Unless `label` is None. Integers or booleans if all labels are, and otherwise text.
    nuisance : DataFrame or None
        Only if `nuisance` is given; None for an empty list.
    groups : Series or None
        Only if `groups` is given; None for an empty list.

    Examples
    --------
    >>> from io import StringIO
    >>> from gmlvq.datasets import read_table
    >>> file = StringIO('''Patient;CRP;Sex;Diagnosis
    ... P1;0,5;f;None
    ... P2;12,5;m;Sepsis
    ... P2;;m;Sepsis''')
    >>> X, y, groups = read_table(file, "diagnosis", encode="sex", groups="patient", decimal=",")
    >>> X
        CRP  Sex=f  Sex=m
    0   0.5    1.0    0.0
    1  12.5    0.0    1.0
    2   NaN    0.0    1.0
    >>> y.tolist(), groups.tolist()
    (['None', 'Sepsis', 'Sepsis'], ['P1', 'P2', 'P2'])
    """
    table = _read(path, transpose, options)
    table.kept = table.find(keep)
    labelled = table.find(label)
    nuisances = table.find(nuisance)
    grouped = table.find(groups)
    encoded = table.find(encode)
    set_apart = labelled + nuisances + grouped + table.find(drop)
    row_names = _row_names(table, set_apart + encoded, transpose)
    headers = table.cells.columns.drop([*set_apart, *row_names])

    X = _features(table, headers, encoded) if model is None else _select(table, headers, model)
    y = _labels(table, labelled[0], headers) if labelled else None
    _check_totals(table, X, y)

    parts = [X, y] if labelled else [X]
    if nuisance is not None:
        variables = {name: _nuisance(table, name, encoded) for name in nuisances}
        parts.append(DataFrame(variables, X.index) if variables else None)
    if groups is not None:
        parts.append(_groups(table, *grouped) if grouped else None)
    index = _index(row_names)
    result = tuple(part if part is None else part.set_axis(index) for part in parts)
    return result if len(result) > 1 else result[0]


@dataclass
class _Table:
    """A file's samples: the `values` that pandas converts, and the `cells` as they are written."""

    values: DataFrame
    cells: DataFrame
    options: dict
    kept: Headers = ()

    def find(self, wanted: Any) -> list[str]:
        """Return the headers that an option names. An exact match wins, since Ca is not CA."""
        if wanted is None:
            return []
        found: list = []
        for name in map(_as_text, [wanted] if np.isscalar(wanted) else wanted):
            alike = [header for header in self.cells if header.lower() == name.lower()]
            if not alike:
                raise ValueError(
                    f"No column is named {name!r}; the columns are {_some(self.cells)}. "
                    "If those are not the headers, see skiprows=, sep=, names=, sheet_name= and transpose=."
                )
            found += [name] if name in alike else alike
            self.known(found[-1])  # refuses a repeated header
        return found

    def known(self, name: str) -> Series:
        """Return the cells of a column whose values are not missing."""
        cells = self.cells[name]
        if cells.ndim > 1:
            raise ValueError(
                f"The header {name!r} is repeated. Rename one, or pass transpose=True if the samples are in columns."
            )
        return cells[self.values[name].notna()]

    def refuse(self, is_faulty: Series, fault: str) -> None:
        """Raise an error that quotes the first faulty sample, if there is one."""
        if any(is_faulty):
            position = is_faulty.idxmax()
            raise ValueError(
                f"Sample {position + 1}, {_some(self.cells.loc[position])}, {fault}"
            )


def _read(path: Any, transpose: bool, options: dict) -> _Table:
    """Return the samples of a file without its empty rows and columns, or say why there are none."""
    has_workbook_suffix = re.search(r"(?i)\.(xls[xmb]?|ods)$", str(getattr(path, "name", path)))
    if "names" in options:  # or pandas might take a sample for a header, or a field for a name
        options = {"header": None, "index_col": False} | options
    parse = _parse_workbook if has_workbook_suffix or "sheet_name" in options else _parse_csv
    try:
        values, cells = parse(path, options)
    except UnicodeError as error:
        raise ValueError(
            "The file is not text in this encoding. If it is a workbook, pass sheet_name=0. Otherwise pass "
            "encoding='cp1252' for Western European Windows, encoding='utf-16' for Unicode text, or your own."
        ) from error
    except (BadZipFile, SyntaxError) as error:  # broken XML is a SyntaxError
        raise ValueError(f"The workbook is damaged or incomplete: {error}.") from error
    except (csv.Error, ParserError, ParserWarning, EmptyDataError) as error:
        raise ValueError(
            f"The lines of the file do not make a table ({error}). {_LAYOUT}"
        ) from error

    is_filled = (cells != "") & (cells != _ABSENT)
    rows = is_filled.any(axis=1)
    _check_widths(cells[rows])
    filled = np.ix_(rows, is_filled.any(axis=0))
    values, cells = values[filled], cells[filled]
    if transpose:
        values, cells = values.T, cells.T
    if len(cells) < 2:
        raise ValueError(
            "The file has no data below a header. Check skiprows=, or a workbook's sheet_name=."
        )
    headers = [_as_text(cell) or f"Unnamed: {i}" for i, cell in enumerate(cells[0])]
    frame = partial(DataFrame, columns=headers, dtype=object)
    return _Table(frame(values[1:]), frame(cells[1:]), options)


def _parse_csv(path: Any, options: dict) -> tuple:
    """Return the values and the cells of delimited text."""

    def read(**changes: Any) -> DataFrame:
        if hasattr(path, "seek"):
            path.seek(0)
        # No other engine tells an absent field from an empty one.
        return pd.read_csv(path, **options | changes | {"engine": "python"})

    options = {"encoding": "utf-8-sig", "skipinitialspace": True} | options
    if "sep" not in options and "delimiter" not in options:
        # pandas finds the separator, but in a single column it would take a letter for one.
        lines = read(
            sep=_NO_SEPARATOR, quoting=csv.QUOTE_NONE, header=None, nrows=2, **_WHOLE_LINES
        )
        separators = set(",;\t|: ").intersection(*lines[0])
        options["sep"] = None if separators else _NO_SEPARATOR
    return _parse(read, options)


def _parse_workbook(path: Any, options: dict) -> tuple:
    """Return the values and the cells of a sheet, unless it is too large for pandas to fill."""
    with pd.ExcelFile(path, options.get("engine")) as book:
        # Only openpyxl, which reads .xlsx and .xlsm, has this attribute.
        for i, sheet in enumerate(getattr(book.book, "worksheets", [])):
            if options.get("sheet_name", 0) in (i, sheet.title):
                span = sheet.calculate_dimension(force=True)
                if sheet.max_row * sheet.max_column > _MAX_CELLS:
                    raise ValueError(
                        f"The sheet spans {span}, and the limit is {_MAX_CELLS:,} cells. "
                        "Copy the data alone to a new sheet, or save it as a CSV file."
                    )
        return _parse(partial(pd.read_excel, book, **options), options)


def _parse(read: Callable, options: dict) -> tuple:
    """Return a file's values and its cells, as two arrays that begin with the header.

    Row names become an unnamed first column. A missing value is NaN among the values.
    """
    values = read()
    if not isinstance(values, DataFrame) or values.columns.nlevels > 1:
        raise ValueError("Give sheet_name= and header= one value each, and no chunksize=.")
    na_values = options.get("na_values")
    if isinstance(na_values, dict) and set(na_values) - set(values):
        raise ValueError(
            f"na_values= names {list(na_values)}, but the exact headers are {_some(values)}."
        )

    converters = dict.fromkeys(values, _tidy) | options.get("converters", {})
    with warnings.catch_warnings(action="ignore"):  # that the converters override dtype
        warnings.filterwarnings("error", "Length of header")  # fields would be lost
        cells = read(converters=converters, **_AS_WRITTEN)
    header = _header(read, values, options)
    if type(options.get("index_col")) in (int, str, list, tuple):  # not None or False
        header.insert(0, "")
        values = np.column_stack([values.index, values])
        cells = np.column_stack([cells.index, cells])

    values = np.vstack([header, values], dtype=object)
    cells = np.vstack([header, cells], dtype=object)
    cells[pd.isna(cells)] = ""
    is_word = np.isin(cells, ["None", "null"])  # these may mean zero, or be a category
    values[cells == ""] = np.nan
    return np.where(is_word, cells, values), cells


def _header(read: Callable, values: DataFrame, options: dict) -> list[str]:
    """Return the headers as written: pandas renames a second y to y.1, and names empty ones."""
    above = None if options.get("header") in (None, 0, "infer") else options["header"] - 1
    # Read as data, a first sample that is longer than the header raises an error. Otherwise
    # pandas takes its first field for a row name, and shifts all values.
    n_lines = 1 if "index_col" in options else 2
    lines = read(header=above, nrows=n_lines, **_WHOLE_LINES)
    written = {"", *map(_as_text, np.ravel(lines.to_records()[:1].tolist()))}
    header = []
    for name in map(_as_text, values):
        original = re.sub(r"^Unnamed: .*| ?\.\d+$", "", name)
        is_renamed = original in written and name not in written
        header.append(original if is_renamed else name)
    return header


def _check_widths(lines: np.ndarray) -> None:
    """Refuse a line with too few fields. The header alone may end in a separator."""
    is_absent = lines == _ABSENT
    is_column = (lines[:1] != "") | ~is_absent[1:].all(axis=0)
    short = lines[(is_absent & is_column).any(axis=1)]
    if short.size:
        raise ValueError(
            f"The line {_some(short[0])} has too few fields, so its values may have shifted. {_LAYOUT}"
        )


def _tidy(cell: Any) -> Any:
    """Return a workbook's number as it is, and all else as text without stray spaces."""
    if cell is None:
        return _ABSENT
    if type(cell) in (int, float):
        return cell
    visible = re.sub("[\0\u00ad\u200b\u200e\u200f\u2060\ufeff]", "", str(cell))
    return " ".join(normalize("NFC", visible).split())


def _as_text(cell: Any) -> str:
    """Return a cell as text, and a number with as many digits as a spreadsheet keeps."""
    return f"{cell:.15g}" if isinstance(cell, float) else str(_tidy(cell))


def _some(items: Iterable) -> str:
    """List items for a message. Of many, show both ends, where a name or a label tends to be."""
    shown = [*map(repr, items)]
    if len(shown) > 12:
        shown[6:-6] = ["..."]
    return f"[{', '.join(shown)}]"


def _row_names(table: _Table, taken: list[str], transpose: bool) -> DataFrame:
    """Return the columns that name the samples."""
    # pandas and readr save them under these headers.
    is_name = table.cells.columns.str.fullmatch(r"Unnamed: 0(\.\d+)*|\.\.\.1")
    # Transposed, the first column is the file's header, unless the file begins with a feature.
    first = table.values.iloc[:, 0]
    has_fractions = any(_floats(first) % 1 > 0)
    is_name[0] |= transpose and first.is_unique and not has_fractions
    return table.cells.loc[:, is_name].drop(columns=taken, errors="ignore")


def _index(row_names: DataFrame) -> Index:
    """Return the first row names that do more than count from zero or, as R does, from one."""
    count = row_names.index
    for _, names in row_names.map(_as_text).items():
        index = Index(list(_integers_or_text(names)))
        if not index.equals(count) and not index.equals(count + 1):
            return index
    return count


def _integers_or_text(text: Series) -> Series:
    """Return integers if all entries are. A code such as 01 or 250.10 is a name."""
    digits = text.str.extract(r"^([-+]?(?:0|[1-9]\d{0,14}))(?:[.,]0*)?$", expand=False)
    return text if digits.hasnans else digits.map(int)


def _features(table: _Table, headers: Index, encoded: list[str]) -> DataFrame:
    """Return the numeric features, and then the encoded ones. Empty columns are left out."""
    numeric, indicators = {}, {}
    for name in headers:
        cells = table.known(name)
        if name in encoded:
            indicators.update(_one_hot(cells))
        elif cells.size:
            if name.startswith("Unnamed: "):
                raise ValueError(
                    f"The values {_some(cells)} have no header. Give them one, or add drop={[name]}. {_LAYOUT}"
                )
            numeric[name] = _numbers(table, name)
            if name not in table.kept:
                _check_identifier(numeric[name])
    if not numeric | indicators:
        raise ValueError("No feature is left. Check drop= and sep=.")
    return DataFrame(numeric | indicators, table.cells.index)


def _select(table: _Table, headers: Index, model: Any) -> DataFrame:
    """Return a model's features in its order, with NaN for unused ones that the file lacks."""
    if not hasattr(model, "feature_names_in_"):
        raise ValueError(
            "model= needs a model that was fitted to a DataFrame with named features."
        )
    names = Index(model.feature_names_in_)
    indicators = names.difference(headers)  # such as sex=f, which comes from the column sex
    features = {}
    for header in headers:
        seen = [name for name in indicators if name.startswith(f"{header}=")]
        if header in names:
            features[header] = _numbers(table, header)
        elif seen:
            found = _one_hot(table.known(header))
            if unseen := set(found) - set(seen):
                raise ValueError(
                    f"The model has never seen {_some(sorted(unseen))}, only {_some(seen)}."
                )
            features.update(found.reindex(columns=seen, fill_value=0))
    used = names[model.feature_importances_ != 0]
    if absent := set(used) - set(features):
        raise ValueError(
            f"The model needs {_some(sorted(absent))}, but the columns are {_some(headers)}."
        )
    return DataFrame(features, table.cells.index, names, dtype=float)


def _numbers(table: _Table, name: str) -> Series:
    """Return the known values of a column as floats, unless one is text or may be misread."""
    cells = table.known(name)
    text = cells.astype(str)
    decimal = table.options.get("decimal", ".")
    thousands = table.options.get("thousands") or ""
    numbers = _floats(table.values[name].dropna())
    if numbers.hasnans:  # pandas leaves a number as text if its minus or space is typographic
        plain = text.str.replace("−", "-").str.replace(thousands, "").str.replace(decimal, ".")
        numbers = numbers.fillna(_floats(plain))

    is_truth = text.str.fullmatch("(?i)true|false")
    is_faulty = ~np.isfinite(numbers) | (is_truth & ~is_truth.all())
    if any(is_faulty):
        _refuse_text(table, text, is_faulty)
    _check_marks(cells, decimal, thousands, "decimal" in table.options)

    # Among text, as in a transposed file, pandas does not see that -999.00 is -999.
    declared = _floats(np.ravel(table.options.get("na_values", "")))
    numbers = numbers[~numbers.isin(declared)]
    if name not in table.kept:
        _check_codes(numbers)
    return numbers


def _floats(values: Any) -> Any:
    """Return floats, with NaN for what is no number."""
    return pd.to_numeric(values, errors="coerce").astype(float)


def _refuse_text(table: _Table, cells: Series, is_faulty: Series) -> None:
    """Refuse text among the numbers. Suggest na_values= only for a word, which holds no value."""
    cell = cells[is_faulty.idxmax()]
    advice = "Write it as a plain, finite number, or see decimal= and thousands=."
    if not re.search(r"(?i)\d|true|false|inf", cell):
        advice = f"Write a number or, only if nothing was measured, add na_values={[cell]}."
    if is_faulty.mean() > 0.5:
        advice += (
            f" If the column holds categories, add encode={[cells.name]}. If it identifies the samples, "
            f"add groups={cells.name!r} where a subject has several, and otherwise drop={[cells.name]}."
        )
    table.refuse(
        is_faulty, f"holds the text {cell!r} under {cells.name!r}. {advice} {_NO_SAMPLE}"
    )


def _check_marks(cells: Series, decimal: str, thousands: str, is_declared: bool) -> None:
    """Refuse a mark that pandas would misread: 41.5 with thousands=".", or 1.201 beside 913."""
    texts = [cell for cell in cells if isinstance(cell, str)]  # not a workbook's numbers
    marks = {".", thousands} - {decimal}
    in_threes = rf"\W?[1-9]\d{{0,2}}({re.escape(thousands)}\d{{3}})+({re.escape(decimal)}\d*)?"
    for text in texts:
        if marks & set(text) and not re.fullmatch(in_threes, text):
            raise ValueError(
                f"{cells.name!r} holds {text}, which does not suit {decimal=} and {thousands=}. "
                "Write all numbers alike. If a point marks thousands, pass decimal=',', thousands='.'."
            )

    column = " ".join(texts)
    pointed = re.search(r"\S+\.\d+", column)
    hundreds = re.search(r"(?<![.\d])\d{3}\b(?!\.)", column)
    may_be_integers = re.fullmatch(r"(-?(\d{1,3}|[1-9]\d{0,2}\.\d{3})( |$))*", column)
    if pointed and hundreds and may_be_integers and not is_declared:
        raise ValueError(
            f"{cells.name!r} holds {pointed[0]} beside {hundreds[0]}. "
            "If a point marks thousands, pass decimal=',', thousands='.'. If it marks a fraction, pass decimal='.'."
        )


def _check_codes(numbers: Series) -> None:
    """Refuse a number of one repeated digit, such as -99, that recurs far from all others."""
    recurring = set(numbers[numbers.duplicated()])
    suspects = [value for value in recurring if re.fullmatch(r"-?(\d)\1+\.(0|\1+)", str(value))]
    others = numbers[~numbers.isin(suspects)]  # without any code, or one would hide another
    if codes := [code for code in suspects if abs(others - code).min() > 20 * others.std()]:
        raise ValueError(
            f"{numbers.name!r} repeats {sorted(codes)} far from all its other values. If that means missing, "
            f"add na_values={ {numbers.name: sorted(codes)} }. If it was measured, add keep={[numbers.name]}."
        )


def _check_identifier(numbers: Series) -> None:
    """Refuse integers that are named as an identifier, count the samples, or only rise."""
    if any(numbers % 1) or numbers.nunique() < 3:  # two values are a yes and a no
        return
    steps = np.diff(numbers)
    is_count = (steps == 1).mean() > 0.75  # not all, since a count may start anew in each class
    is_shuffled_count = all(np.diff(sorted(numbers)) == 1)
    is_ordered = is_count or is_shuffled_count or all(steps > 0)
    # Fewer than eight values may be in order by chance.
    if re.fullmatch(_IDENTIFIER, numbers.name) or (is_ordered and len(numbers) >= 8):
        raise ValueError(
            f"{numbers.name!r} seems to number or identify the samples. If a subject has several samples, add "
            f"groups={numbers.name!r}, and pass the groups to fit and validate. Otherwise add drop={[numbers.name]}, "
            f"or keep={[numbers.name]} if it is a measurement."
        )


def _check_totals(table: _Table, X: DataFrame, y: Series | None) -> None:
    """Refuse a row that is named as a summary, or holds the sums or means of the others."""
    first = table.cells.iloc[:, 0].map(str)
    is_total = first.str.fullmatch(_SUMMARY)
    is_total &= first[~is_total].is_unique  # among categories, "average" is one more
    is_suspect = X.index == len(X) - 1  # without labels, only the last row
    if y is not None:
        is_suspect = ~y.duplicated(keep=False)  # a real class has more samples than one
        is_total |= is_suspect & y.map(str).str.fullmatch(_SUMMARY)
    is_total |= is_suspect & _sums_up(X.drop(columns=table.kept, errors="ignore"))
    table.refuse(is_total, f"seems to hold totals or averages. {_NO_SAMPLE}")


def _sums_up(X: DataFrame) -> Series:
    """Return whether each row holds the sums or the means of the others, to within rounding."""
    rounding = X.std() / 20
    is_sum = abs(X - X.sum() / 2) < rounding  # a total doubles the sum of its column
    is_mean = abs(X - X.mean()) < rounding
    n_agreeing = (is_sum | is_mean).sum(axis=1)
    n_known = X.loc[:, rounding > 0].count(axis=1)
    # One feature, or one of very few samples, may agree by chance.
    return (n_agreeing == n_known) & (n_known > 1) & (len(X) >= 5)


def _categories(cells: Series, case_may_differ: bool = False) -> Series:
    """Return cells as text. Of spellings that differ only in spaces, the commonest prevails.

    Spellings that differ only in case or closing punctuation are refused, or get a warning.
    """
    text = cells.map(_as_text).str.normalize("NFKC")
    spaceless = text.str.replace(" ", "")
    commonest = text.groupby(spaceless).agg(mode)
    alike = commonest[commonest.index.str.lower().str.rstrip(".,;").duplicated(keep=False)]
    if alike.size:
        message = f"Under {cells.name!r}, {_some(alike)} differ only in case or punctuation. Are they one category?"
        if not case_may_differ:
            raise ValueError(message)
        warnings.warn(message, stacklevel=5)
    return spaceless.map(commonest)


def _one_hot(cells: Series) -> DataFrame:
    """Return a feature of zeros and ones for each category."""
    if cells.nunique() > _MAX_CATEGORIES:
        raise ValueError(
            f"{cells.name!r} has more than {_MAX_CATEGORIES} categories. "
            "If it identifies the samples, name it in groups= or drop=, and not in encode=."
        )
    categories = _categories(cells, case_may_differ=True)  # the genotype AA is not Aa
    return pd.get_dummies(categories, cells.name, prefix_sep="=", dtype=float)


def _labels(table: _Table, name: str, headers: Index) -> Series:
    """Return the labels as booleans or integers if all of them are, and otherwise as text."""
    values = table.values[name]
    is_missing = values.isna()
    if _floats(values.dropna()).hasnans:
        # Among words NA may be a class, unless the features' missing values are spelled so.
        classes = {"NA", "N/A", "n/a", "NULL"}.difference(np.ravel(table.cells[headers]))
        is_missing &= ~table.cells[name].isin(classes)
    fault = "has no label, or one that marks missing values. If that is a class, rename it in the file."
    table.refuse(is_missing, f"{fault} To predict new samples, pass label=None. {_NO_SAMPLE}")
    truths = values.map(str).str.lower()
    if set(truths) <= {"true", "false"}:
        return truths == "true"
    labels = _categories(table.cells[name])
    sizes = labels.value_counts()  # among very few samples, a class of one is no surprise
    if sizes.min() == 1 and sizes.max() >= 5:
        warnings.warn(
            f"Is the label {sizes.idxmin()!r} misspelt? It occurs once.", stacklevel=3
        )
    return _integers_or_text(labels)


def _nuisance(table: _Table, name: str, encoded: list[str]) -> Series:
    """Return a nuisance as floats, or as text if it is encoded or holds no number."""
    cells = table.known(name)
    if cells.empty:
        raise ValueError(f"The column {name!r} is empty. Take it out of nuisance=.")
    is_number = cells.astype(str).str.fullmatch(r"(?i)\W?\d[\d.,' ]*(e\W?\d+)?|true|false")
    if any(is_number) and name not in encoded:
        # To the models, pandas' Float64 says that whole numbers are no codes.
        return _numbers(table, name).astype("Float64" if name in table.kept else float)
    return _categories(cells)


def _groups(table: _Table, name: str, *others: str) -> Series:
    """Return each sample's group, as an integer or as text."""
    if others:
        raise ValueError("groups= takes one header.")
    table.refuse(table.values[name].isna(), f"has no group under {name!r}.")
    return _integers_or_text(_categories(table.cells[name]))
