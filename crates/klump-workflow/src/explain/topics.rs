//! Names each cluster by the terms and a typical document of its text, without the people in them.

use std::borrow::Cow;

use klump_table::stats::spread;
use klump_table::{Decision, Table};
use klump_text::personal::{MANY_DOCUMENTS, Names, Words, identifiers};
use rayon::prelude::*;

use super::excerpts::{People, excerpt};
use crate::prepare::TextRows;
use crate::prepare::text::{Text, document};
use crate::{Cluster, Disclosed, Result, Rows};

const TOPIC_TERMS: usize = 8;
/// The terms from which those are taken that may be shown.
const CANDIDATE_TERMS: usize = 5 * TOPIC_TERMS;
/// The documents of each cluster that show its phrases, and which words are names. A term that leads
/// a larger cluster is among them, and a small cluster is read whole.
const READ_DOCUMENTS: usize = 100;

impl Text {
    /// Gives each cluster its terms and a typical document. `labels` has one for each row of the table.
    pub fn name(
        &self,
        clusters: &mut [Cluster],
        table: &Table,
        labels: &[i32],
        decisions: &[Decision],
        disclosed: &Disclosed,
    ) -> Result<()> {
        let labels: Vec<Option<u32>> = labels.iter().map(|&label| label.try_into().ok()).collect();
        let (Some(vectorizer), TextRows::Sparse(matrix)) =
            (&self.encoding.vectorizer, &self.matrix)
        else {
            return Ok(());
        };
        let topics = klump_text::topics(
            matrix,
            &vectorizer.terms(),
            &labels,
            clusters.len(),
            CANDIDATE_TERMS,
        );
        let columns = self.encoding.find(table)?;
        let is_shown = columns.iter().all(|column| disclosed.shown.contains(&column.name));

        let mut members = vec![Vec::new(); clusters.len()];
        for row in (0..labels.len()).filter(|&row| self.matrix.row(row).len() > 0) {
            labels[row].into_iter().for_each(|label| members[label as usize].push(row));
        }
        let rows =
            members.iter().flat_map(|all| spread(all.len(), READ_DOCUMENTS).map(|at| all[at]));
        let rows: Vec<usize> = rows.collect();
        let documents: Vec<Cow<str>> =
            rows.iter().map(|&row| document(&columns, row, &[])).collect();
        let (people, known) = (People::of(table, decisions, disclosed), Names::among(&documents));
        let (mut addresses, mut names) = (Words::default(), Words::default());
        for (&row, text) in rows.iter().zip(&documents).filter(|_| !is_shown) {
            let (emails, numbers): (Vec<_>, Vec<_>) =
                identifiers(text).into_iter().partition(|part| text[part.clone()].contains('@'));
            names.add(vectorizer.tokenizer(), text, [numbers, known.find(text)].concat());
            addresses.add(vectorizer.tokenizer(), text, emails);
            people.cells(row).for_each(|cell| {
                addresses.add(
                    vectorizer.tokenizer(),
                    &cell,
                    std::iter::once(0..cell.len()).collect(),
                );
            });
        }
        // Beside one person's address, `support` or `billing` may be an ordinary word as well.
        let is_address = |term: &str| {
            term.split(' ').any(|word| addresses.are_in(word) && !known.is_ordinary(word))
        };
        let is_told = |term: &str, n_documents: usize| {
            let is_rare = n_documents < MANY_DOCUMENTS;
            let is_personal = || {
                is_address(term)
                    || !identifiers(term).is_empty()
                    || (is_rare && (names.are_in(term) || addresses.are_in(term)))
            };
            match is_shown {
                true => n_documents >= disclosed.rows.fewest(),
                false => n_documents > 1 && !is_personal(),
            }
        };

        let mut read = vec![Vec::new(); clusters.len()];
        for (&row, text) in rows.iter().zip(&documents) {
            labels[row].into_iter().for_each(|label| read[label as usize].push(&**text));
        }
        clusters.par_iter_mut().zip(topics).zip(read).for_each(|((cluster, topic), read)| {
            let typical = cluster.typical.as_ref().map(|typical| typical.row);
            let row = typical.filter(|&row| self.matrix.row(row).len() > 0).or(topic.typical_row);
            cluster.typical_text = row.filter(|_| disclosed.rows != Rows::None).map(|row| {
                let cells = Vec::from_iter(people.cells(row));
                excerpt(&document(&columns, row, &[]), (!is_shown).then_some((&known, &cells)))
            });
            cluster.terms = topic.name(vectorizer, &read, TOPIC_TERMS, is_told);
            for term in cluster.terms.iter_mut().filter(|_| self.shows_stems) {
                let stems = term.split(' ').map(|word| vectorizer.tokenizer().stem(word));
                *term = Vec::from_iter(stems).join(" ");
            }
        });
        Ok(())
    }
}
