//! Volta to Hopper.

#[path = "volta/cubins.rs"]
mod cubins;
#[path = "volta/pasted.rs"]
mod pasted;
#[path = "volta/schedule.rs"]
mod schedule;
#[allow(dead_code)]
#[path = "tools/support.rs"]
mod support;

use gpuas_tests::{assemble, check_rejects, check_vectors};

/// The text of each row is what nvdisasm 12.9 prints for its bytes.
#[test]
fn vectors() {
    check_vectors("volta/vectors.tsv");
}

#[test]
fn rejects() {
    check_rejects("volta/rejects.tsv");
}

#[test]
fn both_forms_of_a_control_code_give_the_same_bytes() {
    let bytes = |prefix| assemble("--cpu sm_86", &format!("{prefix} LDS R0, [R1] ;")).unwrap();
    assert_eq!(bytes("[B0----5:R1:W2:Y:S06]"), bytes("21:2:3:Y:6"));
}

#[test]
fn a_descriptor_that_is_left_out_draws_a_warning() {
    let run = support::run("gpuas --cpu sm_80 --format bin", "--:-:1:-:2 LDG.E R0, [R2.64] ;");
    assert!(run.stderr.contains("`desc[UR4][R2.64]`"), "{}", run.stderr);
    assert_eq!(run.stdout, assemble("--cpu sm_80", "--:-:1:-:2 LDG.E R0, desc[UR4][R2.64] ;").unwrap());
}
