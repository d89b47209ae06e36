// Each part checks itself with `assert`.

// ANCHOR: declarations
xp param N = 4;             // the layout may bind another value
xp const LAST = N - 1;
sp grid[row=2][column=N];   // global: the host reads and writes it
xp primes[] = {2, 3, 5, 7}; // the list gives the length
typedef struct { sp x, y; } point;
union bits { u32 whole; u16 half[2]; };

main {
    point p = {.y = 1.5};
    union bits b = {0x00020001};
    p = {p.y, p.x};
    assert(p.x == 1.5 && p.y == 0 && b.half[1] == 2);
}
// ANCHOR_END: declarations

// ANCHOR: loops
let r in [0..2], c in [0..N];
forall r forall c grid[r][c] <- r + c;

sp totals[2];
forall r forall c totals[r] = sumof grid[r][c] * primes[c];
assert(totals[0] == 34, "the first total is {}", totals[0]);
// ANCHOR_END: loops

// ANCHOR: functions
function largest<T>(T values[], xp count) {
    T best = values[0];
    forall i in [1..count] best = max(best, values[i]);
    return best;
}

assert(largest(primes, 4) == 7 && largest(grid[1], N) == 4.0);
// ANCHOR_END: functions

// ANCHOR: walks
iterator backwards = forall c primes[LAST - c];
stream source;
source = backwards;
xp first = source[];
assert(first == 7);
// ANCHOR_END: walks

xp reached = 1;
forall c if (c == 2) return;
reached = 2;
