/// The first `width` characters, followed by "..." if any were left out.
pub fn shorten(text: &str, width: usize) -> String {
    if text.chars().count() <= width {
        return text.to_string();
    }
    let start = &text[..width];
    format!("{start}...")
}
