//! A fully connected layer, in 8-bit integers.

use fearless_simd::{Level, dispatch};
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_tensor::Matrix;

use super::rounding::{BLOCK, Rounded, ZERO};
use super::weights::Weights;

type Gemm = GemmExecutor<u8, i8, i32>;

pub(super) struct Linear {
    n_inputs: usize,
    weights: PackedBMatrix<i8>,
    /// For each output: the sum that inputs of zero give, what a unit more is worth, and the bias.
    zeros: Vec<i32>,
    steps: Vec<f32>,
    biases: Vec<f32>,
}

/// Room for the work of a layer.
#[derive(Default)]
pub(super) struct Buffers {
    /// Kept, since asking the processor what it can do is slow in a virtual machine.
    gemm: Gemm,
    inputs: Rounded,
    sums: Vec<i32>,
}

impl Linear {
    /// The layers of these names as one, with their outputs side by side.
    pub fn new(
        weights: &Weights,
        names: &[String],
        n_inputs: usize,
        n_outputs: usize,
    ) -> Result<Self, String> {
        let (mut matrix, mut biases) = (Vec::new(), Vec::new());
        for name in names {
            matrix.extend(weights.values(&format!("{name}.weight"), n_outputs, n_inputs)?);
            biases.extend(weights.values(&format!("{name}.bias"), 1, n_outputs)?);
        }
        let (gemm, mut rounded) = (Gemm::new(), Rounded::default());
        // Without VNNI, x86 adds two products in 16 bits, which 2 · 255 · 64 stays under.
        rounded.fill(&matrix, n_inputs, if gemm.may_saturate() { 64.0 } else { 127.0 });
        let signed: Vec<i8> =
            rounded.bytes.iter().map(|byte| byte.wrapping_sub(ZERO) as i8).collect();
        let padded = signed.len() / biases.len();
        let zero = |row: &[i8]| i32::from(ZERO) * row.iter().copied().map(i32::from).sum::<i32>();
        Ok(Self {
            n_inputs,
            weights: gemm
                .prepack_b(Matrix::from_data([biases.len(), padded], &signed[..]).transposed()),
            zeros: signed.chunks(padded).map(zero).collect(),
            steps: rounded.steps.iter().map(|step| step / BLOCK as f32).collect(),
            biases,
        })
    }

    /// Writes the outputs for row-major `inputs`. The sums are exact, so no row affects another.
    pub fn apply(&self, inputs: &[f32], out: &mut Vec<f32>, buffers: &mut Buffers) {
        let Buffers { gemm, inputs: rounded, sums } = buffers;
        rounded.fill(inputs, self.n_inputs, 127.0);
        let (n_rows, width) = (rounded.steps.len(), self.biases.len());
        // Never shortened, or it would be cleared again for the next wider layer.
        sums.resize(sums.len().max(n_rows * width), 0);
        let sums = &mut sums[..n_rows * width];
        let bytes =
            Matrix::from_data([n_rows, self.n_inputs.next_multiple_of(BLOCK)], &rounded.bytes[..]);
        // Packed once, and not again for each block of outputs.
        let packed = gemm.prepack_a(bytes);
        let (left, right) = (GemmInputA::Packed(&packed), GemmInputB::Packed(&self.weights));
        gemm.gemm(sums, left, right, GemmOptions::default()).expect("the shapes agree");
        out.resize(sums.len(), 0.0);
        let rows = out.chunks_mut(width).zip(sums.chunks(width)).zip(&rounded.steps);
        dispatch!(Level::new(), _ => for ((out, sums), row_step) in rows {
            let outputs = self.zeros.iter().zip(&self.steps).zip(&self.biases);
            for ((out, sum), ((zero, step), bias)) in out.iter_mut().zip(sums).zip(outputs) {
                *out = (sum - zero) as f32 * (step * row_step) + bias;
            }
        });
    }
}
