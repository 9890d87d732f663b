use stock::remaining;

#[test]
fn enough_stock() {
    assert_eq!(remaining(10, &[3, 4]), 3);
}

#[test]
fn order_larger_than_stock() {
    assert_eq!(remaining(5, &[3, 4]), 0);
}
