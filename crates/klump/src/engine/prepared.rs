//! Rows packed once for many passes.

use klump_kernels::{Block, Frame, Packer, Precision, Rows};

use super::plan::{self, Workload};
use crate::base::parallel::{self, block_range, block_rows};
use crate::base::{Buffer, Random};
use crate::data::{MAX_MAGNITUDE, Points, check_cells};
use crate::sample::Sampler;
use crate::{Error, Metric, Result, Run, Strategy};

/// Squares of smaller differences could vanish in `f64`.
const MIN_SPREAD: f64 = 1e-130;

/// Refuses rows whose squared differences would vanish.
pub(crate) fn check_spread(rows: &Rows) -> Result<()> {
    // Ordinary data leaves this loop at its first or second row.
    let first = rows.gather([0]);
    let gaps = |row| rows.gather([row]).into_iter().zip(&first).map(|(a, b)| (a - b).abs());
    let all_gaps = || (1..rows.n_rows()).flat_map(gaps);
    if all_gaps().all(|gap| gap < MIN_SPREAD) && all_gaps().any(|gap| gap > 0.0) {
        return Err(Error::Data(
            "rows differ by less than 1e-130, below the supported range; rescale the data".into(),
        ));
    }
    Ok(())
}

/// What all passes of one fit share, on samples and on all rows.
#[derive(Clone)]
pub(crate) struct Space<'a> {
    pub packer: Packer,
    pub metric: Metric,
    pub strategy: Strategy,
    pub run: &'a Run,
}

impl<'a> Space<'a> {
    /// A space for `rows`, at 16 bits. Refuses data whose squares would overflow or vanish.
    pub fn new(rows: &Rows, metric: Metric, strategy: Strategy, run: &'a Run) -> Result<Self> {
        let frame = Frame::new(rows);
        if !(..=MAX_MAGNITUDE).contains(&frame.magnitude()) {
            check_cells(rows)?;
        }
        check_spread(rows)?;
        Ok(Self { packer: Packer::new(run.isa()?, frame, Precision::I16), metric, strategy, run })
    }

    /// The same space, at the precision that suits these rows and centres.
    pub fn suited_to(&self, rows: &Rows, centers: &[f64], workload: Workload) -> Self {
        self.with_precision(match plan::precision(&self.packer, rows, centers, workload) {
            // The `f32` search keeps no bounds, and these were asked for.
            Precision::F32 if self.strategy == Strategy::Elkan => Precision::I16,
            precision => precision,
        })
    }

    /// Draws samples of `smallest` rows or more.
    pub fn sampler<'p>(
        &self,
        points: Points<'p>,
        smallest: usize,
        random: &mut Random,
    ) -> Result<Sampler<'p>> {
        Sampler::dense(points, smallest, &self.packer, self.run, random)
    }

    pub fn with_precision(&self, precision: Precision) -> Self {
        let packer = Packer::new(self.packer.isa(), self.packer.frame().clone(), precision);
        Self { packer, ..*self }
    }
}

/// Rows in blocks, packed if memory allows.
pub(crate) struct Prepared<'a> {
    pub points: Points<'a>,
    pub space: &'a Space<'a>,
    packed: Option<Buffer>,
}

impl<'a> Prepared<'a> {
    /// Packs the rows, if they [can be kept](Self::can_keep).
    pub fn new(points: Points<'a>, space: &'a Space<'a>) -> Result<Self> {
        match Self::can_keep(&space.packer, &points.rows) {
            true => Self::packed(points, space),
            false => Ok(Self::unpacked(points, space)),
        }
    }

    /// Whether the packed rows would take little more memory than the input does.
    pub fn can_keep(packer: &Packer, rows: &Rows) -> bool {
        let allowed = rows.n_bytes() / 10 * 13 + 6 * rows.n_rows() + (4 << 20);
        packer.block_len(rows.n_rows()) * size_of::<i32>() <= allowed
    }

    /// For a single pass, which packs each block as it goes.
    pub fn unpacked(points: Points<'a>, space: &'a Space<'a>) -> Self {
        Self { points, space, packed: None }
    }

    /// Packs the rows whatever it takes.
    pub fn packed(points: Points<'a>, space: &'a Space<'a>) -> Result<Self> {
        let mut prepared = Self::unpacked(points, space);
        let mut buffer = Buffer::zeroed(prepared.n_blocks() * prepared.block_words())?;
        let blocks =
            buffer.words_mut().chunks_mut(prepared.block_words()).take(prepared.n_blocks());
        let in_range = parallel::map(space.run, points.pass_cycles(1), blocks, |block, out| {
            Ok(space.packer.pack(&points.rows, block_range(points.len(), block), out))
        })?;
        if in_range.contains(&false) {
            check_cells(&points.rows)?;
        }
        prepared.packed = Some(buffer);
        Ok(prepared)
    }

    pub fn n_blocks(&self) -> usize {
        self.points.len().div_ceil(block_rows(self.points.len()))
    }

    pub fn block(&self, block: usize) -> Block<'_> {
        let words = self.block_words();
        Block {
            rows: self.points.rows,
            range: block_range(self.points.len(), block),
            packed: self.packed.as_ref().map(|buffer| &buffer.words()[block * words..][..words]),
        }
    }

    /// The memory left for lower bounds. A fit may take 1.3 times its input, 24 bytes a row and
    /// 50 MB; labels, upper bounds, lists of moves and scratch space claim part of that.
    pub fn spare_bytes(&self) -> usize {
        let allowed = self.points.rows.n_bytes() / 10 * 13 + 8 * self.points.len() + (20 << 20);
        allowed.saturating_sub(self.packed.as_ref().map_or(0, |buffer| size_of_val(buffer.words())))
    }

    fn block_words(&self) -> usize {
        self.space.packer.block_len(block_rows(self.points.len()))
    }
}
