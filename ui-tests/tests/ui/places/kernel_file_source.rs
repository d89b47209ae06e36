tungsten::tungsten! {
    kernel worker = "misspelt.w";
}

fn main() {}
