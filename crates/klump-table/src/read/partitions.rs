//! Hive's partitions: a folder called `year=2024` gives its rows a column.

use std::path::Path;
use std::sync::Arc;

use arrow_array::types::Date32Type;
use arrow_array::{ArrayRef, Date32Array, Float64Array, Int64Array, StringArray, UInt32Array};
use chrono::NaiveDate;
use percent_encoding::percent_decode;

use super::arrow::to_column;
use crate::spelling::number::plain;
use crate::{Column, Error, Result};

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// A column that has one value in each part.
#[derive(Debug)]
pub(super) struct Partition {
    pub name: String,
    values: ArrayRef,
}

impl Partition {
    /// Those of any of the `files`, outermost first.
    pub fn all(files: &[&Path]) -> Vec<Self> {
        let mut found: Vec<(String, Vec<Option<String>>)> = Vec::new();
        for (part, file) in files.iter().enumerate() {
            for (name, value) in file.parent().into_iter().flatten().filter_map(|folder| {
                let (name, value) = folder.to_str()?.split_once('=')?;
                (!name.is_empty()).then(|| (decoded(name), decoded(value)))
            }) {
                let at = found.iter().position(|(known, _)| *known == name).unwrap_or_else(|| {
                    found.push((name, vec![None; files.len()]));
                    found.len() - 1
                });
                found[at].1[part] = Some(value).filter(|value| !value.is_empty() && value != NULL);
            }
        }
        found.into_iter().map(|(name, values)| Self { name, values: typed(&values) }).collect()
    }

    /// The column for some rows of a part.
    pub fn column(&self, part: usize, n_rows: usize) -> Result<Column> {
        let rows = UInt32Array::from_value(part as u32, n_rows);
        let values = arrow_select::take::take(&self.values, &rows, None).map_err(Error::new)?;
        to_column(self.name.clone(), vec![values])
    }
}

fn decoded(text: &str) -> String {
    percent_decode(text.as_bytes()).decode_utf8().map_or_else(|_| text.to_owned(), Into::into)
}

/// The narrowest type that loses nothing, so `007` stays text.
fn typed(values: &[Option<String>]) -> ArrayRef {
    fn all<T>(values: &[Option<String>], read: fn(&str) -> Option<T>) -> Option<Vec<Option<T>>> {
        values
            .iter()
            .map(|value| value.as_deref().map_or(Some(None), |v| read(v).map(Some)))
            .collect()
    }
    let integer = |text: &str| text.parse::<i64>().ok().filter(|x| x.to_string() == text);
    let date = |text: &str| {
        let date = text.parse::<NaiveDate>().ok().filter(|date| date.to_string() == text);
        date.map(Date32Type::from_naive_date)
    };
    if let Some(integers) = all(values, integer) {
        Arc::new(Int64Array::from(integers))
    } else if let Some(numbers) = all(values, plain) {
        Arc::new(Float64Array::from(numbers))
    } else if let Some(days) = all(values, date) {
        Arc::new(Date32Array::from(days))
    } else {
        Arc::new(values.iter().collect::<StringArray>())
    }
}
