use titles::row;

#[test]
fn plain_titles() {
    assert_eq!(row(1, "Tea", 3), "1. Tea");
    assert_eq!(row(2, "Coffee", 3), "2. Cof...");
}

#[test]
fn accented_title() {
    assert_eq!(row(1, "Crème brûlée", 3), "1. Crè...");
}
