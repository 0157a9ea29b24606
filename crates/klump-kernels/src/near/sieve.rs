//! Finds the pairs of rounded rows that may lie within a reach, each with a proven interval around
//! its distance.

use fearless_simd::{f32x16, prelude::*};

use super::tree::other_than;
use super::{ABSENT, Tags};
use crate::lanes::{LANES, set_bits};
use crate::margin::Margin;
use crate::panels::{PANEL, PanelLine, pack_panels};
use crate::round::UNBOUNDED_ERROR;
use crate::scores::{BATCH, Batch};
use crate::{Packer, Rows};

/// The rows whose scores are held at once, which keeps those in the first-level cache.
const STRETCH: usize = 128;
/// The rows that every batch meets before the next are read, which keeps them in the second-level one.
const SLAB_BYTES: usize = 384 << 10;
/// The hits that are handed over at once. The reach falls as they are used, and so spares others.
const MAX_HITS: usize = 256;
/// In frame units. Rows within the range of the frame are all nearer to each other than this.
const MAX_REACH: f64 = 1e18;

/// Rows that are packed to be searched.
#[derive(Clone, Debug)]
pub struct PackedRows {
    lines: Vec<PanelLine>,
    n_rows: usize,
    margin: Margin,
}

impl PackedRows {
    /// Packs them as integers.
    pub fn new(packer: &Packer, rows: &Rows) -> Self {
        let mut lines = vec![[0; PANEL]; rows.n_rows().div_ceil(PANEL) * packer.stride()];
        Self { margin: pack_panels(packer, rows, 1.0, &mut lines), lines, n_rows: rows.n_rows() }
    }
}

/// A query and a point whose squared distance lies from `lower` to `upper`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Hit {
    pub query: u32,
    pub point: u32,
    pub lower: f64,
    pub upper: f64,
}

/// A block of queries, and the room to score them.
#[derive(Default)]
pub struct Sieve {
    packed: Vec<i32>,
    batch: Batch,
    /// The place in the stretch and the lane of each hit, and its score.
    places: Vec<[u16; 2]>,
    scores: Vec<f32>,
    hits: Vec<Hit>,
}

impl Sieve {
    /// Takes new queries.
    pub fn load(&mut self, packer: &Packer, queries: &Rows) {
        self.packed.resize(packer.block_len(queries.n_rows()), 0);
        packer.pack(queries, 0..queries.n_rows(), &mut self.packed);
    }

    /// Compares the queries that `picks` names with `rows`, whose points are numbered from `first`.
    /// `take` is given every pair within the query's squared `reach`, and some beyond. It may lower
    /// the reach, and a negative one ends a query. `tags` comes with the tag of each query.
    pub fn sift(
        &mut self,
        packer: &Packer,
        picks: &[i32],
        (rows, first): (&PackedRows, u32),
        tags: Option<(&Tags, &[u32])>,
        reach: &mut [f64],
        take: &mut dyn FnMut(&[Hit], &mut [f64]),
    ) {
        let stretch_lines = STRETCH / PANEL * packer.stride();
        let slab = (SLAB_BYTES / size_of::<PanelLine>() / stretch_lines).max(2);
        let slabs = (0..).step_by(slab * STRETCH).zip(rows.lines.chunks(slab * stretch_lines));
        for ((start, lines), picks) in
            slabs.flat_map(|slab| picks.chunks(BATCH).map(move |picks| (slab, picks)))
        {
            self.batch.load(packer, &self.packed, picks);
            let mut own_tags = [ABSENT; BATCH];
            if let Some((_, queries)) = tags {
                own_tags.iter_mut().zip(picks).for_each(|(tag, &at)| *tag = queries[at as usize]);
            }
            for (start, lines) in (start..).step_by(STRETCH).zip(lines.chunks(stretch_lines)) {
                if picks.iter().all(|&query| reach[query as usize] < 0.0) {
                    break;
                }
                self.batch.score_loaded(packer, lines, picks.len());
                let (len, first) = (STRETCH.min(rows.n_rows - start), first + start as u32);
                let tags = tags.map(|(tags, _)| (&tags.points[first as usize..][..len], &own_tags));
                let mut done = 0;
                while done < len {
                    let limits = self.limits(packer, rows.margin, picks, reach);
                    done = self.collect(packer, &limits, done..len, tags);
                    if !self.places.is_empty() {
                        self.bound(packer, rows.margin, picks, first);
                        take(&self.hits, reach);
                    }
                }
            }
        }
    }

