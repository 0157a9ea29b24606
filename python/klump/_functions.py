"""Written by tools/generate.py from the parameter structs; edit those instead."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from klump import _compare, _duplicates, _explain, _table
from klump._compare import Comparison
from klump._duplicates import Duplicates
from klump._explain import Explanation
from klump._results import Clustering, Names, Path, Pipeline


def fit(
    data: Any,
    k: int | str | Iterable[int] | None = "auto",
    *,
    show: Names = None,
    rows: Literal["typical", "none"] | None = "typical",
    outlier_scores: bool = False,
    outlier_limit: float | None = None,
    map: bool = False,
    stability: bool = False,
    columns: Names = None,
    ignore: Names = None,
    category: Names = None,
    cyclic: str | Mapping[str, float] | Iterable[str] | None = None,
    literal: Names = None,
    text: Names = None,
    describe: str | None = None,
    profile: Names = None,
    truth: str | None = None,
    weight: str | Mapping[str, float] | Iterable[str] | None = None,
    scale: Literal["auto", "standard", "none"] | None = "auto",
    na: Names = None,
    views: Mapping[str, Names] | Iterable[Names] | None = None,
    embed: Path | None = None,
    keep_stop_words: bool = False,
    stem: str | bool | None = None,
    ngrams: int | None = None,
    min_df: int | float | None = None,
    max_df: int | float | None = None,
    max_terms: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    memory: int | str | None = None,
    stop_words: Names | Path = None,
    user_words: Names | Path = None,
    skip_bad_rows: bool = False,
    format: Literal["csv", "jsonl", "parquet", "arrow", "xlsx", "npy", "fvecs", "fbin", "lines"]
    | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: Literal["point", "comma"] | None = None,
    skip: int | None = None,
    sheet: str | None = None,
    header: bool | None = None,
    labels: Path | None = None,
    keep: Names = "id",
    distances: bool = False,
    memberships: bool = False,
    margins: bool = False,
    like: Pipeline | Path | None = None,
    start: Any = None,
    method: str | None = None,
    **params: Any,
) -> Clustering:
    """Cluster a table and explain the result, as `klump fit` does.

    Parameters
    ----------
    data
        The path of a file or of a folder of documents; a pandas, polars or Arrow table; a dict of
        columns; a 2-D array; or a list of strings.
    k
        How many clusters: a count, a range such as 2..30 to choose from, or auto (the default).
        Several are given as `range(2, 31)` or `"2..30"`.
    show
        Show these columns in the summary and the report, even if they identify a person.
    rows
        none keeps every single row's values out of the summary and the report.
    outlier_scores
        Give each row a score: how many times sparser its surroundings are than those of its
        neighbours.
    outlier_limit
        Score each row, and call it an outlier if its score is above this, such as 2.
    map
        Give each row a place on a map, map_x and map_y, on which similar rows lie together
        (UMAP).
    stability
        Measure each cluster's stability on all rows and for any method, which takes four more
        fits (default: on a sample, for k-means on a table).
    columns
        Cluster on these columns only, whatever they look like.
    ignore
        Leave these columns out.
    category
        Read these columns as categories.
    cyclic
        A column whose values go round, with its period, such as hour=24 or month=12. A dict of
        columns and numbers does the same.
    literal
        Take these columns' values as they stand: infer no missing code, flag, place, logarithm
        or cap.
    text
        Cluster on the words in these columns, and on any numeric columns beside them.
    describe
        Name the clusters from the text in this column, without clustering on it.
    profile
        Keep these columns out of the clustering, and describe each cluster by them, such as
        churn and revenue.
    truth
        A column of known classes: it is kept out of the features, and the clusters are scored
        against it.
    weight
        COLUMN=2 makes a column count twice; COLUMN alone holds the weight of each row. A dict
        of columns and numbers does the same.
    scale
        auto standardises a table's numbers, logs skewed amounts first, weighs each column by
        how well it separates groups, and leaves vectors and arrays as they are; standard only
        standardises everything.
    na
        Further spellings of a missing value.
    views
        Groups of columns, each of which a multi-view method (by default wcomec) weighs as one:
        names, numbers from 1, and ranges such as red..blue or 10-19. Give lists of names or of
        indices from 0, or a dict of those.
    embed
        Cluster text by its meaning, with a sentence-transformers model: a folder, or a name on
        the Hugging Face hub such as all-MiniLM-L6-v2, which is downloaded once. Terms then only
        name the clusters.
    keep_stop_words
        Do not drop the built-in stop words.
    stem
        Reduce words to their stems; none does not (default: english for short texts, else
        none). Name the language; True means "english", and False none.
    ngrams
        Also count runs of up to this many words (default: common pairs in short texts, else 1).
    min_df
        Drop terms in fewer documents: a count, or a share such as 0.01; 1 also keeps rare names
        and contact details (default: 2, or 1 below 100 documents).
    max_df
        Drop terms in more documents: a count, or a share such as 0.5.
    max_terms
        Keep only this many terms, the most often used.
    seed
        The seed of every random choice.
    threads
        How many threads (default: one for each core).
    memory
        The most memory to use, such as 512M or 4G; fit and predict read a larger file in passes
        (default: half of the machine's or container's). A number is bytes. The result's arrays
        take 13 bytes a row on top.
    stop_words
        A file of words to drop, one a line, beside the built-in Chinese and English ones. A
        list of them does too.
    user_words
        A file of words and phrases to keep in one piece, one a line, such as a jieba user
        dictionary. A list of them does too.
    skip_bad_rows
        Give cluster -1 to rows that cannot be read, instead of stopping at the first.
    format
        The kind of file.
    encoding
        The encoding of a text file that is not UTF-8, such as windows-1252 or gbk.
    delimiter
        The character between fields, or tab.
    decimal
        The decimal mark.
    skip
        How many lines stand above the table.
    sheet
        The sheet of a workbook (default: the one with the most cells).
    header
        The table starts with a row of names.
    labels
        Write each row's cluster as .csv, .tsv, .jsonl (each also .gz or .zst), .parquet,
        .feather or .xlsx; - for standard output.
    keep
        The input's columns to write beside the labels: id, all, none, or their names.
    distances
        Add each row's distance and outlier flag to the labels, as predict always does.
    memberships
        With a soft method, add how far each row belongs to each cluster to the labels.
    margins
        Add each row's runner-up cluster to the labels, and the margin by which its own is
        ahead, up to 1.
    like
        Keep the cluster numbers of an earlier model, and by default its K. Give a result or its
        file.
    start
        Start from these centres: a table with the same columns, and a row for each cluster. It
        can be anything that `data` can be.
    method
        The clustering method (default: auto; kmeans if one of its flags is given, and wcomec
        with views).
    **params
        The method's parameters, such as `effort`.
    """
    return _table.fit(**locals())


def compare(
    data: Any,
    k: int | str | Iterable[int] | None = "auto",
    *,
    show: Names = None,
    rows: Literal["typical", "none"] | None = "typical",
    outlier_scores: bool = False,
    outlier_limit: float | None = None,
    map: bool = False,
    stability: bool = False,
    columns: Names = None,
    ignore: Names = None,
    category: Names = None,
    cyclic: str | Mapping[str, float] | Iterable[str] | None = None,
    literal: Names = None,
    text: Names = None,
    describe: str | None = None,
    profile: Names = None,
    truth: str | None = None,
    weight: str | Mapping[str, float] | Iterable[str] | None = None,
    scale: Literal["auto", "standard", "none"] | None = "auto",
    na: Names = None,
    views: Mapping[str, Names] | Iterable[Names] | None = None,
    embed: Path | None = None,
    keep_stop_words: bool = False,
    stem: str | bool | None = None,
    ngrams: int | None = None,
    min_df: int | float | None = None,
    max_df: int | float | None = None,
    max_terms: int | None = None,
    methods: Names = None,
    time_limit: float = 10.0,
    seed: int = 0,
    threads: int | None = None,
    memory: int | str | None = None,
    stop_words: Names | Path = None,
    user_words: Names | Path = None,
    skip_bad_rows: bool = False,
    format: Literal["csv", "jsonl", "parquet", "arrow", "xlsx", "npy", "fvecs", "fbin", "lines"]
    | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: Literal["point", "comma"] | None = None,
    skip: int | None = None,
    sheet: str | None = None,
    header: bool | None = None,
    labels: Path | None = None,
    keep: Names = "id",
    distances: bool = False,
    memberships: bool = False,
    margins: bool = False,
    **unknown: Any,
) -> Comparison:
    """Run the methods that suit a table, each with its defaults, and rank them.

    Keywords that are not listed here are those of `klump.fit`. Every method is asked for the same
    number of clusters, a file must fit in `memory`, and `labels` gets the best method's clusters.

    Parameters
    ----------
    methods
        Run these methods only, whatever the size of the table.
    time_limit
        The seconds after which a method is stopped and skipped.
    """
    return _compare.compare(**locals())


def duplicates(
    data: Any,
    threshold: float | None = None,
    *,
    metric: Literal["euclidean", "cosine"] | None = None,
    columns: Names = None,
    ignore: Names = None,
    text: Names = None,
    unique: Path | None = None,
    labels: Path | None = None,
    keep: Names = "id",
    threads: int | None = None,
    memory: int | str | None = None,
    skip_bad_rows: bool = False,
    format: Literal["csv", "jsonl", "parquet", "arrow", "xlsx", "npy", "fvecs", "fbin", "lines"]
    | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: Literal["point", "comma"] | None = None,
    skip: int | None = None,
    sheet: str | None = None,
    header: bool | None = None,
    **unknown: Any,
) -> Duplicates:
    """Find groups of near-equal rows, texts or vectors, and one of each to keep.

    A row is kept unless an earlier kept row is within `threshold` of it. `data`, and the keywords
    that are not listed here, are those of `klump.fit`. A file must fit in `memory`.

    Parameters
    ----------
    threshold
        The largest distance between a duplicate and the row that is kept (default: 0.01 for the
        cosine distance of texts and vectors, else 0).
    metric
        How numbers are compared, in their own units (default: cosine for a column of vectors,
        euclidean for an array, and euclidean in interquartile ranges for a table's columns).
    columns
        Compare these columns only (default: all but an id without repeats).
    text
        Compare these columns by their words, whatever they look like.
    unique
        Write the rows to keep, with all their columns, in any format of the labels.
    labels
        Write each row's group, whether to keep it, and its distance from the kept row, as .csv,
        .tsv, .jsonl, .parquet, .feather or .xlsx; - for standard output.
    """
    return _duplicates.duplicates(**locals())


def explain(
    data: Any,
    labels: Any = None,
    *,
    cluster: str | None = "cluster",
    show: Names = None,
    rows: Literal["typical", "none"] | None = "typical",
    columns: Names = None,
    ignore: Names = None,
    category: Names = None,
    cyclic: str | Mapping[str, float] | Iterable[str] | None = None,
    literal: Names = None,
    text: Names = None,
    describe: str | None = None,
    profile: Names = None,
    truth: str | None = None,
    weight: str | Mapping[str, float] | Iterable[str] | None = None,
    scale: Literal["auto", "standard", "none"] | None = "auto",
    na: Names = None,
    embed: Path | None = None,
    keep_stop_words: bool = False,
    stem: str | bool | None = None,
    ngrams: int | None = None,
    min_df: int | float | None = None,
    max_df: int | float | None = None,
    max_terms: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    memory: int | str | None = None,
    stop_words: Names | Path = None,
    user_words: Names | Path = None,
    skip_bad_rows: bool = False,
    format: Literal["csv", "jsonl", "parquet", "arrow", "xlsx", "npy", "fvecs", "fbin", "lines"]
    | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: Literal["point", "comma"] | None = None,
    skip: int | None = None,
    sheet: str | None = None,
    header: bool | None = None,
    **unknown: Any,
) -> Explanation:
    """Describe the clusters that any tool gave a table, as `klump explain` does.

    `data`, and the keywords that are not listed here, are those of `klump.fit`. A file must fit in
    `memory`.

    Parameters
    ----------
    labels
        A file with each row's cluster, or the column of FILE that holds it (default: FILE). The
        labels themselves do too, as a list or an array.
    cluster
        The column of clusters; -1 or an empty cell means none.
    """
    return _explain.explain(**locals())
