//! Finds the terms that set each cluster of documents apart.
//!
//! A term scores `p ln(p / q)`, where `p` is its mean weight in the cluster and `q` its mean weight
//! in all documents: its share of the cluster's divergence from the whole. A term that is common
//! everywhere scores nothing, and so does one that is rare in the cluster.

use std::mem::take;

use crate::Matrix;
use crate::tokenizer::{CHARACTER_MARK, MINOR_MARK};

/// What one cluster's documents are about.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Topic {
    /// The terms that set the cluster apart, most telling first. [`name`](Self::name) makes them
    /// readable.
    pub terms: Vec<String>,
    /// For each term, how many of the cluster's documents use it.
    pub n_documents: Vec<usize>,
    /// The row most similar to the cluster's mean, if the cluster has any text.
    pub typical_row: Option<usize>,
}

/// The topic of each of `n_clusters` clusters, with at most `n_terms` terms.
///
/// `vocabulary` names the columns of `matrix` and `labels` has one entry for each of its rows. The
/// clusters may come from anywhere, such as embeddings of the same documents.
///
/// # Panics
/// If those lengths disagree, or a label is not below `n_clusters`.
pub fn topics(
    matrix: &Matrix,
    vocabulary: &[&str],
    labels: &[Option<u32>],
    n_clusters: usize,
    n_terms: usize,
) -> Vec<Topic> {
    assert_eq!((labels.len(), vocabulary.len()), (matrix.n_rows(), matrix.n_cols));
    let mut members = vec![Vec::new(); n_clusters];
    let mut totals = vec![0.0; matrix.n_cols];
    for (row, label) in labels.iter().enumerate() {
        if let Some(label) = label.filter(|_| matrix.row(row).len() > 0) {
            members[label as usize].push(row);
            matrix.row(row).for_each(|(term, weight)| totals[term] += weight);
        }
    }
    let n_documents: usize = members.iter().map(Vec::len).sum();

    let (mut sums, mut users) = (vec![0.0; matrix.n_cols], vec![0_usize; matrix.n_cols]);
    let topic = |rows: &Vec<usize>| {
        let mut used = Vec::new();
        for (term, weight) in rows.iter().flat_map(|&row| matrix.row(row)) {
            if users[term] == 0 {
                used.push(term);
            }
            sums[term] += weight;
            users[term] += 1;
        }
        let similarity =
            |row| matrix.row(row).map(|(term, weight)| weight * sums[term]).sum::<f64>();
        let typical = (rows.iter().map(|&row| (similarity(row), row)))
            .reduce(|best, next| if next.0 > best.0 { next } else { best });

        let share = rows.len() as f64 / n_documents as f64;
        let mut scored = Vec::new();
        for term in used {
            let (sum, n_users) = (take(&mut sums[term]), take(&mut users[term]));
            // A lone cluster has nothing to stand apart from, and is named by its heaviest terms.
            let lift = if share < 1.0 { (sum / totals[term] / share).ln() } else { 1.0 };
            if lift > 1e-9 && is_readable(vocabulary[term]) {
                scored.push((sum * lift, vocabulary[term], n_users));
            }
        }
        // One document's words name a cluster only if its documents share none.
        if scored.iter().any(|&(.., n_users)| n_users > 1) {
            scored.retain(|&(.., n_users)| n_users > 1);
        }
        scored.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
        let best = scored.into_iter().take(n_terms);
        let (terms, n_documents) = best.map(|(_, term, n_users)| (term.into(), n_users)).unzip();
        Topic { terms, n_documents, typical_row: typical.map(|(_, row)| row) }
    };
    members.iter().map(topic).collect()
}

/// Bare numbers, pieces of words and minor terms help to cluster, but tell a reader nothing.
pub(crate) fn is_readable(term: &str) -> bool {
    !term.ends_with([CHARACTER_MARK, MINOR_MARK]) && term.chars().any(char::is_alphabetic)
}
