//! Tests of the public interface.

mod personal;
mod tokenizer;
mod topics;
mod vectorizer;
