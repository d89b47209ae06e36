tungsten::tungsten! {
    kernel worker = "absent.w";
}

fn main() {}
