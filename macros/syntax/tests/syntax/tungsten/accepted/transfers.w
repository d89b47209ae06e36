socket plain, late, out;
hp socket typed [[iq=2]];
sp s, store[8];
xp x;
u32 w;
sp fifo queue = {.mem=store};

// A cast, then the context, then the socket, then its other transfers.
s = (u32)typed[];
s = typed[] + s;
x = plain[] * s;
i in [0..2] w = plain[] + i;
if (typed[] > 0) out[] <- late[];
w <- late[];
s = store[plain[]];

typed[] <- 1;
plain[] <- 1;
plain[] <- 1.0;
plain[] <- x + w;
plain[] <- {x, 2};
plain[] <- control(0x1234);
plain[] <- wavelet(x, 2.0);
plain[] <- put(x, s);
flip plain[];
plain.flip;

until empty out[] <- queue[];
until empty i in [0..8] out[] <- queue[];
i in [0..8] until control queue[] <- late[];
i in [0..8] { until control store[i] <- typed[]; x += 1; }

filter mine[range] = {.min = 0, .max = 0xfffe};
filter third[counter] = {.limit = 2, .maxpass = 0, .tick = wavelet, .state = 64, .socket = late};
lock ready;
function finish() { signal ready; }
parallel {
    sp got <- typed[];
    { wait ready; s = got; }
    finish();
}
forever main dispatch(plain) {
    wavelet(u10 at, hp value) with mine(at) { store[at] = value; }
    admin { put(xp a, sp b) { if (a) continue; break; } }
}
