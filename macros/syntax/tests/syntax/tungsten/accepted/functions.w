sp socket link;
sp values[2][4];
u32 counts[3];
sp total = norm(values[1], 4) + norm(total_before, 1);
sp total_before;

function norm(sp const v[], xp n) {
    if (n == 0) return 0;
    sp sum = 0;
    forall i in [0..n] sum += v[i] * v[i];
    return sum;
}

inline function relay(socket from, sp socket to) { to[] <- from[]; }

function largest<T>(T v[], xp n) -> T {
    T best = v[0];
    i in [1..n] best = max(best, (T) -v[i]);
    return best + sizeof(T);
}

function twice<T>(T x) { return x + x; }

relay(link, link);
total = largest(values[0], 4) + largest(counts, 3) + twice(twice(total));
print(largest(values, 8), total > 0 ? 40000 : 1);
assert(norm(total, 1) > 0);
