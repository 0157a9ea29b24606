//! The cheapest way to cut sorted atoms when every cluster costs its scatter and a fixed price.
//!
//! The best start of the last cluster never moves left as its end moves right. Ends are therefore
//! settled a stretch at a time, by divide and conquer over the starts that precede the stretch.
//! Each such cluster is two parts that meet where the stretch begins, and both are measured from
//! there. All terms are positive, so nothing cancels as it would in prefix sums.

use super::Atom;
use crate::{Result, Run};

/// Atoms on one side of a meeting point.
#[derive(Clone, Copy)]
struct Part {
    /// Their scatter; for a left part, with the cost of all that precedes it.
    cost: f64,
    /// The distance from their mean to the meeting point.
    reach: f64,
    inverse_weight: f64,
}

/// Replaces `parts` by the first none, one, two... of `atoms`, which lead away from `origin`.
fn grow<'a>(parts: &mut Vec<Part>, origin: f64, atoms: impl Iterator<Item = &'a Atom>) {
    let mut part = Part { cost: 0.0, reach: 0.0, inverse_weight: f64::INFINITY };
    // `lag` is how far the mean lies behind the last atom.
    let (mut weight, mut moment, mut last, mut lag) = (0.0, 0.0, origin, 0.0);
    parts.clear();
    parts.push(part);
    parts.extend(atoms.map(move |atom| {
        let (gap, before) = (lag + (atom.value - last).abs(), weight);
        weight += atom.weight;
        moment += atom.weight * (atom.value - origin).abs();
        let inverse_weight = 1.0 / weight;
        (last, lag) = (atom.value, gap * (before * inverse_weight));
        let cost = part.cost + gap * lag * atom.weight;
        part = Part { cost, reach: moment * inverse_weight, inverse_weight };
        part
    }));
}

/// The place of the left part that joins `right` most cheaply, and the cost of both.
#[inline]
fn cheapest(lefts: &[Part], right: Part) -> (usize, f64) {
    let (mut best, mut least) = (0, f64::INFINITY);
    for (place, left) in lefts.iter().enumerate() {
        let gap = left.reach + right.reach;
        let cost = left.cost + gap * gap / (left.inverse_weight + right.inverse_weight);
        best = std::hint::select_unpredictable(cost < least, place, best);
        least = if cost < least { cost } else { least };
    }
    (best, least + right.cost)
}

/// The solution for every prefix of the atoms.
pub(super) struct Prefixes<'a> {
    atoms: &'a [Atom],
    price: f64,
    /// The least cost of each prefix, prices included.
    pub costs: Vec<f64>,
    /// Where its last cluster starts.
    starts: Vec<u32>,
    lefts: Vec<Part>,
    rights: Vec<Part>,
}

impl<'a> Prefixes<'a> {
    pub fn new(atoms: &'a [Atom]) -> Self {
        let (costs, starts) = (vec![0.0; atoms.len() + 1], vec![0; atoms.len() + 1]);
        Self { atoms, price: 0.0, costs, starts, lefts: Vec::new(), rights: Vec::new() }
    }

    pub fn solve(&mut self, price: f64, run: &Run) -> Result<()> {
        self.price = price;
        // Prefixes up to `done` are solved, and no later one starts its last cluster before `first`.
        let (mut first, mut done) = (0, 0);
        while done < self.atoms.len() {
            // Half a cluster's length seldom has room for a whole new cluster.
            let end = self.atoms.len().min(done + (done - first) / 2 + 1);
            self.extend(first, done, end, run)?;
            if !self.starts_later(done, end) {
                (first, done) = (self.starts[end] as usize, end);
                continue;
            }
            let (mut right, mut wrong) = (done + 1, end);
            while wrong - right > 1 {
                run.check()?;
                let middle = right.midpoint(wrong);
                *(if self.starts_later(done, middle) { &mut wrong } else { &mut right }) = middle;
            }
            (first, done) = (done + 1, right);
        }
        Ok(())
    }

    /// The edges of the clusters of all atoms, from zero to their number.
    pub fn edges(&self) -> Vec<usize> {
        let earlier = |&edge: &usize| (edge > 0).then(|| self.starts[edge] as usize);
        let mut edges: Vec<usize> =
            std::iter::successors(Some(self.atoms.len()), earlier).collect();
        edges.reverse();
        edges
    }

    /// Solves the prefixes after `done` up to `end`, trying the starts from `first` to `done`.
    fn extend(&mut self, first: usize, done: usize, end: usize, run: &Run) -> Result<()> {
        self.grow_lefts(first, done, self.atoms[done].value);
        grow(&mut self.rights, self.atoms[done].value, self.atoms[done..end].iter());
        let (lefts, rights, price) = (&self.lefts[..], &self.rights[..], self.price);
        let (costs, starts) = (&mut self.costs[done..=end], &mut self.starts[done..=end]);
        let mut settle = |starts: &mut [u32], len: usize, earliest: usize, latest: usize| {
            let (place, cost) = cheapest(&lefts[done - latest..=done - earliest], rights[len]);
            (starts[len], costs[len]) = ((latest - place) as u32, cost + price);
        };
        let longest = end - done;
        settle(starts, longest, first, done);
        for step in (0..longest.next_power_of_two().ilog2()).rev().map(|level| 1 << level) {
            run.check()?;
            for len in (step..longest).step_by(2 * step) {
                let earliest = first.max(starts[len - step] as usize);
                let latest = starts[longest.min(len + step)] as usize;
                settle(starts, len, earliest, latest);
            }
        }
        Ok(())
    }

    /// Whether prefix `end` is cheaper if its last cluster starts after `done`.
    fn starts_later(&mut self, done: usize, end: usize) -> bool {
        self.grow_lefts(done + 1, end, self.atoms[end - 1].value);
        self.lefts[1..].iter().any(|left| left.cost + self.price < self.costs[end])
    }

    /// The parts that end at `end` and start at `first` or later, shortest first.
    fn grow_lefts(&mut self, first: usize, end: usize, origin: f64) {
        grow(&mut self.lefts, origin, self.atoms[first..end].iter().rev());
        for (left, before) in self.lefts.iter_mut().zip(self.costs[first..=end].iter().rev()) {
            left.cost += before;
        }
    }
}
