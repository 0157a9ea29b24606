//! Reads a column as categories.

use std::borrow::Cow;

use foldhash::HashMap;

use super::{Reader, Values, Variable};
use crate::spelling::{category_key, means_no_value};
use crate::{Cell, Cells, Column, Result};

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
        let mut groups: HashMap<String, Vec<usize>> = HashMap::default();
        for (index, (text, _)) in
            spellings.iter().enumerate().filter(|(_, (text, _))| !means_no_value(text))
        {
            groups.entry(category_key(text)).or_default().push(index);
        }
        groups.retain(|key, _| !key.is_empty() && !na.contains(key));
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
}
