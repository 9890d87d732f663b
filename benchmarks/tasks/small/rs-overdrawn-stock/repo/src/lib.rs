/// How many units are left once the orders have been served as far as possible.
pub fn remaining(stock: u32, orders: &[u32]) -> u32 {
    let ordered: u32 = orders.iter().sum();
    stock - ordered
}
