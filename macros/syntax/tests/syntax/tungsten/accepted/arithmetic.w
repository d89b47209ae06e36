xp param N = 2 * 4;
xp const MASK = 0x8000;
xp x, u1;
u16 u;
u32 w;
hp h;
sp s;

// Literals take the other side's type, and may fill its bits.
x = x & 32768;
u = u & ~3;
h = h * 2 + 0.5;
s = 1 / 2 + 1e-3;
s = x * 0.5;
w = 1 << x;

// Constants have 64 bits.
w = N * 100000;
x = (xp)(N * N) + (MASK == 0x8000);

// Operands of different types meet in a common one.
s = x + u + w + h + s;
x = 1 + x * 3 << 1 < 4 == !u | -x ^ x % 2 && s;
x = x ? 0 : u1;
x = (u1) - 1;
s = x > 0 ? 1 : 0.5;
s = u ? 0:sp : min(s, max(x, 2));
w = bitcast(u32, (sp)(xp)s) >> 3;
s = bitcast(sp, 0x3f800000);
x *= 1.5;
s <+- s * h;
w <<= x;
x++;
--x;
print("x = {}, {{{}}}", x, s);
print("both", x, u);
assert(x < N, "x is {}", x);
