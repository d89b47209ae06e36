tungsten::tungsten! {
    module helpers {
        function half(sp x) { return x * HALF; }
    }

    kernel worker {
        import helpers;
        sp y = half(3.0);
    }
}

fn main() {}
