//! The step of greedy k-means++ (Arthur and Vassilvitskii, 2007): draw candidates by squared
//! distance, score them all in one pass, and keep the one that lowers the error most.

use klump_kernels::{CandidateScores, Grouping, Panels};

use crate::Result;
use crate::base::Random;
use crate::base::parallel::{self, block_rows};
use crate::engine::Prepared;
use crate::sample::stratified;

pub(crate) const CANDIDATES: usize = 16;

pub(crate) struct Greedy<'a> {
    data: &'a Prepared<'a>,
    /// Weights are kept relative to this, so that they fit `f32`.
    heaviest: f64,
    candidates: Vec<usize>,
    blocks: Vec<CandidateScores>,
}

impl<'a> Greedy<'a> {
    /// `data` must be packed. `closest` has each row's squared distance so far, in frame units.
    pub fn new(data: &'a Prepared<'a>, closest: &[f32]) -> Self {
        let weights = (0..data.points.len()).map(|row| data.points.weight(row));
        let heaviest = weights.clone().fold(0.0, f64::max);
        let weights: Vec<f32> = weights.map(|weight| (weight / heaviest) as f32).collect();
        let len = block_rows(closest.len());
        let blocks =
            closest.chunks(len).zip(weights.chunks(len)).map(|(c, w)| CandidateScores::new(c, w));
        Self { data, heaviest, candidates: Vec::new(), blocks: blocks.collect() }
    }

    /// Proposes a few rows, drawn by weight times the `importance` of their squared distance.
    /// Returns false if every row lies on a centre.
    pub fn draw(&mut self, importance: impl Fn(f64) -> f64, random: &mut Random) -> Result<bool> {
        let mut masses = Vec::with_capacity(self.data.points.len() + 16);
        for block in &self.blocks {
            masses.extend(block.rows().map(|(&d, &w)| importance(f64::from(d)) * f64::from(w)));
        }
        masses.truncate(self.data.points.len());
        let hits = stratified(&masses, CANDIDATES, random).0;
        match hits.is_empty() {
            true => Ok(false),
            false => self.propose(hits.iter().map(|hit| hit.0).collect()).map(|()| true),
        }
    }

    /// Scores every row against these candidates.
    pub fn propose(&mut self, candidates: Vec<usize>) -> Result<()> {
        let data = self.data;
        let centers = data.points.rows.gather(candidates.iter().copied());
        let panels =
            Panels::new(data.space.packer.clone(), Grouping::plain(candidates.len()), centers);
        data.space.run.count_distances(data.points.len() * candidates.len());
        self.candidates = candidates;
        let cycles = data.points.pass_cycles(CANDIDATES) / 2;
        parallel::map(data.space.run, cycles, &mut self.blocks, |block, scores| {
            scores.compute(&data.block(block), &panels);
            Ok(())
        })
        .map(drop)
    }

    /// How much each candidate would lower the error, in the units of the data.
    pub fn gains(&self) -> Result<Vec<f64>> {
        let space = self.data.space;
        let by_block =
            parallel::map(space.run, 2 * self.data.points.len(), &self.blocks, |_, scores| {
                Ok(scores.gains(space.packer.isa()))
            })?;
        let gain = |candidate: usize| {
            let gain: f64 = by_block.iter().map(|gains| f64::from(gains[candidate])).sum();
            gain * self.heaviest / space.packer.frame().scale().powi(2)
        };
        Ok((0..self.candidates.len()).map(gain).collect())
    }

    /// The candidate that would lower the error most, and by how much.
    pub fn best(&self) -> Result<(usize, f64)> {
        let gains = self.gains()?.into_iter().enumerate();
        Ok(gains.fold((0, 0.0), |best, next| if next.1 > best.1 { next } else { best }))
    }

    /// Makes a candidate a centre, and returns its row.
    pub fn admit(&mut self, candidate: usize) -> usize {
        for scores in &mut self.blocks {
            scores.admit(self.data.space.packer.isa(), candidate);
        }
        self.candidates[candidate]
    }
}
