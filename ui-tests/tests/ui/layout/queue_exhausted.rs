tungsten::tungsten! {
    kernel worker {
        xp socket a, b, c, d, e, f, g, h, i;
        xp sum = a[] + b[] + c[] + d[] + e[] + f[] + g[] + h[] + i[];
    }
}

tungsten::paint! {
    layout Grid {
        code(tile() 'worker [
            a:color() b:color() c:color() d:color() e:color()
            f:color() g:color() h:color() i:color()])
    }
}

fn main() {}
