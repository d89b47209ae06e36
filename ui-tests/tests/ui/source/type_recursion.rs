tungsten::tungsten! {
    kernel worker {
        function down(xp n) -> xp { return down(n - 1); }
        xp x = down(3);
    }
}

fn main() {}
