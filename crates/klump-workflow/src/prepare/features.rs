//! A table as the algorithms see it. Fitting, choosing K, scoring and predicting all take their rows from here.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use klump::{Data, for_caller};
use klump_table::spelling::counted;
use klump_table::{
    BadRows, Elements, Encoded, Encoding, Gap, Matrix, Table, Variable, with_elements,
};

use super::TextRows;
use crate::{Error, Result};

/// The encoded rows of a table, without those that have no value at all.
///
/// "Row" means a row of the matrix here; [`table_row`](Self::table_row) maps it back.
#[derive(Clone, Debug)]
pub(crate) struct Features {
    pub matrix: Arc<Matrix>,
    /// The text, whose dimensions follow those of `matrix`.
    pub text: Option<TextRows>,
    /// Both as one matrix. Whatever changes `matrix` must clear it.
    pub joined: OnceLock<TextRows>,
    /// The dimensions of each used column, other than text.
    pub spans: Vec<Range<usize>>,
    /// The missing cells, by row.
    pub gaps: Vec<Gap>,
    /// The table's rows in which a value was capped.
    pub capped: Vec<usize>,
    pub weights: Option<Vec<f64>>,
    pub n_table_rows: usize,
    /// The table's row for each row of the matrix, unless they are the same.
    kept: Option<Vec<usize>>,
}

impl Features {
    pub fn new(
        table: &Table,
        encoding: &Encoding,
        variables: &[Variable],
        text: Option<TextRows>,
        weights: Option<&[f64]>,
    ) -> Result<Self> {
        let Encoded { matrix, gaps, capped } = encoding.encode(table, variables)?;
        let mut is_empty = Vec::new();
        let n_counted = encoding.features.iter().filter(|feature| feature.counts()).count();
        for row in gaps.chunk_by(|a, b| a.row == b.row).filter(|gaps| gaps.len() == n_counted) {
            is_empty.resize(table.n_rows(), false);
            is_empty[row[0].row] = true;
        }
        if let Some(text) = &text {
            is_empty.resize(table.n_rows(), variables.is_empty());
            (0..)
                .zip(&mut is_empty)
                .for_each(|(row, is_empty)| *is_empty &= text.row(row).len() == 0);
        }
        let (spans, weights) = (encoding.spans(), weights.map(<[f64]>::to_vec));
        let all = Self {
            matrix,
            text,
            joined: OnceLock::new(),
            spans,
            gaps,
            capped,
            weights,
            n_table_rows: table.n_rows(),
            kept: None,
        };
        Ok(if is_empty.is_empty() { all } else { all.retain(|table_row| !is_empty[table_row]) })
    }

    /// Keeps the rows whose row in the table passes `test`.
    pub fn retain(self, test: impl Fn(usize) -> bool) -> Self {
        let rows: Vec<usize> =
            (0..self.n_rows()).filter(|&row| test(self.table_row(row))).collect();
        if rows.len() == self.n_rows() { self } else { self.select(&rows) }
    }

    /// A copy of some rising rows.
    pub fn select(&self, rows: &[usize]) -> Self {
        let moved = |gap: &Gap| rows.binary_search(&gap.row).ok().map(|row| Gap { row, ..*gap });
        Self {
            matrix: Arc::new(self.matrix.select(rows)),
            text: self.text.as_ref().map(|text| text.select(rows)),
            joined: OnceLock::new(),
            gaps: self.gaps.iter().filter_map(moved).collect(),
            weights: self
                .weights
                .as_ref()
                .map(|weights| rows.iter().map(|&row| weights[row]).collect()),
            kept: Some(rows.iter().map(|&row| self.table_row(row)).collect()),
            spans: self.spans.clone(),
            capped: self.capped.clone(),
            n_table_rows: self.n_table_rows,
        }
    }

    /// The table's rows from `start` on that hold `count` rows of the matrix, or all if there are fewer.
    pub fn span_of(&self, start: usize, count: usize) -> Range<usize> {
        match self.rows_above(start).saturating_add(count) {
            end if end <= self.n_rows() => start..self.table_row(end - 1) + 1,
            _ => start..self.n_table_rows,
        }
    }

    /// Whether a row of the table is in the matrix.
    pub fn holds(&self, table_row: usize) -> bool {
        self.kept.as_ref().is_none_or(|kept| kept.binary_search(&table_row).is_ok())
    }

    fn rows_above(&self, table_row: usize) -> usize {
        self.kept.as_ref().map_or(table_row, |kept| kept.partition_point(|&row| row < table_row))
    }

