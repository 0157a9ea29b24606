//! Which cluster holds how much of each row. Only rows of unequal weight are ever divided.

use std::collections::BTreeMap;

use super::limits::Capacities;

const DIVIDED: u32 = u32::MAX;

pub(super) struct Holdings<'a> {
    capacities: &'a Capacities<'a>,
    labels: Vec<u32>,
    /// The clusters and amounts of each divided row. There are seldom more such rows than clusters.
    pieces: BTreeMap<u32, Vec<(u32, i64)>>,
    /// For each cluster, every row that it has held. Made when it is first needed.
    members: Vec<Vec<u32>>,
}

impl<'a> Holdings<'a> {
    pub fn new(labels: Vec<u32>, capacities: &'a Capacities) -> Self {
        Self { capacities, labels, pieces: BTreeMap::new(), members: Vec::new() }
    }

    pub fn is_divided(&self) -> bool {
        !self.pieces.is_empty()
    }

    #[inline]
    pub fn amount(&self, row: u32, cluster: usize) -> i64 {
        match self.labels[row as usize] {
            DIVIDED => {
                self.pieces[&row].iter().find(|p| p.0 as usize == cluster).map_or(0, |p| p.1)
            }
            label if label as usize == cluster => self.capacities.amount(row as usize),
            _ => 0,
        }
    }

    /// The rows of which a cluster holds some.
    pub fn members(&mut self, cluster: usize) -> Vec<u32> {
        if self.members.is_empty() {
            self.members = vec![Vec::new(); self.capacities.min.len()];
            for (row, &label) in (0..).zip(&self.labels).filter(|(_, label)| **label != DIVIDED) {
                self.members[label as usize].push(row);
            }
            for (&row, pieces) in &self.pieces {
                pieces.iter().for_each(|piece| self.members[piece.0 as usize].push(row));
            }
        }
        let mut rows = std::mem::take(&mut self.members[cluster]);
        rows.retain(|&row| self.amount(row, cluster) > 0);
        rows.sort();
        rows.dedup();
        self.members[cluster].clone_from(&rows);
        rows
    }

    /// Moves some of what `from` holds of a row.
    pub fn transfer(&mut self, row: u32, (from, to): (usize, usize), amount: i64) {
        self.members.get_mut(to).into_iter().for_each(|members| members.push(row));
        let whole = self.capacities.amount(row as usize);
        if amount == whole {
            self.labels[row as usize] = to as u32;
            return;
        }
        let mut pieces = self.pieces.remove(&row).unwrap_or_else(|| vec![(from as u32, whole)]);
        for (cluster, change) in [(from as u32, -amount), (to as u32, amount)] {
            match pieces.iter_mut().find(|piece| piece.0 == cluster) {
                Some(piece) => piece.1 += change,
                None => pieces.push((cluster, change)),
            }
        }
        pieces.retain(|piece| piece.1 > 0);
        self.labels[row as usize] = if let [(only, _)] = pieces[..] { only } else { DIVIDED };
        self.pieces.extend((pieces.len() > 1).then_some((row, pieces)));
    }

    /// Gives each divided row to one of its clusters, so that no load changes by as much as the heaviest.
    ///
    /// The divided rows link the clusters into trees. From the root down, each cluster takes or
    /// gives up a row, whichever leaves it nearer its load (after Lenstra, Shmoys and Tardos, 1990).
    pub fn into_labels(mut self) -> Vec<u32> {
        let n_clusters = self.capacities.min.len();
        let (mut rows_of, mut errors) = (vec![Vec::new(); n_clusters], vec![0; n_clusters]);
        for (&row, pieces) in &self.pieces {
            pieces.iter().for_each(|piece| rows_of[piece.0 as usize].push(row));
        }
        let mut waiting = Vec::from_iter(0..n_clusters);
        while let Some(cluster) = waiting.pop() {
            for row in std::mem::take(&mut rows_of[cluster]) {
                let Some(pieces) = self.pieces.remove(&row) else { continue };
                let whole = self.capacities.amount(row as usize);
                for &(holder, amount) in &pieces {
                    errors[holder as usize] -= amount;
                    waiting.push(holder as usize);
                }
                let others = pieces.iter().filter(|piece| piece.0 as usize != cluster);
                let taker = others.max_by_key(|piece| piece.1).map(|piece| piece.0 as usize);
                let taker = taker.filter(|_| 2 * errors[cluster] + whole > 0).unwrap_or(cluster);
                errors[taker] += whole;
                self.labels[row as usize] = taker as u32;
            }
        }
        self.labels
    }
}
