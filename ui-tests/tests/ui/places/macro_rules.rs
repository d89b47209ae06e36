macro_rules! filler {
    ($value:expr) => {
        tungsten::tungsten! {
            kernel worker {
                xp cell;
                cell <- $value;
            }
        }
    };
}

filler!(missing);

fn main() {}
