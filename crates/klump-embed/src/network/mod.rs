//! BERT's encoder (Devlin et al., 2019). The tokens of a batch lie end to end, without padding.

mod attention;
mod linear;
mod rounding;
mod weights;

use attention::Attention;
use linear::{Buffers, Linear};
use rayon::prelude::*;
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_vecmath::{Gelu, Normalize, NormalizeOptions, Sum, SumSquareSub};
use weights::{Table, Weights};

use crate::config::Shape;

pub(crate) struct Network {
    shape: Shape,
    weights: Weights,
    words: Table,
    /// For each place in a text, its vector plus that of a first sentence.
    positions: Vec<f32>,
    norm: Norm,
    layers: Vec<Layer>,
}

struct Layer {
    /// Gives the queries, keys and values.
    before_attention: Linear,
    after_attention: Linear,
    attention_norm: Norm,
    up: Linear,
    down: Linear,
    output_norm: Norm,
}

/// Room for a batch, which the next can use again.
#[derive(Default)]
pub(crate) struct Scratch {
    states: Vec<f32>,
    change: Vec<f32>,
    projected: Vec<f32>,
    mixed: Vec<f32>,
    wide: Vec<f32>,
    attention: Attention,
    buffers: Buffers,
}

impl Network {
    /// Takes the bytes of a safetensors file, or says what is wrong with them.
    pub fn new(shape: Shape, bytes: Vec<u8>) -> Result<Self, String> {
        let (weights, width) = (Weights::new(bytes)?, shape.hidden_size);
        let n_places = shape.max_position_embeddings;
        let mut positions =
            weights.values("embeddings.position_embeddings.weight", n_places, width)?;
        let sentence = weights.values("embeddings.token_type_embeddings.weight", 1, width)?;
        positions.iter_mut().zip(sentence.iter().cycle()).for_each(|(sum, value)| *sum += value);
        let layers = (0..shape.num_hidden_layers).into_par_iter();
        Ok(Self {
            shape,
            words: weights.table("embeddings.word_embeddings.weight", 1, width)?,
            positions,
            norm: Norm::new(&shape, &weights, "embeddings")?,
            layers: layers.map(|at| Layer::new(&shape, &weights, at)).collect::<Result<_, _>>()?,
            weights,
        })
    }

    pub fn knows(&self, token: u32) -> bool {
        (token as usize) < self.words.n_rows
    }

    /// A vector for each token of each text, row-major.
    pub fn run<'s>(&self, texts: &[Vec<u32>], scratch: &'s mut Scratch) -> &'s [f32] {
        let Scratch { states, change, projected, mixed, wide, attention, buffers } = scratch;
        let width = self.shape.hidden_size;
        states.clear();
        change.clear();
        for tokens in texts {
            for token in tokens.iter().map(|&token| token as usize) {
                self.weights.read(&self.words, token..token + 1, states);
            }
            change.extend(&self.positions[..tokens.len() * width]);
        }
        self.norm.add(states, change);
        mixed.resize(states.len(), 0.0);
        for layer in &self.layers {
            layer.before_attention.apply(states, projected, buffers);
            let mut start = 0;
            for length in
                texts.iter().map(|tokens| tokens.len() * width).filter(|&length| length > 0)
            {
                let tokens = &projected[3 * start..][..3 * length];
                attention.apply(&self.shape, tokens, &mut mixed[start..][..length]);
                start += length;
            }
            layer.after_attention.apply(mixed, change, buffers);
            layer.attention_norm.add(states, change);
            layer.up.apply(states, wide, buffers);
            Gelu {}.map_mut(wide);
            layer.down.apply(wide, change, buffers);
            layer.output_norm.add(states, change);
        }
        states
    }
}

impl Layer {
    fn new(shape: &Shape, weights: &Weights, number: usize) -> Result<Self, String> {
        let (narrow, wide) = (shape.hidden_size, shape.intermediate_size);
        let name = |part: &str| format!("encoder.layer.{number}.{part}");
        let linear = |part, from, to| Linear::new(weights, &[name(part)], from, to);
        let three = ["query", "key", "value"].map(|part| name(&format!("attention.self.{part}")));
        Ok(Self {
            before_attention: Linear::new(weights, &three, narrow, narrow)?,
            after_attention: linear("attention.output.dense", narrow, narrow)?,
            attention_norm: Norm::new(shape, weights, &name("attention.output"))?,
            up: linear("intermediate.dense", narrow, wide)?,
            down: linear("output.dense", wide, narrow)?,
            output_norm: Norm::new(shape, weights, &name("output"))?,
        })
    }
}

/// Layer normalisation.
struct Norm {
    scales: Vec<f32>,
    biases: Vec<f32>,
    epsilon: f32,
}

impl Norm {
    fn new(shape: &Shape, weights: &Weights, name: &str) -> Result<Self, String> {
        let values =
            |part| weights.values(&format!("{name}.LayerNorm.{part}"), 1, shape.hidden_size);
        Ok(Self {
            scales: values("weight")?,
            biases: values("bias")?,
            epsilon: shape.layer_norm_eps,
        })
    }

    /// Adds `change` to `states`, and normalises each row.
    fn add(&self, states: &mut [f32], change: &[f32]) {
        let width = self.scales.len();
        for (row, change) in states.chunks_mut(width).zip(change.chunks(width)) {
            row.iter_mut().zip(change).for_each(|(value, change)| *value += change);
            let mean = Sum::new(row).dispatch() / width as f32;
            let variance = SumSquareSub::new(row, mean).dispatch() / width as f32;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: (variance + self.epsilon).sqrt().recip(),
                element_scale: Some(&self.scales),
                bias: 0.0,
                element_bias: Some(&self.biases),
            };
            Normalize::new_mut(row, options).dispatch();
        }
    }
}
