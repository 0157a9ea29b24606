//! Reads a column as categories.

use std::borrow::Cow;

use foldhash::HashMap;

use super::{Reader, Values, Variable};
use crate::spelling::{category_key, level_keys, means_no_value, truth};
use crate::{Cell, Cells, Column, Result, Table};

/// A column of categories, in which spellings that differ only in letter case or spacing are one.
#[derive(Clone, Debug, Default)]
pub struct Categories {
    /// Each row's index into `levels`, or [`MISSING`](Self::MISSING).
    pub codes: Vec<u32>,
    /// The commonest spelling of each category, commonest category first.
    pub levels: Vec<String>,
    /// The rows of each category.
    pub counts: Vec<usize>,
}

impl Categories {
    /// The code of a missing cell.
    pub const MISSING: u32 = u32::MAX;

    /// The level of blank cells, where they are an answer. No cell can spell it.
    pub const BLANK: &str = "";

    /// Reads `cells`; `na` lists further spellings of a missing value.
    pub fn read(cells: &Cells, na: &[String]) -> Self {
        #[derive(PartialEq, Eq, Hash)]
        enum Raw<'a> {
            Bits(u64),
            Text(&'a str),
        }
        // Each distinct spelling is normalised once.
        let mut spellings: Vec<(Cow<str>, usize)> = Vec::new();
        let mut known = HashMap::default();
        let mut codes: Vec<u32> = Vec::with_capacity(cells.len());
        for cell in cells.iter() {
            let raw = match cell {
                Cell::Empty => Raw::Text(""),
                Cell::Number(number) => Raw::Bits(number.to_bits()),
                Cell::Text(text) => Raw::Text(text),
            };
            let index = *known.entry(raw).or_insert_with(|| {
                spellings.push((cell.text(), 0));
                spellings.len() - 1
            });
            spellings[index].1 += 1;
            codes.push(index as u32);
        }

        let na: Vec<String> = na.iter().map(|marker| category_key(marker)).collect();
        let has_value = |&index: &usize| {
            let (text, key) = (&spellings[index].0, category_key(&spellings[index].0));
            !means_no_value(text) && !key.is_empty() && !na.contains(&key)
        };
        let indices: Vec<usize> = (0..spellings.len()).filter(has_value).collect();
        let texts: Vec<&str> = indices.iter().map(|&index| &*spellings[index].0).collect();
        let mut groups: HashMap<String, Vec<usize>> = HashMap::default();
        for (index, key) in indices.into_iter().zip(level_keys(&texts, &texts)) {
            groups.entry(key).or_default().push(index);
        }
        let count =
            |members: &[usize]| members.iter().map(|&index| spellings[index].1).sum::<usize>();
        let mut groups: Vec<_> =
            groups.into_iter().map(|(key, members)| (count(&members), key, members)).collect();
        groups.sort_unstable_by(|a, b| b.0.cmp(&a.0).then_with(|| a.1.cmp(&b.1)));

        let mut categories = Self::default();
        let mut code_of = vec![Self::MISSING; spellings.len()];
        for (code, (count, _, members)) in groups.into_iter().enumerate() {
            members.iter().for_each(|&index| code_of[index] = code as u32);
            let commonest = members.iter().rev().max_by_key(|&&index| spellings[index].1);
            categories.levels.extend(commonest.map(|&index| spellings[index].0.to_string()));
            categories.counts.push(count);
        }
        codes.iter_mut().for_each(|code| *code = code_of[*code as usize]);
        Self { codes, ..categories }
    }
}

impl<'a> Reader<'a, '_> {
    pub fn categories(&self, column: &'a Column) -> Result<Variable<'a>> {
        let categories = Categories::read(self.cells(column)?, self.na);
        let n_missing = categories.codes.len() - categories.counts.iter().sum::<usize>();
        Ok(Self::variable(column, Values::Categories(categories), n_missing))
    }

    /// A column of yes and no, as 1 and 0.
    pub fn truths(&self, column: &'a Column) -> Result<Variable<'a>> {
        let Categories { codes, levels, .. } = Categories::read(self.cells(column)?, self.na);
        let truths: Vec<_> = levels.iter().map(|level| truth(&category_key(level))).collect();
        let number =
            |&code: &u32| truths.get(code as usize).copied().flatten().map_or(f64::NAN, f64::from);
        let numbers: Vec<f64> = codes.iter().map(number).collect();
        let n_missing = numbers.iter().filter(|number| number.is_nan()).count();
        Ok(Self::variable(column, Values::Numbers(numbers.into()), n_missing))
    }
}

/// Whether a column has words, and all of them say yes or no, or are missing.
pub(crate) fn holds_truths(column: &Column) -> bool {
    column.cells().is_some_and(|cells| {
        let mut words = cells.texts().filter(|(_, text)| !means_no_value(text)).peekable();
        words.peek().is_some() && words.all(|(_, text)| truth(&category_key(text)).is_some())
    })
}

impl Variable<'_> {
    /// Gives a category's missing cells a level of their own, except in the empty rows of `table`.
    pub(crate) fn name_blanks(&mut self, table: &Table) {
        let Values::Categories(Categories { codes, levels, counts }) = &mut self.values else {
            return;
        };
        let is_blank = |row: usize, code: u32| code == Categories::MISSING && !table.is_blank(row);
        let count = codes.iter().enumerate().filter(|&(row, &code)| is_blank(row, code)).count();
        if count == 0 {
            return;
        }
        let place = counts.partition_point(|&other| other >= count);
        for (row, code) in codes.iter_mut().enumerate() {
            if is_blank(row, *code) {
                *code = place as u32;
            } else if (place..levels.len()).contains(&(*code as usize)) {
                *code += 1;
            }
        }
        levels.insert(place, Categories::BLANK.to_owned());
        counts.insert(place, count);
        self.n_missing -= count;
    }
}
