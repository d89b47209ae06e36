tungsten::tungsten! {
    kernel sender {
        socket tx;
        tx[] <- stor(1);
    }

    kernel receiver {
        socket rx;
        xp kept;
        forever dispatch(rx) {
            store(xp value) { kept <- value; }
        }
    }
}

tungsten::paint! {
    layout Pair {
        let wire = color()
        let from = paint(code(tile() 'sender [tx:wire]) wire [C>R])
        let to = paint(code(tile() 'receiver [rx:wire]) wire [L>C])
        hstack(from to)
    }
}

fn main() {}
