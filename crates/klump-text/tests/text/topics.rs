use klump::Run;
use klump_text::{Settings, Stemmer, Topic, Vectorizer, topics};

/// Each topic with a name of up to `limit` parts in place of its terms.
fn named(
    settings: Settings,
    documents: &[&str],
    labels: &[Option<u32>],
    limit: usize,
) -> Vec<Topic> {
    let (vectorizer, matrix) = Vectorizer::fit(settings, documents, &Run::new()).unwrap();
    let mut found = topics(&matrix, &vectorizer.terms(), labels, 3, 40);
    for (cluster, topic) in (0..).zip(&mut found) {
        let own = documents.iter().zip(labels).filter(|(_, label)| **label == Some(cluster));
        let own = Vec::from_iter(own.map(|(text, _)| *text));
        topic.terms = topic.name(&vectorizer, &own, limit, |form, _| !form.contains("secret"));
    }
    found
}

fn topics_of(documents: &[&str], labels: &[Option<u32>]) -> Vec<Topic> {
    named(Settings::for_topics(1), documents, labels, 2)
}

/// The sorted name of one topic, which is the same with stems and without.
fn name_of(documents: &[&str]) -> Vec<String> {
    let labels = vec![Some(0); documents.len()];
    let [plain, stemmed] = [None, Some(Stemmer::English)].map(|stemmer| {
        let mut settings = Settings::for_topics(100);
        settings.tokenizing.stemmer = stemmer;
        let mut name = named(settings, documents, &labels, 8).swap_remove(0).terms;
        name.sort();
        name
    });
    assert_eq!(plain, stemmed);
    plain
}

#[test]
fn names_are_distinctive_readable_and_not_repeated() {
    let documents = [
        "news news news phone phones 2024 battery",
        "news news news phone phones 2024 battery screen",
        "news news news phone phones 2024 screen screen cable",
        "news news news 篮球 比赛",
        "news news news 篮球 比赛",
        "unlabelled",
    ];
    let found = topics_of(&documents, &[Some(0), Some(0), Some(0), Some(1), Some(1), None]);
    assert_eq!(found[0].terms, ["screen", "phone"]);
    assert_eq!(found[0].typical_row, Some(1));
    assert_eq!(found[1].terms, ["比赛", "篮球"]);
    assert_eq!(found[2], Topic::default());
}

#[test]
fn a_lone_cluster_is_named_by_its_heaviest_terms() {
    let found = topics_of(&["tea", "tea milk"], &[Some(0), Some(0)]);
    assert_eq!(found[0].terms, ["tea"]);
}

#[test]
fn names_keep_particles_and_negations() {
    let documents = [
        "My top-up isn't working",
        "Top up is not working!",
        "I topped up. It has not been working",
        "top ups, topup, please",
        "Top-ups? Topup, please",
    ];
    assert_eq!(name_of(&documents), ["not working", "top up"]);
    assert_eq!(name_of(&["我无法登录", "无法登录了", "还是不能登录"]), ["无法登录"]);
    assert_eq!(name_of(&["Not. Working", "no, working", "not working"]), ["working"]);
}

#[test]
fn a_phrase_stands_in_several_sentences() {
    let documents = ["the source of funds", "my source of funds is", "Source of funds?"];
    assert_eq!(name_of(&documents), ["source of funds"]);
    assert_eq!(name_of(&["the parcel is late"; 5]), ["late", "parcel"]);
}

#[test]
fn a_phrase_that_may_not_be_shown_gives_way_to_its_term() {
    assert_eq!(name_of(&["the secret code", "my secret code is", "Secret code?"]), ["code"]);
}
