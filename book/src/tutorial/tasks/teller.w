socket orders;
sp balance[3];

forever dispatch(orders) {
    deposit(xp account, sp amount) { balance[account] <+- amount; }
    transfer(xp from, xp to, sp amount) {
        balance[from] -= amount;
        balance[to] += amount;
    }
    close() { break; }
}
print("closed");
