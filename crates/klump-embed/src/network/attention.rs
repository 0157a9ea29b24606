//! Self-attention within one text.

use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_simd::SimdOp;
use rten_tensor::Matrix;
use rten_vecmath::Softmax;

use crate::config::Shape;

/// Room for the work of one head.
#[derive(Default)]
pub(super) struct Attention {
    shares: Vec<f32>,
    mixed: Vec<f32>,
}

impl Attention {
    /// Each row of `tokens` holds a query, a key and a value. `out` gets a row for each.
    pub fn apply(&mut self, shape: &Shape, tokens: &[f32], out: &mut [f32]) {
        let (width, gemm) = (shape.hidden_size, GemmExecutor::<f32>::new());
        let (n_tokens, head_width) = (out.len() / width, width / shape.num_attention_heads);
        let Self { shares, mixed } = self;
        shares.resize(n_tokens * n_tokens, 0.0);
        mixed.resize(n_tokens * head_width, 0.0);
        for head in (0..width).step_by(head_width) {
            let [queries, keys, values] = [0, width, 2 * width].map(|part| {
                Matrix::from_slice_with_strides(
                    [n_tokens, head_width],
                    &tokens[part + head..],
                    [3 * width, 1],
                )
                .expect("the rows are whole")
            });
            product(&gemm, queries, keys.transposed(), (head_width as f32).sqrt().recip(), shares);
            for row in shares.chunks_mut(n_tokens) {
                Softmax::new_mut(row).dispatch();
            }
            product(&gemm, Matrix::from_data([n_tokens; 2], &shares[..]), values, 1.0, mixed);
            for (out, mixed) in out.chunks_mut(width).zip(mixed.chunks(head_width)) {
                out[head..][..head_width].copy_from_slice(mixed);
            }
        }
    }
}

fn product(gemm: &GemmExecutor, left: Matrix, right: Matrix, alpha: f32, out: &mut [f32]) {
    let options = GemmOptions { alpha, ..GemmOptions::default() };
    gemm.gemm(out, GemmInputA::Unpacked(left), GemmInputB::Unpacked(right), options)
        .expect("the shapes agree");
}
