//! From texts to vectors: tokens, batches and pooling.

use std::collections::HashMap;
use std::sync::Mutex;

use klump::Run;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use tokenizers::{EncodeOptions, Tokenizer, TruncationParams};

use crate::config::Config;
use crate::network::{Network, Scratch};
use crate::source::Source;
use crate::{Error, Result};

const TOKENIZER: &str = "tokenizer.json";
const WEIGHTS: &str = "model.safetensors";
/// About 128 tokens, whose work stays in a core's cache and is worth a pass over the weights.
const BATCH_BYTES: usize = 512;

/// Which model made some vectors.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Identity {
    /// A folder's absolute path, or the full name on the hub.
    pub model: String,
    /// The commit, for a model on the hub.
    pub revision: Option<String>,
    /// The hash of its settings, tokenizer and weights.
    pub sha256: String,
}

/// A model that is ready to run.
pub struct Embedder {
    identity: Identity,
    config: Config,
    tokenizer: Tokenizer,
    network: Network,
}

impl std::fmt::Debug for Embedder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Embedder").field("identity", &self.identity).finish_non_exhaustive()
    }
}

/// The [width](Embedder::width) of a model's vectors, which does not take its weights.
pub fn width_of(model: &str, run: &Run) -> Result<usize> {
    Ok(Config::read(&mut Source::find(model, None, run)?)?.shape.hidden_size)
}

impl Embedder {
    /// Opens the model in a folder or, by its name, on the Hugging Face hub, from which it is
    /// downloaded once. A name without an owner is one of `sentence-transformers`.
    pub fn open(model: &str, run: &Run) -> Result<Self> {
        Self::load(Source::find(model, None, run)?, None, run)
    }

    /// Opens a model that was used before, and refuses any other.
    pub fn reopen(known: &Identity, run: &Run) -> Result<Self> {
        let source = Source::find(&known.model, known.revision.as_deref(), run)?;
        Self::load(source, Some(&known.sha256), run)
    }

    fn load(mut source: Source, known: Option<&str>, run: &Run) -> Result<Self> {
        let config = Config::read(&mut source)?;
        let tokenizer = tokenizers::from_bytes(source.read(TOKENIZER)?).map_err(|cause| {
            source.unsupported(format!("its {TOKENIZER} is not understood ({cause})"))
        })?;
        let weights = source.read(WEIGHTS)?;
        let sha256 = source.sha256();
        if let Some(known) = known.filter(|known| *known != sha256) {
            let problem = format!(
                "is not the one that was fitted with: its hash is {sha256:.12}, not {known:.12}; \
                 use that one, or fit again"
            );
            return Err(Error::about(&source.name, problem));
        }
        run.report("loading", 0, 1, None);
        let network = run.install(|| Ok(Network::new(config.shape, weights)))?;
        let network = network.map_err(|cause| source.damaged(WEIGHTS, cause))?;
        let identity = Identity { revision: source.revision(), model: source.name, sha256 };
        Ok(Self { identity, config, tokenizer, network })
    }

    /// Which model this is.
    pub fn identity(&self) -> &Identity {
        &self.identity
    }

    /// The numbers in a vector.
    pub fn width(&self) -> usize {
        self.config.shape.hidden_size
    }

    /// The vectors of `texts`, row-major, of length one if the model says so. A blank text gets
    /// zeros. No vector depends on the other texts or on the threads.
    pub fn embed(&self, texts: &[impl AsRef<str>], run: &Run) -> Result<Vec<f32>> {
        self.vectors(texts, self.config.normalizes, run)
    }

    /// The same, of length one whatever the model says.
    pub fn directions(&self, texts: &[impl AsRef<str>], run: &Run) -> Result<Vec<f32>> {
        self.vectors(texts, true, run)
    }

    fn vectors(&self, texts: &[impl AsRef<str>], is_unit: bool, run: &Run) -> Result<Vec<f32>> {
        let texts: Vec<&str> = texts.iter().map(|text| text.as_ref().trim()).collect();
        self.embed_trimmed(&texts, is_unit, run)
    }

    /// Not generic, so that it is compiled here, with this crate's optimisation.
    fn embed_trimmed(&self, texts: &[&str], is_unit: bool, run: &Run) -> Result<Vec<f32>> {
        let width = self.width();
        let mut vectors = vec![0.0; texts.len() * width];
        // A text is run where it first appears, and copied from there.
        let (mut firsts, mut copies) = (HashMap::new(), Vec::new());
        let (mut batches, mut bytes) = (Vec::<Vec<_>>::new(), BATCH_BYTES);
        for (row, (&text, out)) in texts.iter().zip(vectors.chunks_mut(width)).enumerate() {
            let first = *firsts.entry(text).or_insert(row);
            if first != row {
                copies.push((first, row));
            } else if !text.is_empty() {
                if bytes >= BATCH_BYTES {
                    batches.push(Vec::new());
                    bytes = 0;
                }
                // The marks at its ends count as a word each.
                bytes += text.len() + 8;
                batches.last_mut().expect("one was begun").push((text, out));
            }
        }
        let (n_done, n_texts) = (Mutex::new(0), batches.iter().map(Vec::len).sum());
        let work = |scratch: &mut Scratch, mut batch: Vec<_>| {
            run.check()?;
            self.run_batch(&mut batch, is_unit, scratch)?;
            // Reported under the lock, so that the count only rises.
            let mut n_done = n_done.lock().expect("reporting does not panic");
            *n_done += batch.len();
            run.report_rows("embedding", *n_done, n_texts);
            Ok::<_, Error>(())
        };
        let batches = batches.into_iter().par_bridge();
        run.install(|| Ok(batches.try_for_each_init(Scratch::default, work)))??;
        for (first, row) in copies {
            vectors.copy_within(first * width..(first + 1) * width, row * width);
        }
        Ok(vectors)
    }

    fn run_batch(
        &self,
        batch: &mut [(&str, &mut [f32])],
        is_unit: bool,
        scratch: &mut Scratch,
    ) -> Result<()> {
        let texts = batch.iter().map(|(text, _)| self.tokens(text)).collect::<Result<Vec<_>>>()?;
        let mut states = self.network.run(&texts, scratch);
        for ((_, out), tokens) in
            batch.iter_mut().zip(&texts).filter(|(_, tokens)| !tokens.is_empty())
        {
            let own;
            (own, states) = states.split_at(tokens.len() * out.len());
            self.config.pooling.apply(own, out);
            let length = out.iter().map(|value| value * value).sum::<f32>().sqrt();
            if !length.is_finite() {
                return Err(self.failure("a vector is not finite"));
            }
            if is_unit && length > 0.0 {
                out.iter_mut().for_each(|value| *value /= length);
            }
        }
        Ok(())
    }

    fn tokens(&self, text: &str) -> Result<Vec<u32>> {
        let Config { prompt, lowercases, max_tokens, .. } = &self.config;
        let text = [prompt, text].concat();
        let text = if *lowercases { text.to_lowercase() } else { text };
        let options = EncodeOptions::default()
            .without_padding()
            .with_truncation(TruncationParams::new(*max_tokens));
        let encodings = self.tokenizer.encode(text, &options).wait();
        let tokens = encodings.map_err(|cause| self.failure(cause))?[0].ids().to_vec();
        if tokens.len() > *max_tokens || !tokens.iter().all(|&token| self.network.knows(token)) {
            return Err(self.failure("its tokenizer does not match its weights"));
        }
        Ok(tokens)
    }

    fn failure(&self, cause: impl std::fmt::Display) -> Error {
        Error::about(&self.identity.model, format!("is damaged ({cause}); get a fresh copy"))
    }
}
