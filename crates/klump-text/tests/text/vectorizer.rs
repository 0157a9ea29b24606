use klump::Run;
use klump_text::{Frequency, Settings, Vectorizer};
use serde_json::json;

const DOCUMENTS: [&str; 4] = ["pear apple apple", "pear fig", "pear apple 篮球", ""];

fn vocabulary(settings: Settings) -> String {
    Vectorizer::fit(settings, &DOCUMENTS, &Run::new()).unwrap().0.terms().join("|")
}

#[test]
fn weights_follow_the_formula() {
    let mut settings = Settings::default();
    settings.weighting.sublinear_tf = true;
    let (vectorizer, matrix) = Vectorizer::fit(settings, &DOCUMENTS, &Run::new()).unwrap();
    assert_eq!(vectorizer.terms(), ["apple", "fig", "pear", "篮球"]);
    assert_eq!(matrix.indptr, [0, 2, 4, 7, 7]);
    assert_eq!(matrix.indices, [0, 2, 1, 2, 0, 2, 3]);
    let apple = (1.0 + 2f64.ln()) * (1.0 + (5f64 / 3.0).ln());
    let pear = 1.0 + (5f64 / 4.0).ln();
    assert!((matrix.values[0] - apple / apple.hypot(pear)).abs() < 1e-15);
    assert!((matrix.values[1] - pear / apple.hypot(pear)).abs() < 1e-15);
}

#[test]
fn limits_choose_the_terms() {
    let all = Settings::default;
    assert_eq!(vocabulary(Settings { min_df: Frequency::Count(2), ..all() }), "apple|pear");
    assert_eq!(vocabulary(Settings { max_df: Frequency::Share(0.5), ..all() }), "apple|fig|篮球");
    assert_eq!(vocabulary(Settings { max_features: Some(3), ..all() }), "apple|fig|pear");
    let given = Some(vec!["pear".into(), "kiwi".into()]);
    assert_eq!(vocabulary(Settings { vocabulary: given, ..all() }), "pear|kiwi");
}

#[test]
fn threads_and_transform_give_the_fitted_matrix() {
    let documents: Vec<String> =
        (0..9000).map(|i| format!("w{} 足球 w{} w{} once{i}", i % 97, i * i % 89, i % 7)).collect();
    let fit = |threads| {
        Vectorizer::fit(Settings::for_topics(9000), &documents, &Run::new().with_threads(threads))
            .unwrap()
    };
    let (vectorizer, matrix) = fit(1);
    assert_eq!(matrix.n_cols, 100);
    assert_eq!(fit(3).1, matrix);
    assert_eq!(vectorizer.transform(&documents, &Run::new()).unwrap(), matrix);
}

#[test]
fn an_empty_vocabulary_names_its_cause() {
    let cause = |settings, documents: &[&str]| {
        Vectorizer::fit(settings, documents, &Run::new()).unwrap_err().to_string()
    };
    let topics = || Settings::for_topics(100);
    assert!(cause(topics(), &[]).contains("no documents"));
    assert!(cause(topics(), &["", " "]).contains("all 2 documents are empty"));
    assert!(cause(topics(), &["?!", "<br> x"]).contains("only punctuation"));
    assert!(cause(topics(), &["the and of", "的"]).contains("only stop words"));
    assert!(cause(topics(), &["apple", "pear"]).ends_with("; lower min_df"));
    let rare = Settings { max_df: Frequency::Share(0.5), ..topics() };
    assert!(cause(rare, &["apple", "apple"]).contains("raise max_df"));
}

#[test]
fn a_saved_vectorizer_gives_the_same_vectors() {
    let mut settings = Settings::for_topics(4);
    settings.tokenizing.ngram_range = (1, 2);
    settings.tokenizing.stemmer = Some(klump_text::Stemmer::English);
    let (vectorizer, matrix) = Vectorizer::fit(settings, &DOCUMENTS, &Run::new()).unwrap();
    let loaded: Vectorizer =
        serde_json::from_str(&serde_json::to_string(&vectorizer).unwrap()).unwrap();
    assert_eq!(loaded.transform(&DOCUMENTS, &Run::new()).unwrap(), matrix);
}

#[test]
fn a_damaged_vectorizer_is_refused() {
    let (vectorizer, _) =
        Vectorizer::fit(Settings::default(), &["apple pear"], &Run::new()).unwrap();
    for (field, value, message) in [
        ("idf", json!([1.0]), "2 terms but 1 weights"),
        ("idf", json!([1.0, 0.0]), "no inverse document frequency"),
        ("terms", json!(["pear", "pear"]), "twice"),
    ] {
        let mut stored = serde_json::to_value(&vectorizer).unwrap();
        stored[field] = value;
        let error = serde_json::from_value::<Vectorizer>(stored).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_cancelled_run_stops() {
    let run = Run::new().with_cancel(std::sync::Arc::new(true.into()));
    let error = Vectorizer::fit(Settings::default(), &DOCUMENTS, &run).unwrap_err();
    assert!(matches!(error, klump_text::Error::Run(klump::Error::Cancelled)));
}

#[test]
fn short_texts_count_function_words_and_common_pairs_at_half_weight() {
    let mut documents = [["cards aren't", "card not"], ["tea", "tea"]].concat().repeat(25);
    documents.extend(["tea card"; 4]);
    let settings = Settings::for_documents(&documents);
    let (vectorizer, matrix) = Vectorizer::fit(settings, &documents, &Run::new()).unwrap();
    assert_eq!(vectorizer.terms(), ["card", "card not~", "not~", "tea"]);
    let [word, pair, ..] = *vectorizer.idf() else { panic!() };
    assert!((matrix.values[1] / matrix.values[0] - 0.5 * pair / word).abs() < 1e-12);

    let saved: Vectorizer = serde_json::from_value(serde_json::json!(vectorizer)).unwrap();
    let again = saved.transform(&["cards aren't", "not coffee"], &Run::new()).unwrap();
    assert!(again.row(0).eq(matrix.row(0)) && again.row(1).len() == 0);

    for others in [vec!["tea"; 99], vec!["篮球"; 100], vec![&*"tea ".repeat(100); 100]] {
        assert_eq!(Settings::for_documents(&others), Settings::for_topics(others.len()));
    }
}
