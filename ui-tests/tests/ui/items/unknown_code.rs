tungsten::paint! {
    #[allow(deadlok)]
    layout Grid {
        tile()
    }
}

fn main() {}
