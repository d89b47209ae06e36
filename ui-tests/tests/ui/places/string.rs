tungsten::tungsten! {
    kernel worker = source r"
        xp a[2];
        ∀i ∈ [0, 2) a[j] ← 0;
    ";
}

fn main() {}
