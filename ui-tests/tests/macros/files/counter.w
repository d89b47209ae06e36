import offset;
xp param N;
xp values[N];
∀i ∈ [0, N) values[i] ← OFFSET + i;
