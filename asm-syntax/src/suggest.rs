//! "Did you mean".

/// The candidate nearest to `word`, if one is near enough to be a slip of the hand.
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
        // Among equals, swapped letters are the likeliest slip.
        .min_by_key(|&(distance, candidate)| (distance, letters(candidate) != letters(word)))
        .map(|(_, candidate)| candidate)
}
