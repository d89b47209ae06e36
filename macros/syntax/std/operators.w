// How reductions and scans combine elements. Each loop is one vector instruction.

// No operator has the number of ROW, COLUMN or GRID, so swapped arguments are noticed.
xp const SUM = 11, MIN = 12, MAX = 13, AND = 14, OR = 15;

inline function operator_check<T>(T like[], xp op) {
    assert(op >= SUM && op <= OR, "expected SUM, MIN, MAX, AND or OR, found {}", op);
    assert(op < AND || (T)1 / (T)2 == 0, "AND and OR work on integers");
}

// Combines what arrives into `v`.
inline function operator_absorb<T>(T v[], xp start, xp end, T socket link, xp op) {
    let i in [start, end);
    if (op == SUM) ∀i v[i] <- link[] + v[i];
    else if (op == MIN) ∀i v[i] <- min((T)link[], v[i]);
    else if (op == MAX) ∀i v[i] <- max((T)link[], v[i]);
    else if (sizeof(T) == 1 && op == AND) ∀i v[i] <- (T)((xp)(T)link[] & (xp)v[i]);
    else if (sizeof(T) == 1) ∀i v[i] <- (T)((xp)(T)link[] | (xp)v[i]);
    else if (op == AND) ∀i v[i] <- (T)((u32)(T)link[] & (u32)v[i]);
    else ∀i v[i] <- (T)((u32)(T)link[] | (u32)v[i]);
}

// Combines what arrives with `v`, and sends the result on.
inline function operator_forward<T>(T v[], xp n, T socket link, xp op) {
    let i in [0, n);
    if (op == SUM) ∀i link[] <- link[] + v[i];
    else if (op == MIN) ∀i link[] <- min((T)link[], v[i]);
    else if (op == MAX) ∀i link[] <- max((T)link[], v[i]);
    else if (sizeof(T) == 1 && op == AND) ∀i link[] <- (T)((xp)(T)link[] & (xp)v[i]);
    else if (sizeof(T) == 1) ∀i link[] <- (T)((xp)(T)link[] | (xp)v[i]);
    else if (op == AND) ∀i link[] <- (T)((u32)(T)link[] & (u32)v[i]);
    else ∀i link[] <- (T)((u32)(T)link[] | (u32)v[i]);
}

// Combines the first `n` elements of `other` into `v`, from `v[start]` on.
inline function operator_apply<T>(T v[], xp start, T other[], xp n, xp op) {
    let i in [0, n);
    if (op == SUM) ∀i v[start + i] <- other[i] + v[start + i];
    else if (op == MIN) ∀i v[start + i] <- min(other[i], v[start + i]);
    else if (op == MAX) ∀i v[start + i] <- max(other[i], v[start + i]);
    else if (op == AND) ∀i v[start + i] <- (T)((u32)other[i] & (u32)v[start + i]);
    else ∀i v[start + i] <- (T)((u32)other[i] | (u32)v[start + i]);
}
