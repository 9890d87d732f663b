mod text;

/// One row of the list view.
pub fn row(number: usize, title: &str, width: usize) -> String {
    format!("{number}. {}", text::shorten(title, width))
}
