//! Spelling suggestions for "did you mean" messages.

/// The candidate nearest to `word`, if it is near enough for `word` to be a typo.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST_WORD: usize = 64;
    if word.len() > LONGEST_WORD {
        return None;
    }
    let folded = word.to_ascii_lowercase();
    let limit = word.len().div_ceil(4).min(3);
    let letters = |text: &str| text.bytes().map(u32::from).sum::<u32>();
    candidates
        .into_iter()
        .filter(|&candidate| candidate != word && candidate.len().abs_diff(word.len()) <= limit)
        .map(|candidate| (strsim::osa_distance(&folded, &candidate.to_ascii_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= limit && distance < word.len())
        // Among equally near candidates, swapped letters are the likeliest typo.
        .min_by_key(|&(distance, candidate)| (distance, letters(candidate) != letters(word)))
        .map(|(_, candidate)| candidate)
}

/// Whether `written` is a typo for `meant`: wrong case, two characters swapped, one doubled, or a letter left out. A
/// changed or added letter does not count, since it often makes another real name, as in `v_fmac_f32`.
pub fn is_slip(written: &str, meant: &str) -> bool {
    let (written, meant) = (written.to_ascii_lowercase().into_bytes(), meant.to_ascii_lowercase().into_bytes());
    let same = written.iter().zip(&meant).take_while(|(a, b)| a == b).count();
    match (&written[same..], &meant[same..]) {
        ([], []) => true,
        ([a, b, rest @ ..], [c, d, other @ ..]) if (a, b, rest) == (d, c, other) => true,
        (rest, [left_out, other @ ..]) if rest == other => !left_out.is_ascii_digit(),
        ([extra, rest @ ..], other) => {
            rest == other && !extra.is_ascii_digit() && written[..same].last() == Some(extra)
        }
        _ => false,
    }
}
