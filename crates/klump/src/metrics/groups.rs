//! Rows sorted by label.

use std::borrow::Cow;

use crate::result::count_labels;
use crate::{Data, Error, Result};

/// Labels as small numbers in the same order. Some numbers may be unused.
pub(super) struct Codes<'a> {
    pub codes: Cow<'a, [u32]>,
    /// The rows with each code.
    pub sizes: Vec<usize>,
}

impl<'a> Codes<'a> {
    pub fn new(labels: &'a [u32]) -> Self {
        let limit = labels.iter().max().map_or(0, |&max| max as usize + 1);
        if limit <= labels.len() {
            return Self { codes: labels.into(), sizes: count_labels(labels, limit) };
        }
        let mut distinct = labels.to_vec();
        distinct.sort_unstable();
        distinct.dedup();
        let code = |label: &u32| distinct.partition_point(|other| other < label) as u32;
        let codes: Vec<u32> = labels.iter().map(code).collect();
        Self { sizes: count_labels(&codes, distinct.len()), codes: codes.into() }
    }
}

/// Some or all rows, cluster after cluster. No cluster is empty.
pub(crate) struct Groups {
    pub rows: Vec<u32>,
    /// Where each cluster starts in `rows`, and where the last ends.
    pub starts: Vec<usize>,
}

impl Groups {
    /// All rows. Refuses labels for which no score is defined.
    pub fn new(data: &Data, labels: &[u32]) -> Result<Self> {
        let n_rows = data.n_rows();
        if labels.len() != n_rows {
            return Err(Error::Data(format!(
                "there are {} labels for {n_rows} rows",
                labels.len()
            )));
        }
        let groups = Self::of(0.., labels);
        let n_clusters = groups.n_clusters();
        if !(2..n_rows).contains(&n_clusters) {
            return Err(Error::Data(format!(
                "Number of labels is {n_clusters}, for {n_rows} rows. A score needs at least two \
                 clusters, and fewer clusters than rows"
            )));
        }
        Ok(groups)
    }

    /// These rows, which have these labels.
    pub fn of(rows: impl IntoIterator<Item = u32>, labels: &[u32]) -> Self {
        let Codes { codes, sizes: mut next } = Codes::new(labels);
        let mut starts = vec![0];
        for slot in &mut next {
            let start = starts[starts.len() - 1];
            let size = std::mem::replace(slot, start);
            starts.extend((size > 0).then_some(start + size));
        }
        let mut sorted = vec![0; labels.len()];
        for (&code, row) in codes.iter().zip(rows) {
            sorted[next[code as usize]] = row;
            next[code as usize] += 1;
        }
        Self { rows: sorted, starts }
    }

    pub fn from_members(clusters: impl IntoIterator<Item: IntoIterator<Item = u32>>) -> Self {
        let mut groups = Self { rows: Vec::new(), starts: vec![0] };
        for members in clusters {
            groups.rows.extend(members);
            groups.starts.push(groups.rows.len());
        }
        groups
    }

    pub fn n_clusters(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn size(&self, cluster: usize) -> usize {
        self.starts[cluster + 1] - self.starts[cluster]
    }

    /// Cuts something that has an item for each of `rows` into clusters.
    pub fn split<'a, T>(&self, items: &'a [T]) -> impl Iterator<Item = &'a [T]> {
        self.starts.windows(2).map(|span| &items[span[0]..span[1]])
    }

    pub fn members(&self) -> impl Iterator<Item = &[u32]> {
        self.split(&self.rows)
    }

    /// The cluster of each of `rows`.
    pub fn clusters(&self) -> Vec<u32> {
        let repeat = |cluster| std::iter::repeat_n(cluster as u32, self.size(cluster));
        (0..self.n_clusters()).flat_map(repeat).collect()
    }
}
