//! Centres packed for the filter, four to a panel with their words interleaved.

use crate::lanes::LANES;
use crate::margin::Margin;
use crate::pack::{ERROR, HEADER, NORM, STEP, header};
use crate::{Packer, Rows, columns};

/// The centres in a panel.
pub(crate) const PANEL: usize = 4;
/// One word of each centre in a panel.
pub(crate) type PanelLine = [i32; PANEL];

/// A panel has a line of these where a row has its error: the start of each dot product.
pub(crate) const BIAS: usize = ERROR;
/// The squared length of the centre in an unused place: farther than any row.
const UNUSED_NORM: f32 = 1e37;

/// The order of centres in the panels, cut into groups that share a lower bound.
#[derive(Clone, Debug)]
pub struct Grouping {
    pub(crate) order: Vec<u32>,
    pub(crate) group_of: Vec<u32>,
    pub(crate) group_len: usize,
    /// Whether the centres are in their own order.
    pub(crate) is_plain: bool,
}

impl Grouping {
    /// Cuts `order`, a permutation of the centres, into groups of [`fitting`](Self::fitting)
    /// length.
    pub fn new(order: Vec<u32>, group_len: usize) -> Self {
        let group_len = Self::fitting(group_len.min(order.len()));
        let mut group_of = vec![0; order.len()];
        for (slot, &center) in order.iter().enumerate() {
            group_of[center as usize] = (slot / group_len) as u32;
        }
        Self { is_plain: order.is_sorted(), order, group_of, group_len }
    }

    /// The least length from `group_len` up that a group can have.
    pub fn fitting(group_len: usize) -> usize {
        group_len.next_multiple_of(if group_len > PANEL { 2 * PANEL } else { PANEL })
    }

    /// The centres in their own order, in groups whose scores stay in the first-level cache.
    pub fn plain(n_centers: usize) -> Self {
        Self::new((0..n_centers as u32).collect(), 128)
    }

    /// The number of groups.
    pub fn n_groups(&self) -> usize {
        self.order.len().div_ceil(self.group_len)
    }

    /// The centres of one group.
    pub(crate) fn members(&self, group: usize) -> &[u32] {
        let start = group * self.group_len;
        &self.order[start..self.order.len().min(start + self.group_len)]
    }
}

/// A set of centres, ready to be searched.
#[derive(Clone, Debug)]
pub struct Panels {
    pub(crate) packer: Packer,
    pub(crate) grouping: Grouping,
    pub(crate) centers: Vec<f64>,
    pub(crate) margin: Margin,
    lines: Vec<PanelLine>,
}

impl Panels {
    /// Packs row-major `centers`.
    pub fn new(packer: Packer, mut grouping: Grouping, centers: Vec<f64>) -> Self {
        if packer.by_column {
            let n_centers = grouping.order.len();
            grouping = Grouping::new((0..n_centers as u32).collect(), n_centers);
        }
        let lines = vec![[0; PANEL]; grouping.order.len().div_ceil(PANEL) * packer.stride()];
        let mut panels = Self { packer, grouping, centers, margin: Margin::new(1.0), lines };
        panels.repack();
        panels
    }

    /// The centres, row-major.
    pub fn centers(&self) -> &[f64] {
        &self.centers
    }

    pub(crate) fn rows(&self) -> Rows<'_> {
        Rows::new(&self.centers, self.packer.frame.n_cols)
    }

    /// The number of centres.
    pub fn n_centers(&self) -> usize {
        self.grouping.order.len()
    }

    /// How the centres are packed.
    pub fn packer(&self) -> &Packer {
        &self.packer
    }

    /// The grouping.
    pub fn grouping(&self) -> &Grouping {
        &self.grouping
    }

    /// Exchanges the centres for as many others.
    pub fn swap_centers(&mut self, centers: &mut Vec<f64>) {
        std::mem::swap(&mut self.centers, centers);
        self.repack();
    }

    /// Whether to assume that rounding errors point in random directions rather
    /// than the worst. Far fewer rows then need an exact check, and a few get their second centre.
    pub fn trust_rounding(&mut self, trust: bool) {
        let random = trust && self.packer.bytes.is_some();
        self.margin.error_share =
            if random { (self.packer.frame.n_cols as f32).sqrt().recip() } else { 1.0 };
    }

    /// The panels of one group, each a header and then one line per word.
    pub(crate) fn group(&self, group: usize) -> &[PanelLine] {
        let stride = self.packer.stride();
        let n_panels = self.grouping.members(group).len().div_ceil(PANEL);
        &self.lines[group * (self.grouping.group_len / PANEL) * stride..][..n_panels * stride]
    }

    fn repack(&mut self) {
        if self.packer.by_column {
            return columns::pack_centers(&self.packer.frame, &self.centers, &mut self.lines);
        }
        let rows = Rows::new(&self.centers, self.packer.frame.n_cols).select(&self.grouping.order);
        self.margin = pack_panels(&self.packer, &rows, self.margin.error_share, &mut self.lines);
    }
}

/// Packs `rows` into `lines`, and returns the margin of their rounding.
pub(crate) fn pack_panels(
    packer: &Packer,
    rows: &Rows,
    error_share: f32,
    lines: &mut [PanelLine],
) -> Margin {
    let stride = packer.stride();
    let (limit, bias) = packer.bytes.map_or((0.0, 0), |b| (b.center_limit, b.row_bias));
    let lanes: [i32; LANES] = std::array::from_fn(|lane| lane as i32);
    let mut packed = vec![0; packer.block_len(LANES)];
    let mut margin = Margin::new(error_share);
    for (first, panels) in (0..).step_by(LANES).zip(lines.chunks_mut(LANES / PANEL * stride)) {
        let used = (rows.n_rows() - first).min(LANES);
        packer.pack_as(rows, first, &lanes[..used], (limit, 0), &mut packed);
        let centers = packed[..used * stride].chunks(PANEL * stride);
        for (panel, centers) in panels.chunks_mut(stride).zip(centers) {
            panel[NORM] = [UNUSED_NORM.to_bits() as i32; PANEL];
            for (place, center) in centers.chunks(stride).enumerate() {
                panel.iter_mut().zip(center).for_each(|(line, &word)| line[place % PANEL] = word);
                panel[STEP][place] = (-2.0 * header(center, STEP)).to_bits() as i32;
                panel[BIAS][place] =
                    if bias == 0 { 0 } else { -bias * byte_sum(&center[HEADER..]) };
                margin.admit(header(center, NORM), header(center, ERROR));
            }
        }
    }
    margin
}

fn byte_sum(words: &[i32]) -> i32 {
    bytemuck::cast_slice::<i32, i8>(words).iter().map(|&byte| i32::from(byte)).sum()
}
