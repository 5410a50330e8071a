//! Snapshots of the messages for a sample of each corpus set's rejects.

#[test]
fn messages_for_rejects() {
    for set in ["gfx6", "language", "maxwell", "maxwell-sass", "tesla", "tesla-cudasm", "agx", "reports"] {
        let rows = std::fs::read_to_string(gpuas_tests::data(&format!("messages/{set}.tsv"))).unwrap();
        let message = |row: &str| {
            let [options, source, why] = row.split('\t').collect::<Vec<_>>()[..] else { panic!("bad row: {row}") };
            let error = gpuas_tests::assemble(options, &(source.replace("\\n", "\n") + "\n")).expect_err(row);
            format!("==== {why}\n{}", error.render(false))
        };
        insta::assert_snapshot!(set, rows.lines().map(message).collect::<String>(), set);
    }
}
