//! What a model's small files say, which is enough to refuse it before its weights are fetched.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::Result;
use crate::source::Source;

/// A model's settings.
pub(crate) struct Config {
    pub shape: Shape,
    pub pooling: Pooling,
    /// Whether its vectors are scaled to length one.
    pub normalizes: bool,
    /// The tokens of a text that are read, with those that mark its ends.
    pub max_tokens: usize,
    pub lowercases: bool,
    /// What is put before every text.
    pub prompt: String,
}

/// The network, in the terms of `config.json`.
#[derive(Clone, Copy, Deserialize)]
pub(crate) struct Shape {
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub num_attention_heads: usize,
    pub num_hidden_layers: usize,
    pub max_position_embeddings: usize,
    #[serde(default = "usual_epsilon")]
    pub layer_norm_eps: f32,
}

fn usual_epsilon() -> f32 {
    1e-12
}

/// How the vectors of a text's tokens become one.
#[derive(Clone, Copy)]
pub(crate) enum Pooling {
    Mean,
    /// The sum, over the root of the number of tokens.
    MeanSqrtLen,
    Max,
    First,
}

#[derive(Deserialize)]
struct Module {
    path: String,
    #[serde(rename = "type")]
    class: String,
}

impl Config {
    /// The order of the files is that of the hash in saved models, and must stay.
    pub fn read(source: &mut Source) -> Result<Self> {
        let shape = Shape::read(source)?;
        let modules: Vec<Module> = source.json("modules.json")?;
        let classes: Vec<&str> =
            modules.iter().filter_map(|module| module.class.rsplit('.').next()).collect();
        let normalizes = match classes[..] {
            ["Transformer", "Pooling"] => false,
            ["Transformer", "Pooling", "Normalize"] => true,
            _ => return Err(source.unsupported(format!("its modules are {}", classes.join(", ")))),
        };
        let pooling: Map<_, _> = source.json(&format!("{}/config.json", modules[1].path))?;
        let sentences: Value = source.json_or_default("sentence_bert_config.json")?;
        let prompts: Value = source.json_or_default("config_sentence_transformers.json")?;
        let limit = match sentences["max_seq_length"].as_f64() {
            None => source.json_or_default::<Value>("tokenizer_config.json")?["model_max_length"]
                .as_f64(),
            limit => limit,
        };
        let prompt = prompts["default_prompt_name"].as_str();
        let prompt = prompt.and_then(|name| prompts["prompts"][name].as_str()).unwrap_or_default();
        if !prompt.is_empty() && pooling.get("include_prompt") == Some(&Value::Bool(false)) {
            return Err(source.unsupported("it leaves its prompt out of the pooling"));
        }
        Ok(Self {
            shape,
            pooling: Pooling::named_in(&pooling).map_err(|why| source.unsupported(why))?,
            normalizes,
            max_tokens: shape.max_position_embeddings.min(limit.unwrap_or(f64::MAX) as usize),
            lowercases: sentences["do_lower_case"] == true,
            prompt: prompt.to_owned(),
        })
    }
}

impl Shape {
    fn read(source: &mut Source) -> Result<Self> {
        let config: Value = source.json("config.json")?;
        let supported = [
            ("model_type", Value::from("bert")),
            ("hidden_act", "gelu".into()),
            ("position_embedding_type", "absolute".into()),
            ("is_decoder", false.into()),
        ];
        for (key, value) in supported {
            if let Some(other) = config.get(key).filter(|other| **other != value) {
                return Err(source.unsupported(format!("its {key} is {other}")));
            }
        }
        let shape =
            Self::deserialize(config).map_err(|cause| source.damaged("config.json", cause))?;
        let sizes = [shape.hidden_size, shape.intermediate_size, shape.max_position_embeddings];
        if sizes.iter().any(|size| !(1..1 << 16).contains(size))
            || !shape.hidden_size.is_multiple_of(shape.num_attention_heads)
        {
            return Err(source.damaged("config.json", "its sizes do not make a network"));
        }
        Ok(shape)
    }
}

impl Pooling {
    /// Older models have a switch for each mode, and newer ones its name.
    fn named_in(config: &Map<String, Value>) -> Result<Self, String> {
        let switched = config.iter().filter(|(_, is_on)| **is_on == true);
        let switched = switched.filter_map(|(key, _)| key.strip_prefix("pooling_mode_"));
        let named = config.get("pooling_mode").and_then(Value::as_str);
        match &switched.chain(named).collect::<Vec<_>>()[..] {
            ["mean_tokens" | "mean"] => Ok(Self::Mean),
            ["mean_sqrt_len_tokens"] => Ok(Self::MeanSqrtLen),
            ["max_tokens" | "max"] => Ok(Self::Max),
            ["cls_token" | "cls"] => Ok(Self::First),
            modes => Err(format!("its pooling is {modes:?}")),
        }
    }

    /// Pools the row-major vectors of a text's tokens, of which there is at least one.
    pub fn apply(self, tokens: &[f32], out: &mut [f32]) {
        let (first, rest) = tokens.split_at(out.len());
        out.copy_from_slice(first);
        for token in rest.chunks(first.len()) {
            let pairs = out.iter_mut().zip(token);
            match self {
                Self::First => break,
                Self::Max => pairs.for_each(|(most, value)| *most = most.max(*value)),
                Self::Mean | Self::MeanSqrtLen => pairs.for_each(|(sum, value)| *sum += value),
            }
        }
        let divisor = match (self, (tokens.len() / out.len()) as f32) {
            (Self::Mean, count) => count,
            (Self::MeanSqrtLen, count) => count.sqrt(),
            (Self::Max | Self::First, _) => return,
        };
        out.iter_mut().for_each(|value| *value /= divisor);
    }
}
