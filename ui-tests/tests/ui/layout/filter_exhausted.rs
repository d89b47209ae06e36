tungsten::tungsten! {
    kernel worker {
        xp socket a, b, c, d, e, f, g;
        filter on_a[counter] = {.limit = 1, .socket = a};
        filter on_b[counter] = {.limit = 1, .socket = b};
        filter on_c[counter] = {.limit = 1, .socket = c};
        filter on_d[counter] = {.limit = 1, .socket = d};
        filter on_e[counter] = {.limit = 1, .socket = e};
        filter on_f[counter] = {.limit = 1, .socket = f};
        filter on_g[counter] = {.limit = 1, .socket = g};
        xp sum = a[] + b[] + c[] + d[] + e[] + f[] + g[];
    }
}

tungsten::paint! {
    layout Grid {
        code(tile() 'worker [a:color() b:color() c:color() d:color() e:color() f:color() g:color()])
    }
}

fn main() {}