    /// By lane, the highest score that can be within reach.
    fn limits(
        &self,
        packer: &Packer,
        margin: Margin,
        picks: &[i32],
        reach: &[f64],
    ) -> [f32; BATCH] {
        let (mut limits, scale) = ([-1.0; BATCH], packer.frame.scale);
        dispatch!(packer.isa, simd => {
            for (limit, &query) in limits.iter_mut().zip(picks) {
                let square = reach[query as usize];
                *limit = if square < 0.0 { -1.0 } else { (square * scale * scale).min(MAX_REACH * MAX_REACH) as f32 };
            }
            for (half, limits) in limits.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
                let squares = f32x16::load_array_ref(simd, limits);
                let reach = squares.max(0.0).sqrt() * (1.0 + 4.0 * f32::EPSILON);
                let highest = margin.around(self.batch.headers(simd, half)).highest_score(reach);
                squares.simd_ge(0.0).select(highest, f32x16::splat(simd, f32::NEG_INFINITY)).store_array(limits);
            }
        });
        limits
    }

    /// Lists the scores in `places` that are within their limits, until there are enough. Returns
    /// the place at which to go on.
    fn collect(
        &mut self,
        packer: &Packer,
        limits: &[f32; BATCH],
        places: std::ops::Range<usize>,
        tags: Option<(&[u32], &[u32; BATCH])>,
    ) -> usize {
        let (mut found, mut n_found, mut n_hits) = ([(0, 0); STRETCH], 0, 0);
        let (scores, mut next) = (&self.batch.scores[..places.end], places.start);
        dispatch!(packer.isa, simd => {
            let limits = limits.as_chunks::<LANES>().0;
            let limits = [f32x16::load_array_ref(simd, &limits[0]), f32x16::load_array_ref(simd, &limits[1])];
            // Without a branch on the scores, which could not be predicted.
            while next < scores.len() && n_hits < MAX_HITS {
                let low = scores[next][0].floats(simd).simd_le(limits[0]).to_bitmask();
                let high = scores[next][1].floats(simd).simd_le(limits[1]).to_bitmask();
                let mut lanes = (low | high << LANES) as u32;
                if let Some((points, queries)) = tags {
                    lanes &= other_than(simd, queries, points[next]) * u32::from(points[next] != ABSENT);
                }
                found[n_found % STRETCH] = (next as u32, lanes);
                n_found += usize::from(lanes != 0);
                n_hits += lanes.count_ones() as usize;
                next += 1;
            }
            self.places.clear();
            self.scores.clear();
            for &(place, lanes) in &found[..n_found] {
                for lane in set_bits(lanes.into()) {
                    self.places.push([place as u16, lane as u16]);
                    let bits = scores[place as usize][lane / LANES % 2].0[lane % LANES];
                    self.scores.push(f32::from_bits(bits as u32));
                }
            }
        });
        next
    }

    /// Turns the listed scores into hits.
    fn bound(&mut self, packer: &Packer, margin: Margin, picks: &[i32], first: u32) {
        let unit = packer.frame.scale.recip();
        self.hits.clear();
        self.scores.resize(self.places.len().next_multiple_of(LANES), 0.0);
        dispatch!(packer.isa, simd => {
            let (low, high) = (self.batch.headers(simd, 0), self.batch.headers(simd, 1));
            let (norms, errors) = ([*low.0, *high.0], [*low.1, *high.1]);
            for (places, scores) in self.places.chunks(LANES).zip(self.scores.as_chunks::<LANES>().0) {
                let (mut norm, mut error) = ([0.0; LANES], [0.0; LANES]);
                for ((norm, error), &[_, lane]) in norm.iter_mut().zip(&mut error).zip(places) {
                    let lane = usize::from(lane) % BATCH;
                    (*norm, *error) = (norms.as_flattened()[lane], errors.as_flattened()[lane]);
                }
                let margin = margin.around((f32x16::load_array(simd, norm), f32x16::load_array(simd, error)));
                let scores = f32x16::load_array_ref(simd, scores);
                let (lower, upper) = (margin.lower(scores).max(0.0), margin.upper(scores));
                let upper = upper.simd_lt(UNBOUNDED_ERROR / 2.0).select(upper, f32x16::splat(simd, f32::INFINITY));
                for ((&[place, lane], lower), upper) in places.iter().zip(*lower).zip(*upper) {
                    let (lower, upper) = (f64::from(lower) * unit, f64::from(upper) * unit);
                    let (query, point) = (picks[usize::from(lane)] as u32, first + u32::from(place));
                    self.hits.push(Hit { query, point, lower: lower * lower, upper: upper * upper });
                }
            }
        });
    }
}