    /// A span of the table's rows, as if they were a table. Any text is left out.
    pub fn slice(&self, span: Range<usize>) -> Self {
        let rows = self.rows_above(span.start)..self.rows_above(span.end);
        let [first, end] =
            [rows.start, rows.end].map(|at| self.gaps.partition_point(|gap| gap.row < at));
        let moved = |gap: &Gap| Gap { row: gap.row - rows.start, ..*gap };
        let capped = self.capped.iter().filter(|row| span.contains(row));
        let shifted =
            |kept: &Vec<usize>| kept[rows.clone()].iter().map(|row| row - span.start).collect();
        Self {
            matrix: Arc::new(self.matrix.select(&Vec::from_iter(rows.clone()))),
            text: None,
            joined: OnceLock::new(),
            spans: self.spans.clone(),
            gaps: self.gaps[first..end].iter().map(moved).collect(),
            capped: capped.map(|row| row - span.start).collect(),
            weights: self.weights.as_ref().map(|weights| weights[rows.clone()].to_vec()),
            n_table_rows: span.len(),
            kept: self.kept.as_ref().map(shifted),
        }
    }

    /// The table's rows with a value of more than this size.
    pub fn rows_beyond(&self, size: f64) -> Vec<usize> {
        let Elements::F64(values) = &self.matrix.elements else { return Vec::new() };
        let is_beyond =
            |row: &[f64]| row.iter().fold(false, |any, value| any | (value.abs() > size));
        let rows = values.chunks(self.matrix.width).enumerate();
        rows.filter(|(_, row)| is_beyond(row)).map(|(row, _)| self.table_row(row)).collect()
    }

    /// Leaves out the bad rows, which their text or a blank that is an answer would keep in.
    pub fn without(self, bad_rows: &BadRows) -> Self {
        if bad_rows.tally().count > 0 { self.retain(|row| !bad_rows.contains(row)) } else { self }
    }

    pub fn unweighted(self) -> Self {
        Self { weights: None, ..self }
    }

    pub fn n_rows(&self) -> usize {
        self.matrix.n_rows()
    }

    pub fn is_zero(&self, row: usize) -> bool {
        self.text.as_ref().is_none_or(|text| text.row(row).len() == 0)
            && self.matrix.row(row).iter().all(|&value| value == 0.0)
    }

    pub fn table_row(&self, row: usize) -> usize {
        self.kept.as_ref().map_or(row, |kept| kept[row])
    }

    /// One value for each row of the table, with `absent` for the rows that were left out.
    pub fn spread_out<T: Copy>(&self, values: Vec<T>, absent: T) -> Vec<T> {
        let Some(kept) = &self.kept else { return values };
        let mut all = vec![absent; self.n_table_rows];
        kept.iter().zip(values).for_each(|(&row, value)| all[row] = value);
        all
    }

    /// The rows for an algorithm.
    pub fn data(&self) -> Result<Data<'_>> {
        let data = match &self.text {
            None => {
                with_elements!(&self.matrix.elements, values => Data::new(values, self.matrix.width))
            }
            Some(text) if self.is_only_text() => text.data(),
            Some(text) => self.joined.get_or_init(|| text.after(&self.matrix)).data(),
        }?;
        Ok(self.weights.as_ref().map_or(Ok(data), |weights| data.with_weights(weights))?)
    }

    pub fn is_only_text(&self) -> bool {
        self.text.is_some() && self.spans.is_empty()
    }

    /// Rewords an algorithm's error about the matrix as one about the table.
    pub fn locate_error(&self, error: Error, table: &Table, encoding: &Encoding) -> Error {
        use klump::Error::{NotFinite, TooFewRows, TooLarge};
        match error {
            Error::Core(TooFewRows { n_rows, n_clusters }) => {
                let (clusters, rows) = (counted(n_clusters, "cluster"), counted(n_rows, "row"));
                let rows =
                    if self.kept.is_some() { rows + " with something to cluster on" } else { rows };
                table
                    .error(format!(
                        "{clusters} cannot be made of {rows}; {}",
                        for_caller("ask for fewer with `k`")
                    ))
                    .into()
            }
            Error::Core(NotFinite { row, column, .. } | TooLarge { row, column, .. }) => {
                let feature =
                    encoding.features.get(self.spans.partition_point(|span| span.end <= column));
                let problem = "its value is outside the supported range of ±1e130; correct it or change the unit";
                table
                    .cell_error(
                        self.table_row(row),
                        feature.map_or("", |feature| &feature.column),
                        problem,
                    )
                    .into()
            }
            error => error,
        }
    }
}
